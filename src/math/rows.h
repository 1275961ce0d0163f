// Functions of whole rows: one text for a C loop over vectors and for a GLSL workgroup.
//
// Besides what functions.h needs, the file that includes this one defines:
//   ROW_FUNCTION(name)      the head of a function
//   ROW_SUM(name, e)        declares the sum of the expression e over the row; ROW_MAX its maximum, ignoring NaN
//   ROW_STORE(e)            writes e as the row of the result
//   ROW_PUT(k, value)       writes value k of a function that gives a few values for a row; ROW_PUT_INDEX one I32
//   ROW_AT(k), ROW_INDEX    within e: the element of source k, and its position in the row or piece
//   ROW_OF(value)           within e: a value worked out for the row, where several rows run together
//   ROW_KEEP(e), ROW_KEPT(e)  within e: e, which one pass may leave in the result for the next
//   ROW_HAS(k), ROW_FIRST(k)  whether source k is present, and the first element of its row
//   ROW_LENGTH, ROW_POSITION(axis), ROW_CONSTANT(k)
#ifndef LT_ROWS_H
#define LT_ROWS_H

#include "math/functions.h"

#ifndef ROW_OF
#define ROW_OF(value) (value)
#endif

#define LT_LOWEST (-3.40282347e38f)

// Constant: a factor.
ROW_FUNCTION(lt_row_sum) {
    ROW_SUM(total, ROW_AT(0));
    ROW_PUT(0, total * ROW_CONSTANT(0));
}

// The last of equal maxima.
#define ROW_BEST(top, position, index)    \
    ROW_MAX(top, v_nan_first(ROW_AT(0))); \
    ROW_MAX(position, v_select(v_less(ROW_AT(0), ROW_OF(top)), v_set(0.0f), index))

ROW_FUNCTION(lt_row_argmax) {
    ROW_BEST(top, position, ROW_INDEX);
    ROW_PUT_INDEX(position);
}

// The same for a piece of a long row.
ROW_FUNCTION(lt_row_best) {
    ROW_BEST(top, position, ROW_INDEX);
    ROW_PUT(0, top);
    ROW_PUT(1, position);
}

// Sources: the two values of the pieces. Constant: the length of a piece.
ROW_FUNCTION(lt_row_merge_best) {
    ROW_BEST(top, position, v_fma(ROW_INDEX, ROW_CONSTANT(0), ROW_AT(1)));
    ROW_PUT_INDEX(position);
}

// Constants: the start and the step.
ROW_FUNCTION(lt_row_ramp) {
    ROW_STORE(ROW_INDEX * ROW_CONSTANT(1) + ROW_CONSTANT(0));
}

// Constants: how far right of the diagonal elements are kept, and the value of the others.
ROW_FUNCTION(lt_row_causal_mask) {
    vf last = ROW_POSITION(1) + ROW_CONSTANT(0);
    ROW_STORE(v_select(v_less(ROW_OF(last), ROW_INDEX), ROW_CONSTANT(1), ROW_AT(0)));
}

// ALiBi's weight for the mask of a head. `regular` is the largest power of two within the count of heads.
LT_FUNCTION vf v_alibi_slope(vf head, vf regular, vf max_bias) {
    vf rank = v_select(v_less(head, regular), head + 1.0f, head - regular + 0.5f);
    return v_exp(max_bias * rank / regular * -0.693147181f);
}

#define ROW_SLOPE                                                                                                   \
    (v_any(v_less(v_set(0.0f), ROW_CONSTANT(1))) ? v_alibi_slope(ROW_POSITION(2), ROW_CONSTANT(2), ROW_CONSTANT(1)) \
                                                 : v_set(1.0f))
#define ROW_LOGIT (ROW_HAS(1) ? v_fma(ROW_AT(0), scale, ROW_AT(1) * ROW_OF(slope)) : ROW_AT(0) * scale)

// Sources: logits, a mask, and a sink, which is one more logit with no result. With one, a row without any finite logit
// gives zeros. Constants: scale, max_bias, regular.
ROW_FUNCTION(lt_row_softmax) {
    vf scale = ROW_CONSTANT(0);
    vf slope = ROW_SLOPE;
    ROW_MAX(top, ROW_LOGIT);
    top = ROW_HAS(2) ? v_at_least(v_at_least(top, ROW_FIRST(2)), v_set(LT_LOWEST)) : top;
    ROW_SUM(total, ROW_KEEP(v_decay(v_difference(ROW_LOGIT, ROW_OF(top)))));
    total = ROW_HAS(2) ? total + v_decay(ROW_FIRST(2) - top) : total;
    vf share = ROW_HAS(2) ? v_select(v_equal(total, v_set(0.0f)), total, 1.0f / total) : 1.0f / total;
    ROW_STORE(ROW_KEPT(v_decay(v_difference(ROW_LOGIT, ROW_OF(top)))) * ROW_OF(share));
}

