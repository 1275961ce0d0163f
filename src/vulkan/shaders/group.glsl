// Reductions over a workgroup, in an order that is fixed for a device. Every invocation calls, and gets the result.
#ifndef GROUP_GLSL
#define GROUP_GLSL

#include "common.glsl"

shared float subgroup_results[(GROUP_SIZE + 3) / 4];

void share_subgroup_result(float result) {
    barrier();
    if (subgroupElect()) {
        subgroup_results[gl_SubgroupID] = result;
    }
    barrier();
}

float group_sum(float value) {
    share_subgroup_result(subgroupAdd(value));
    float sum = 0;
    for (uint i = 0; i < gl_NumSubgroups; i++) {
        sum += subgroup_results[i];
    }
    return sum;
}

// May pass over a NaN.
float group_max(float value) {
    share_subgroup_result(subgroupMax(value));
    float most = subgroup_results[0];
    for (uint i = 1; i < gl_NumSubgroups; i++) {
        most = max(most, subgroup_results[i]);
    }
    return most;
}

#endif
