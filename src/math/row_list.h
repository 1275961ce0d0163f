// X(NAME, name) for each function lt_row_<name> of rows.h. Read by C and GLSL; a function's code is its position.
// From BEST on they serve rows that are cut into pieces.
#ifndef LT_ROW_LIST_H
#define LT_ROW_LIST_H

#define LT_ROW_FUNCTIONS(X)                                 \
    X(SUM, sum)                                             \
    X(ARGMAX, argmax)                                       \
    X(RAMP, ramp)                                           \
    X(CAUSAL_MASK, causal_mask)                             \
    X(SOFTMAX, softmax)                                     \
    X(SOFTMAX_BACK, softmax_back)                           \
    X(CROSS_ENTROPY, cross_entropy)                         \
    X(CROSS_ENTROPY_BACK, cross_entropy_back)               \
    X(CROSS_ENTROPY_LABELS_BACK, cross_entropy_labels_back) \
    X(NORM, norm)                                           \
    X(NORM_BACK, norm_back)                                 \
    X(RMS_NORM, rms_norm)                                   \
    X(RMS_NORM_BACK, rms_norm_back)                         \
    X(L2_NORM, l2_norm)                                     \
    X(L2_NORM_BACK, l2_norm_back)                           \
    X(BEST, best)                                           \
    X(MERGE_BEST, merge_best)                               \
    X(PARTITION, partition)                                 \
    X(MERGE_PARTITIONS, merge_partitions)                   \
    X(MOMENTS, moments)                                     \
    X(MERGE_MOMENTS, merge_moments)

#define LT_ROW_SOURCES 3
#define LT_ROW_CONSTANTS 4

#endif
