// The forces of the layout, as multiples of the vector from the other point: one text for C and GLSL.
// The file that includes this one defines vf, LT_FUNCTION and v_set as for math/formulas.h, and v_min, v_max and
// v_rough_power(x, y), the last for x > 0 and to about three digits.
#ifndef LT_UMAP_FORCES_H
#define LT_UMAP_FORCES_H

// Keeps every power and quotient below finite.
LT_FUNCTION vf lt_bounded_square(vf square) {
    return v_min(v_max(square, v_set(1e-16f)), v_set(1e16f));
}

LT_FUNCTION vf lt_attraction(vf square, float a, float b) {
    square = lt_bounded_square(square);
    vf tail = v_rough_power(square, b) * a;
    return tail * (-2.0f * b) / (square * (tail + 1.0f));
}

LT_FUNCTION vf lt_repulsion(vf square, float a, float b, float strength) {
    square = lt_bounded_square(square);
    return v_set(2.0f * strength * b) / ((square + 0.001f) * (v_rough_power(square, b) * a + 1.0f));
}

LT_FUNCTION vf lt_clip_gradient(vf gradient) {
    return v_min(v_max(gradient, v_set(-4.0f)), v_set(4.0f));
}

// What is left of an epoch's pushes on a vertex whose pulls had that stiffness in all.
LT_FUNCTION vf lt_damped(vf push, vf stiffness, float damping) {
    return push / (stiffness * damping + 1.0f);
}

#endif
