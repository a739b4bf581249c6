/* A device and the rows of the system that it holds. */
#ifndef EVENER_JACOBI_ROWS_H
#define EVENER_JACOBI_ROWS_H

#include <evener/routine.h>

#include "runtime/executor.h"

/* The `device` of the routine's table. */
typedef struct {
    evener_device device;
    int64_t n, pitch; /* a row takes `pitch` bytes */
    int64_t first, count;

    /* Address space for all n rows, of which only those held take memory; so the rows that stay never move. */
    char *matrix;
    double *x;    /* n numbers and then -1, so that a row times x is its residual */
    double *next; /* what a sweep makes of this device's part of x, from next[0] on */

    int64_t resident, chunk; /* on a GPU: the rows that stay there, and how many of the rest travel together */
    char *pinned;
    evener_graph graph; /* one sweep */
} jacobi_rows;

static inline char *jacobi_row(const jacobi_rows *rows, int64_t i)
{
    return rows->matrix + i * rows->pitch;
}

/* Reads the suboption n and the device's. Close it even if this fails. */
evener_status jacobi_open(const evener_facts *options, jacobi_rows *rows, evener_error *error);
void jacobi_close(jacobi_rows *rows);

/* Takes up these rows, which are already in the matrix, and lets go of all others. */
evener_status jacobi_adopt(jacobi_rows *rows, int64_t first, int64_t count, evener_error *error);
/* The same, after making those of them that it does not hold. */
evener_status jacobi_make(jacobi_rows *rows, int64_t first, int64_t count, evener_error *error);

/* One iteration on the rows held: fills `next` from `x`. */
evener_status jacobi_sweep(jacobi_rows *rows, evener_error *error);

/* Uploads as many rows as the GPU's memory takes, and plans a sweep that streams the rest. */
evener_status jacobi_gpu_load(jacobi_rows *rows, evener_error *error);
void jacobi_gpu_unload(jacobi_rows *rows);

#endif
