// Chooses a product's tile and splits: the cheapest by cost.c, among tiles that suit some shape well.
#include <math.h>

#include "vulkan/product/product.h"

// More would not leave the registers that totals need.
#define MOST_FRAGMENTS_WITH_TOTALS 8

enum use { PACKED = 1, PATCH = 2, EITHER = 3 };

struct candidate {
    struct lt_vk_tile tile;
    enum use use;
};

// Tiles are {{own rows, columns}, {spread rows, columns}, parts, depth, ahead}.
// Each list ends with a tile that fits any product on any device, and then with an empty entry.
static const struct candidate direct_tiles[] = {
    {{{4, 4}, {2, 2}, 1, 1, 1}, PATCH},  {{{4, 4}, {4, 1}, 1, 1, 1}, PATCH},  {{{4, 4}, {1, 4}, 1, 1, 1}, PATCH},
    {{{4, 4}, {2, 1}, 2, 1, 1}, PATCH},  {{{4, 2}, {4, 1}, 1, 1, 1}, PATCH},  {{{4, 2}, {2, 1}, 2, 1, 1}, PATCH},
    {{{4, 2}, {2, 2}, 1, 1, 1}, EITHER}, {{{4, 2}, {1, 4}, 1, 1, 1}, EITHER}, {{{2, 4}, {4, 1}, 1, 1, 1}, PATCH},
    {{{2, 4}, {1, 4}, 1, 1, 1}, PATCH},  {{{2, 2}, {2, 2}, 1, 3, 0}, EITHER}, {{{2, 2}, {1, 4}, 1, 3, 0}, EITHER},
    {{{2, 2}, {2, 1}, 2, 3, 1}, PATCH},  {{{2, 2}, {2, 1}, 4, 2, 0}, EITHER}, {{{2, 2}, {1, 1}, 4, 3, 0}, EITHER},
    {{{2, 1}, {1, 1}, 8, 4, 0}, PACKED}, {{{2, 1}, {1, 1}, 4, 4, 0}, PACKED}, {.use = 0}};
static const struct candidate staged_tiles[] = {
    {{{4, 2}, {2, 2}, 1, 1, 2}, EITHER}, {{{4, 2}, {1, 4}, 1, 1, 2}, EITHER},
    {{{2, 2}, {4, 2}, 1, 1, 2}, EITHER}, {{{2, 2}, {2, 2}, 1, 1, 2}, EITHER},
    {{{2, 2}, {2, 1}, 2, 1, 2}, EITHER}, {{{2, 1}, {2, 4}, 1, 1, 2}, EITHER},
    {{{2, 1}, {1, 2}, 2, 1, 2}, EITHER}, {{{2, 1}, {1, 1}, 4, 1, 2}, EITHER},
    {{{2, 1}, {1, 1}, 1, 1, 2}, PACKED}, {.use = 0}};
static const struct candidate plain_tiles[] = {{{{2, 2}, {16, 8}, 1, 1, 0}, PACKED},
                                               {{{2, 2}, {8, 16}, 1, 1, 0}, PACKED},
                                               {{{2, 2}, {8, 8}, 1, 1, 0}, PACKED},
                                               {{{1, 2}, {8, 16}, 1, 1, 0}, PACKED},
                                               {{{2, 1}, {8, 8}, 1, 1, 0}, PACKED},
                                               {{{1, 1}, {8, 8}, 1, 1, 0}, PACKED},
                                               {.use = 0}};

struct choice {
    const struct lt_vk_tile *tile;
    bool patch;
    int32_t splits;
};

struct search {
    const struct lt_vk_machine *machine;
    const struct lt_vk_product *product;
    struct choice best;
    double least;
};

// Tries no splits, and those that give each core about half, one, two and four workgroups.
static void try_tile(struct search *search, const struct lt_vk_tile *tile, bool patch) {
    const struct lt_vk_product *product = search->product;
    struct lt_vk_tiling tiling;
    if (!lt_vk_fit_tile(search->machine, product, tile, patch, &tiling)) {
        return;
    }
    const int64_t tiles = lt_vk_count_tiles(product, &tiling);
    int64_t tried = 0;
    for (int halves = 0; halves <= 8; halves = halves ? 2 * halves : 1) {
        const int64_t splits =
            lt_max(1, lt_min(search->machine->info->cores * halves / (2 * tiles), product->steps / 2));
        if (splits == tried) {
            continue;
        }
        tried = splits;
        lt_vk_split_sums(product, splits, &tiling);
        if (tiling.totals && tile->own[0] * tile->own[1] > MOST_FRAGMENTS_WITH_TOTALS) {
            continue;
        }
        const struct lt_vk_cost cost = lt_vk_cost_of(search->machine, product, &tiling);
        if (cost.alone + cost.among_others < search->least) {
            search->least = cost.alone + cost.among_others;
            search->best = (struct choice){tile, patch, (int32_t)splits};
        }
    }
}

static struct choice search_tiles(const struct lt_vk_machine *machine, const struct lt_vk_product *product) {
    const bool plain = product->format == LT_VK_FORMAT_F32;
    struct search search = {.machine = machine, .product = product, .least = INFINITY};
    const struct candidate *matrix_tiles = machine->direct ? direct_tiles : staged_tiles;
    for (const struct candidate *next = plain ? plain_tiles : matrix_tiles; next->use; next++) {
        // A narrow subgroup has few registers for its sums.
        if (!plain && !machine->direct &&
            next->tile.own[0] * next->tile.own[1] > lt_max(2, machine->info->subgroup_size / 4)) {
            continue;
        }
        if (next->use & PACKED) {
            try_tile(&search, &next->tile, false);
        }
        if (next->use & PATCH) {
            try_tile(&search, &next->tile, true);
        }
    }
    return search.best;
}

// Of all that a search depends on.
static uint64_t hash_of(const struct lt_vk_machine *machine, const struct lt_vk_product *p) {
    const int64_t facts[] = {machine->direct,
                             machine->info->cores,
                             machine->info->subgroup_size,
                             machine->info->shared_memory,
                             machine->info->max_invocations,
                             p->format,
                             p->rows,
                             p->columns,
                             p->steps,
                             p->batches,
                             p->outputs[0],
                             p->outputs[1],
                             p->pitch[0],
                             p->pitch[1],
                             p->tap_pitch[0],
                             p->tap_pitch[1],
                             p->filters.taps[0],
                             p->filters.taps[1],
                             p->patch,
                             p->along_rows,
                             p->quads,
                             p->keeps_filters,
                             p->image.view.nb[0] == p->image.view.unit};
    uint64_t hash = 0;
    for (size_t i = 0; i < LT_COUNT(facts); i++) {
        hash = (hash ^ hash >> 29 ^ (uint64_t)facts[i]) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

struct lt_vk_tiling lt_vk_choose_tiling(const struct lt_vk_machine *machine, const struct lt_vk_product *product) {
    // A search takes tens of microseconds, and a decoder has the same products recorded again for every token.
    static _Thread_local struct {
        uint64_t hash;
        struct choice choice;
    } known[128];
    const uint64_t hash = hash_of(machine, product);
    const size_t slot = hash >> 57;
    if (known[slot].hash != hash || !known[slot].choice.tile) {
        known[slot].hash = hash;
        known[slot].choice = search_tiles(machine, product);
    }
    const struct choice choice = known[slot].choice;
    struct lt_vk_tiling tiling;
    lt_vk_fit_tile(machine, product, choice.tile, choice.patch, &tiling);
    lt_vk_split_sums(product, choice.splits, &tiling);
    return tiling;
}
