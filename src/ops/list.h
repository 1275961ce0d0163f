// Every op code: HAS(CODE, record) where lt_op_<record> implements it, and LACKS(CODE) elsewhere.
#pragma once

#include "ops/op.h"

#define LT_OPS(HAS, LACKS)                           \
    HAS(NONE, none)                                  \
    HAS(DUP, copy)                                   \
    HAS(ADD, binary)                                 \
    HAS(ADD_ID, add_id)                              \
    HAS(ADD1, binary)                                \
    HAS(ACC, place)                                  \
    HAS(SUB, binary)                                 \
    HAS(MUL, binary)                                 \
    HAS(DIV, binary)                                 \
    HAS(SQR, unary)                                  \
    HAS(SQRT, unary)                                 \
    HAS(LOG, unary)                                  \
    HAS(SIN, unary)                                  \
    HAS(COS, unary)                                  \
    HAS(SUM, sum)                                    \
    HAS(SUM_ROWS, sum)                               \
    LACKS(CUMSUM)                                    \
    HAS(MEAN, sum)                                   \
    HAS(ARGMAX, argmax)                              \
    HAS(COUNT_EQUAL, count_equal)                    \
    HAS(REPEAT, repeat)                              \
    HAS(REPEAT_BACK, sum)                            \
    HAS(CONCAT, concat)                              \
    HAS(SILU_BACK, formula)                          \
    HAS(NORM, norm)                                  \
    HAS(RMS_NORM, norm)                              \
    HAS(RMS_NORM_BACK, norm_back)                    \
    HAS(GROUP_NORM, norm)                            \
    HAS(L2_NORM, norm)                               \
    HAS(MUL_MAT, mul_mat)                            \
    HAS(MUL_MAT_ID, mul_mat_id)                      \
    HAS(OUT_PROD, out_prod)                          \
    HAS(SCALE, unary)                                \
    HAS(SET, place)                                  \
    HAS(CPY, copy)                                   \
    HAS(CONT, copy)                                  \
    HAS(RESHAPE, reshape)                            \
    HAS(VIEW, view)                                  \
    HAS(PERMUTE, permute)                            \
    HAS(TRANSPOSE, permute)                          \
    HAS(GET_ROWS, get_rows)                          \
    HAS(GET_ROWS_BACK, get_rows_back)                \
    LACKS(SET_ROWS)                                  \
    HAS(DIAG, diag)                                  \
    HAS(DIAG_MASK_INF, diag_mask)                    \
    HAS(DIAG_MASK_ZERO, diag_mask)                   \
    HAS(SOFT_MAX, softmax)                           \
    HAS(SOFT_MAX_BACK, softmax_back)                 \
    HAS(ROPE, rope)                                  \
    HAS(ROPE_BACK, rope)                             \
    HAS(CLAMP, unary)                                \
    HAS(CONV_TRANSPOSE_1D, conv_transpose)           \
    HAS(IM2COL, im2col)                              \
    HAS(IM2COL_BACK, im2col_back)                    \
    HAS(IM2COL_3D, im2col_3d)                        \
    LACKS(COL2IM_1D)                                 \
    HAS(CONV_2D, conv)                               \
    HAS(CONV_3D, conv_3d)                            \
    HAS(CONV_2D_DW, depthwise)                       \
    HAS(CONV_TRANSPOSE_2D, conv_transpose)           \
    HAS(POOL_1D, pool)                               \
    HAS(POOL_2D, pool)                               \
    HAS(POOL_2D_BACK, pool_back)                     \
    HAS(UPSCALE, upscale)                            \
    HAS(PAD, pad)                                    \
    HAS(PAD_REFLECT_1D, pad_reflect_1d)              \
    HAS(ROLL, roll)                                  \
    HAS(ARANGE, arange)                              \
    HAS(TIMESTEP_EMBEDDING, timestep_embedding)      \
    HAS(ARGSORT, argsort)                            \
    HAS(TOP_K, top_k)                                \
    HAS(LEAKY_RELU, unary)                           \
    LACKS(TRI)                                       \
    HAS(FILL, fill)                                  \
    HAS(FLASH_ATTN_EXT, flash_attn_ext)              \
    LACKS(FLASH_ATTN_BACK)                           \
    HAS(SSM_CONV, depthwise)                         \
    LACKS(SSM_SCAN)                                  \
    HAS(WIN_PART, windows)                           \
    HAS(WIN_UNPART, windows)                         \
    HAS(GET_REL_POS, get_rel_pos)                    \
    HAS(ADD_REL_POS, add_rel_pos)                    \
    LACKS(RWKV_WKV6)                                 \
    LACKS(GATED_LINEAR_ATTN)                         \
    LACKS(RWKV_WKV7)                                 \
    LACKS(SOLVE_TRI)                                 \
    LACKS(GATED_DELTA_NET)                           \
    LACKS(LIGHTNING_INDEXER)                         \
    LACKS(DSV4_HC_COMB)                              \
    LACKS(DSV4_HC_PRE)                               \
    LACKS(DSV4_HC_POST)                              \
    HAS(UNARY, unary)                                \
    HAS(MAP_CUSTOM1, custom)                         \
    HAS(MAP_CUSTOM2, custom)                         \
    HAS(MAP_CUSTOM3, custom)                         \
    HAS(CUSTOM, custom)                              \
    HAS(CROSS_ENTROPY_LOSS, cross_entropy)           \
    HAS(CROSS_ENTROPY_LOSS_BACK, cross_entropy_back) \
    HAS(OPT_STEP_ADAMW, adamw)                       \
    HAS(OPT_STEP_SGD, sgd)                           \
    HAS(GLU, glu)

#define LT_DECLARE_OP(CODE, record) extern const struct lt_op lt_op_##record;
#define LT_SKIP_OP(CODE)
LT_OPS(LT_DECLARE_OP, LT_SKIP_OP) // NOLINT(readability-redundant-declaration): some codes share a record
