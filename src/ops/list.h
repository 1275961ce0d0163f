// Every op code: HAS(CODE, record) where lt_op_<record> implements it, and LACKS(CODE) elsewhere.
#pragma once

#include "ops/op.h"

#define LT_OPS(HAS, LACKS)         \
    HAS(NONE, none)                \
    HAS(DUP, copy)                 \
    HAS(ADD, binary)               \
    LACKS(ADD_ID)                  \
    LACKS(ADD1)                    \
    LACKS(ACC)                     \
    HAS(SUB, binary)               \
    HAS(MUL, binary)               \
    HAS(DIV, binary)               \
    LACKS(SQR)                     \
    LACKS(SQRT)                    \
    LACKS(LOG)                     \
    LACKS(SIN)                     \
    LACKS(COS)                     \
    LACKS(SUM)                     \
    LACKS(SUM_ROWS)                \
    LACKS(CUMSUM)                  \
    LACKS(MEAN)                    \
    LACKS(ARGMAX)                  \
    LACKS(COUNT_EQUAL)             \
    HAS(REPEAT, repeat)            \
    LACKS(REPEAT_BACK)             \
    LACKS(CONCAT)                  \
    LACKS(SILU_BACK)               \
    LACKS(NORM)                    \
    LACKS(RMS_NORM)                \
    LACKS(RMS_NORM_BACK)           \
    LACKS(GROUP_NORM)              \
    LACKS(L2_NORM)                 \
    HAS(MUL_MAT, mul_mat)          \
    LACKS(MUL_MAT_ID)              \
    HAS(OUT_PROD, out_prod)        \
    HAS(SCALE, scale)              \
    LACKS(SET)                     \
    HAS(CPY, copy)                 \
    HAS(CONT, copy)                \
    HAS(RESHAPE, reshape)          \
    HAS(VIEW, view)                \
    HAS(PERMUTE, permute)          \
    HAS(TRANSPOSE, permute)        \
    LACKS(GET_ROWS)                \
    LACKS(GET_ROWS_BACK)           \
    LACKS(SET_ROWS)                \
    LACKS(DIAG)                    \
    LACKS(DIAG_MASK_INF)           \
    LACKS(DIAG_MASK_ZERO)          \
    LACKS(SOFT_MAX)                \
    LACKS(SOFT_MAX_BACK)           \
    LACKS(ROPE)                    \
    LACKS(ROPE_BACK)               \
    LACKS(CLAMP)                   \
    LACKS(CONV_TRANSPOSE_1D)       \
    HAS(IM2COL, im2col)            \
    LACKS(IM2COL_BACK)             \
    LACKS(IM2COL_3D)               \
    LACKS(COL2IM_1D)               \
    HAS(CONV_2D, conv)             \
    LACKS(CONV_3D)                 \
    LACKS(CONV_2D_DW)              \
    LACKS(CONV_TRANSPOSE_2D)       \
    LACKS(POOL_1D)                 \
    LACKS(POOL_2D)                 \
    LACKS(POOL_2D_BACK)            \
    LACKS(UPSCALE)                 \
    LACKS(PAD)                     \
    LACKS(PAD_REFLECT_1D)          \
    LACKS(ROLL)                    \
    LACKS(ARANGE)                  \
    LACKS(TIMESTEP_EMBEDDING)      \
    LACKS(ARGSORT)                 \
    LACKS(TOP_K)                   \
    LACKS(LEAKY_RELU)              \
    LACKS(TRI)                     \
    LACKS(FILL)                    \
    LACKS(FLASH_ATTN_EXT)          \
    LACKS(FLASH_ATTN_BACK)         \
    LACKS(SSM_CONV)                \
    LACKS(SSM_SCAN)                \
    LACKS(WIN_PART)                \
    LACKS(WIN_UNPART)              \
    LACKS(GET_REL_POS)             \
    LACKS(ADD_REL_POS)             \
    LACKS(RWKV_WKV6)               \
    LACKS(GATED_LINEAR_ATTN)       \
    LACKS(RWKV_WKV7)               \
    LACKS(SOLVE_TRI)               \
    LACKS(GATED_DELTA_NET)         \
    LACKS(LIGHTNING_INDEXER)       \
    LACKS(DSV4_HC_COMB)            \
    LACKS(DSV4_HC_PRE)             \
    LACKS(DSV4_HC_POST)            \
    HAS(UNARY, unary)              \
    LACKS(MAP_CUSTOM1)             \
    LACKS(MAP_CUSTOM2)             \
    LACKS(MAP_CUSTOM3)             \
    LACKS(CUSTOM)                  \
    LACKS(CROSS_ENTROPY_LOSS)      \
    LACKS(CROSS_ENTROPY_LOSS_BACK) \
    LACKS(OPT_STEP_ADAMW)          \
    LACKS(OPT_STEP_SGD)            \
    LACKS(GLU)

#define LT_DECLARE_OP(CODE, record) extern const struct lt_op lt_op_##record;
#define LT_SKIP_OP(CODE)
LT_OPS(LT_DECLARE_OP, LT_SKIP_OP) // NOLINT(readability-redundant-declaration): some codes share a record
