#version 460
// A MATMUL or CONV from unpacked operands, a result to a workgroup.
#include "group.glsl"
#include "operand.glsl"
#include "program.glsl"

layout(constant_id = 1) const bool CONV = false;

// The products of four neighbouring weights, from `weight`, for the result at `at`.
float quad_sum(ivec3 weight, ivec4 at) {
    if (!CONV) {
        ivec2 batch = at.zw / (step.dst.ne.zw / step.src[0].ne.zw);
        return dot(operand_quad(ivec4(weight.x, at.x, batch), false), load4_at(SRC(1), ivec4(weight.x, at.yzw)));
    }
    vec4 pixels = vec4(0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        ivec2 pixel = at.xy * step.stride + (weight.xy + ivec2(i, 0)) * step.dilation - step.pad;
        if (weight.x + i < step.src[0].ne.x && all(lessThan(uvec2(pixel), uvec2(step.src[1].ne.xy)))) {
            pixels[i] = load_at(SRC(1), ivec4(pixel, weight.z, at.w));
        }
    }
    return dot(operand_quad(ivec4(weight, at.z), false), pixels);
}

void main() {
    ivec4 at = position_of(GROUP_ID.x);
    ivec3 quads = ivec3((step.src[0].ne.x + 3) / 4, CONV ? step.src[0].ne.yz : ivec2(1));
    precise float sum = 0, lost = 0; // compensated, since an invocation may have millions of terms
    for (uint index = LOCAL_ID; index < quads.x * quads.y * quads.z; index += GROUP_SIZE) {
        uint line = index / quads.x;
        precise float term = quad_sum(ivec3(4 * (index - line * quads.x), line % quads.y, line / quads.y), at) - lost, next = sum + term;
        lost = isinf(next) ? 0.0 : (next - sum) - term;
        sum = next;
    }
    float total = group_sum(sum);
    if (LOCAL_ID == 0) {
        finish_at(at, total);
    }
}
