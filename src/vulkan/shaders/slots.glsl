// For a SCATTER step, which rows of src[0] go to each row of dst: src[2] holds their count, and src[3] the first few to
// arrive. After the counts comes a word that says whether any is above SLOTS.
#include "step.glsl"

const int SLOTS = 8;
#define HAS_SLOTS (SRC2_TYPE != TYPE_ABSENT)
#define COUNT(row) Ints(step.src[2].data).at[row]
#define OVERFLOW_PLACE (step.src[2].ne.x - 1)

int table_row(int row, ivec2 plane) {
    return (plane.y * step.src[3].ne.z + plane.x) * step.src[3].ne.y + row;
}