// Of a piece of a long row of logits: a finite top, and the sum of exp(logit - top). Constant: the scale.
ROW_FUNCTION(lt_row_partition) {
    vf scale = ROW_CONSTANT(0);
    ROW_MAX(top, ROW_AT(0) * scale);
    top = v_at_least(top, v_set(LT_LOWEST));
    ROW_SUM(total, v_decay(v_difference(ROW_AT(0) * scale, ROW_OF(top))));
    ROW_PUT(0, top);
    ROW_PUT(1, total);
}

// The whole row's top, and the inverse of its sum. Sources: the two values of the pieces.
ROW_FUNCTION(lt_row_merge_partitions) {
    ROW_MAX(top, ROW_AT(0));
    ROW_SUM(total, v_decay(ROW_AT(0) - ROW_OF(top)) * ROW_AT(1));
    ROW_PUT(0, top);
    ROW_PUT(1, 1.0f / total);
}

// Sources: the gradient and the softmax. The result is weighted by the scale and the slope.
ROW_FUNCTION(lt_row_softmax_back) {
    vf weight = ROW_CONSTANT(0) * ROW_SLOPE;
    ROW_SUM(expected, ROW_AT(0) * ROW_AT(1));
    ROW_STORE((ROW_AT(0) - ROW_OF(expected)) * ROW_AT(1) * ROW_OF(weight));
}

#define ROW_PARTITION(top, total) \
    ROW_MAX(top, ROW_AT(0));      \
    ROW_SUM(total, v_decay(ROW_AT(0) - ROW_OF(top)))

// A class without weight costs nothing, even when its logit is minus infinity.
LT_FUNCTION vf v_weighted(vf label, vf cost) {
    return v_select(v_equal(label, v_set(0.0f)), v_set(0.0f), label * cost);
}

// Sources: logits, labels and, for the gradients, that of the loss. Constant, for the gradients: a factor.
ROW_FUNCTION(lt_row_cross_entropy) {
    ROW_PARTITION(top, total);
    vf log_total = v_log(total);
    ROW_SUM(loss, v_weighted(ROW_AT(1), v_difference(ROW_OF(top), ROW_AT(0)) + ROW_OF(log_total)));
    ROW_PUT(0, v_select(v_equal(total, total), loss, total));
}

ROW_FUNCTION(lt_row_cross_entropy_back) {
    ROW_PARTITION(top, total);
    ROW_SUM(mass, ROW_AT(1));
    vf share = mass / total;
    vf weight = ROW_FIRST(2) * ROW_CONSTANT(0);
    ROW_STORE((v_decay(ROW_AT(0) - ROW_OF(top)) * ROW_OF(share) - ROW_AT(1)) * ROW_OF(weight));
}

ROW_FUNCTION(lt_row_cross_entropy_labels_back) {
    ROW_PARTITION(top, total);
    vf log_total = v_log(total);
    vf weight = ROW_FIRST(2) * ROW_CONSTANT(0);
    ROW_STORE((v_difference(ROW_OF(top), ROW_AT(0)) + ROW_OF(log_total)) * ROW_OF(weight));
}

// Normalisations. Sources: the input and, for the gradients, that of the result. Constant: epsilon.

LT_FUNCTION vf v_square(vf x) {
    return x * x;
}

// The mean is `rough` plus `rest`, which holds the bits that rounding took from a mean far from zero.
// Where rows may take a branch of their own, a mean near zero saves that pass.
#ifdef ROW_MAY_BRANCH
#define ROW_IS_FAR(total, rough, squares) v_less((squares)*2.0f, (total) * (rough))
#define ROW_MOMENTS(rough, rest, squares)                                              \
    ROW_SUM(total, ROW_AT(0));                                                         \
    vf rough = total / ROW_LENGTH;                                                     \
    vf rest = v_set(0.0f);                                                             \
    ROW_SUM(squares, v_square(ROW_AT(0) - ROW_OF(rough)));                             \
    if (v_any(ROW_IS_FAR(total, rough, squares))) {                                    \
        ROW_SUM(lost, ROW_AT(0) - ROW_OF(rough));                                      \
        (rest) = v_select(ROW_IS_FAR(total, rough, squares), lost / ROW_LENGTH, rest); \
        ROW_SUM(exact_squares, v_square(ROW_CENTRED));                                 \
        (squares) = exact_squares;                                                     \
    }
