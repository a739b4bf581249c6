/* Completing a symmetric matrix. One thread would take ten times as long over it as a GPU's syrk. */
#include "engine/private.h"

#include <string.h>

#include "base/parallel.h"

enum { TILE = 32, LEAST_SIDE = 256 /* for each thread */ };

typedef struct {
    char *matrix;
    int64_t n, ld, size;
    int threads;
} task;

/* Inlined for each size, so that memcpy is one move. */
static inline __attribute__((always_inline)) void mirror_columns(const task *t, int64_t first, int64_t size)
{
    const int64_t end = evener_min(first + TILE, t->n);

    for (int64_t top = 0; top < end; top += TILE)
        for (int64_t j = first; j < end; j++)
            for (int64_t i = top; i < evener_min(top + TILE, j); i++)
                memcpy(t->matrix + (j * t->ld + i) * size, t->matrix + (i * t->ld + j) * size, (size_t)size);
}

static void mirror_share(void *context, int index)
{
    const task *t = context;

    for (int64_t first = (int64_t)index * TILE; first < t->n; first += (int64_t)t->threads * TILE)
        if (t->size == 4)
            mirror_columns(t, first, 4);
        else if (t->size == 8)
            mirror_columns(t, first, 8);
        else
            mirror_columns(t, first, 16);
}

void evener_engine_mirror(const evener_engine *engine, evener_type type, int64_t n, void *matrix, int64_t ld)
{
    task all = {matrix, n, ld, evener_element_bytes(type), (int)evener_min(engine->threads, n / LEAST_SIDE + 1)};

    evener_parallel_on(&engine->cpus, all.threads, mirror_share, &all);
}
