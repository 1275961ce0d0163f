// X(NAME, name) for each function lt_<name> of formulas.h. Read by C and GLSL; a formula's code is its position.
#ifndef LT_FORMULA_LIST_H
#define LT_FORMULA_LIST_H

#define LT_FORMULAS(X) \
    X(ADD, add)        \
    X(SUB, sub)        \
    X(MUL, mul)        \
    X(DIV, div)        \
    X(SCALE, scale)    \
    X(FILL, fill)      \
    X(RELU, relu)      \
    X(EXP, exp)        \
    X(SIGMOID, sigmoid)

#endif
