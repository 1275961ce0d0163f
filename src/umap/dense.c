#include "umap/dense.h"

#include <math.h>

#define MAX_SWEEPS 30
#define LEAST_GRAM_VALUE 1e-13 // of the largest

static void rotate(double *x, double *y, int n, ptrdiff_t stride, double cosine, double sine) {
    for (ptrdiff_t i = 0; i < n * stride; i += stride) {
        const double old = x[i];
        x[i] = cosine * old - sine * y[i];
        y[i] = sine * old + cosine * y[i];
    }
}

// Jacobi's method. Makes the matrix diagonal, and applies the same rotations to the rows of `basis`.
static void diagonalise(int n, double *matrix, double *basis) {
    bool rotated = true;
    for (int sweep = 0; rotated && sweep < MAX_SWEEPS; sweep++) {
        rotated = false;
        for (ptrdiff_t p = 0; p < n; p++) {
            for (ptrdiff_t q = p + 1; q < n; q++) {
                const double at_p = matrix[p * n + p];
                const double at_q = matrix[q * n + q];
                if (fabs(matrix[p * n + q]) <= 1e-10 * sqrt(fabs(at_p * at_q))) {
                    continue;
                }
                const double angle = 0.5 * atan(2 * matrix[p * n + q] / (at_q - at_p));
                rotate(matrix + p * n, matrix + q * n, n, 1, cos(angle), sin(angle));
                rotate(matrix + p, matrix + q, n, n, cos(angle), sin(angle));
                rotate(basis + p * n, basis + q * n, n, 1, cos(angle), sin(angle));
                rotated = true;
            }
        }
    }
}

// product = a * transposed b
static void multiply(int n, const double *a, const double *b, double *product) {
    for (ptrdiff_t i = 0; i < n; i++) {
        for (ptrdiff_t j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) {
                sum += a[i * n + k] * b[j * n + k];
            }
            product[i * n + j] = sum;
        }
    }
}

// The rows of `basis` become orthonormal under g.
static void whiten(int n, double *g, double *basis) {
    for (int i = 0; i < n * n; i++) {
        basis[i] = i % (n + 1) == 0;
    }
    diagonalise(n, g, basis);
    double largest = 0;
    for (int i = 0; i < n; i++) {
        largest = fmax(largest, g[i * n + i]);
    }
    for (int i = 0; i < n * n; i++) {
        basis[i] /= sqrt(fmax(g[i / n * n + i / n], LEAST_GRAM_VALUE * largest));
    }
}

void lt_solve_eigenproblem(int n, double *h, double *g, double *spare, double *values, double *vectors) {
    double *basis = spare;
    whiten(n, g, basis);
    multiply(n, basis, h, g);
    multiply(n, g, basis, h);
    diagonalise(n, h, basis);
    for (int i = 0; i < n; i++) {
        const double value = h[i * n + i];
        int rank = 0;
        for (int j = 0; j < n; j++) {
            rank += h[j * n + j] > value || (h[j * n + j] == value && j < i);
        }
        values[rank] = value;
        for (int j = 0; j < n; j++) {
            vectors[j * n + rank] = basis[i * n + j];
        }
    }
}