#else
#define ROW_MOMENTS(rough, rest, squares)     \
    ROW_SUM(total, ROW_AT(0));                \
    vf rough = total / ROW_LENGTH;            \
    ROW_SUM(rest, ROW_AT(0) - ROW_OF(rough)); \
    (rest) = (rest) / ROW_LENGTH;             \
    ROW_SUM(squares, v_square(ROW_CENTRED))
#endif
#define ROW_CENTRED v_difference(v_difference(ROW_AT(0), ROW_OF(rough)), ROW_OF(rest))
#define ROW_INVERSE_DEVIATION(squares) (1.0f / v_sqrt((squares) / ROW_LENGTH + ROW_CONSTANT(0)))

ROW_FUNCTION(lt_row_norm) {
    ROW_MOMENTS(rough, rest, squares);
    vf scale = ROW_INVERSE_DEVIATION(squares);
    ROW_STORE(ROW_CENTRED * ROW_OF(scale));
}

ROW_FUNCTION(lt_row_norm_back) {
    ROW_MOMENTS(rough, rest, squares);
    vf scale = ROW_INVERSE_DEVIATION(squares);
    ROW_SUM(shift, ROW_AT(1));
    ROW_SUM(stretch, ROW_AT(1) * ROW_CENTRED);
    shift = shift / ROW_LENGTH;
    stretch = stretch / ROW_LENGTH * scale * scale;
    ROW_STORE((ROW_AT(1) - ROW_OF(shift) - ROW_CENTRED * ROW_OF(stretch)) * ROW_OF(scale));
}

ROW_FUNCTION(lt_row_rms_norm) {
    ROW_SUM(squares, v_square(ROW_AT(0)));
    vf scale = ROW_INVERSE_DEVIATION(squares);
    ROW_STORE(ROW_AT(0) * ROW_OF(scale));
}

ROW_FUNCTION(lt_row_rms_norm_back) {
    ROW_SUM(squares, v_square(ROW_AT(0)));
    vf scale = ROW_INVERSE_DEVIATION(squares);
    ROW_SUM(stretch, ROW_AT(1) * ROW_AT(0));
    stretch = stretch / ROW_LENGTH * scale * scale;
    ROW_STORE((ROW_AT(1) - ROW_AT(0) * ROW_OF(stretch)) * ROW_OF(scale));
}

ROW_FUNCTION(lt_row_l2_norm) {
    ROW_SUM(squares, v_square(ROW_AT(0)));
    vf scale = 1.0f / v_at_least(v_sqrt(squares), ROW_CONSTANT(0));
    ROW_STORE(ROW_AT(0) * ROW_OF(scale));
}

ROW_FUNCTION(lt_row_l2_norm_back) {
    ROW_SUM(squares, v_square(ROW_AT(0)));
    vf scale = 1.0f / v_at_least(v_sqrt(squares), ROW_CONSTANT(0));
    ROW_SUM(stretch, ROW_AT(1) * ROW_AT(0));
    stretch = v_select(v_less(ROW_CONSTANT(0), v_sqrt(squares)), stretch * scale * scale, v_set(0.0f));
    ROW_STORE((ROW_AT(1) - ROW_AT(0) * ROW_OF(stretch)) * ROW_OF(scale));
}

// The moments of a piece of a long row.
ROW_FUNCTION(lt_row_moments) {
    ROW_MOMENTS(rough, rest, squares);
    ROW_PUT(0, rough);
    ROW_PUT(1, rest);
    ROW_PUT(2, squares);
}

#define ROW_PIECE_LENGTH v_select(v_less(ROW_INDEX, ROW_LENGTH - 1.0f), ROW_CONSTANT(1), ROW_CONSTANT(2))
#define ROW_PIECE_OFFSET(from) (v_difference(ROW_AT(0), ROW_OF(from)) + ROW_AT(1))

// The two parts of a long row's mean, and its inverse deviation. Sources: the three moments of its pieces. Constants:
// epsilon, and the lengths of a piece, of the last piece and of the row.
ROW_FUNCTION(lt_row_merge_moments) {
    ROW_SUM(rough, ROW_AT(0) * (ROW_PIECE_LENGTH / ROW_CONSTANT(3)));
    ROW_SUM(rest, ROW_PIECE_OFFSET(rough) * (ROW_PIECE_LENGTH / ROW_CONSTANT(3)));
    ROW_SUM(squares, v_fma(v_square(ROW_PIECE_OFFSET(rough) - ROW_OF(rest)), ROW_PIECE_LENGTH, ROW_AT(2)));
    ROW_PUT(0, rough);
    ROW_PUT(1, rest);
    ROW_PUT(2, 1.0f / v_sqrt(squares / ROW_CONSTANT(3) + ROW_CONSTANT(0)));
}

#endif
