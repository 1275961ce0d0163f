// Every op code: HAS(CODE, record) where lt_op_<record> implements it, and LACKS(CODE) elsewhere.
#pragma once

#include "ops/op.h"

#define LT_OPS(HAS, LACKS)                           \
    HAS(NONE, none)                                  \
    HAS(DUP, copy)                                   \
    HAS(ADD, binary)                                 \
    LACKS(ADD_ID)                                    \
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
    LACKS(MUL_MAT_ID)                                \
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
    LACKS(DIAG)                                      \
    HAS(DIAG_MASK_INF, diag_mask)                    \
    HAS(DIAG_MASK_ZERO, diag_mask)                   \
    HAS(SOFT_MAX, softmax)                           \
    HAS(SOFT_MAX_BACK, softmax_back)                 \
    LACKS(ROPE)                                      \
    LACKS(ROPE_BACK)                                 \
    HAS(CLAMP, unary)                                \
    LACKS(CONV_TRANSPOSE_1D)                         \
    HAS(IM2COL, im2col)                              \
    HAS(IM2COL_BACK, im2col_back)                    \
    LACKS(IM2COL_3D)                                 \
    LACKS(COL2IM_1D)                                 \
    HAS(CONV_2D, conv)                               \
    LACKS(CONV_3D)                                   \
    LACKS(CONV_2D_DW)                                \
    LACKS(CONV_TRANSPOSE_2D)                         \
    HAS(POOL_1D, pool)                               \
    HAS(POOL_2D, pool)                               \
    HAS(POOL_2D_BACK, pool_back)                     \
    LACKS(UPSCALE)                                   \
    HAS(PAD, pad)                                    \
    LACKS(PAD_REFLECT_1D)                            \
    LACKS(ROLL)                                      \
    HAS(ARANGE, arange)                              \
    LACKS(TIMESTEP_EMBEDDING)                        \
    LACKS(ARGSORT)                                   \
    LACKS(TOP_K)                                     \
    HAS(LEAKY_RELU, unary)                           \
    LACKS(TRI)                                       \
    HAS(FILL, fill)                                  \
    LACKS(FLASH_ATTN_EXT)                            \
    LACKS(FLASH_ATTN_BACK)                           \
    LACKS(SSM_CONV)                                  \
    LACKS(SSM_SCAN)                                  \
    LACKS(WIN_PART)                                  \
    LACKS(WIN_UNPART)                                \
    LACKS(GET_REL_POS)                               \
    LACKS(ADD_REL_POS)                               \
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
    LACKS(MAP_CUSTOM1)                               \
    LACKS(MAP_CUSTOM2)                               \
    LACKS(MAP_CUSTOM3)                               \
    LACKS(CUSTOM)                                    \
    HAS(CROSS_ENTROPY_LOSS, cross_entropy)           \
    HAS(CROSS_ENTROPY_LOSS_BACK, cross_entropy_back) \
    HAS(OPT_STEP_ADAMW, adamw)                       \
    HAS(OPT_STEP_SGD, sgd)                           \
    LACKS(GLU)

#define LT_DECLARE_OP(CODE, record) extern const struct lt_op lt_op_##record;
#define LT_SKIP_OP(CODE)
LT_OPS(LT_DECLARE_OP, LT_SKIP_OP) // NOLINT(readability-redundant-declaration): some codes share a record
