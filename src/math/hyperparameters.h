// Where each hyperparameter lies in the tensor that an optimizer's op takes. Read by C and GLSL.
#ifndef LT_HYPERPARAMETERS_H
#define LT_HYPERPARAMETERS_H

#define LT_RATE 0

#define LT_SGD_DECAY 1
#define LT_SGD_HYPERPARAMETERS 2

#define LT_ADAMW_BETA1 1
#define LT_ADAMW_BETA2 2
#define LT_ADAMW_EPS 3
#define LT_ADAMW_DECAY 4
#define LT_ADAMW_GAIN1 5 // 1 / (1 - beta1^t), which undoes the bias of a moment that started at 0
#define LT_ADAMW_GAIN2 6
#define LT_ADAMW_HYPERPARAMETERS 7

#endif
