#include "base/parallel.h"

#include <stdbool.h>

#include "base/thread.h"

typedef struct {
    void (*task)(void *, int);
    void *context;
    const cpu_set_t *cpus;
    int first, end;
} range;

/* Hands half of the range to a new thread, until one index is left. */
static void *run(void *argument)
{
    const range *all = argument;
    const int middle = all->first + (all->end - all->first) / 2;
    range lower = *all, upper = *all;
    pthread_t thread;

    if (middle == all->first) {
        all->task(all->context, middle);
        return NULL;
    }
    lower.end = upper.first = middle;
    const bool started = evener_thread_start(&thread, all->cpus, run, &upper) == 0;
    run(&lower);
    if (started)
        pthread_join(thread, NULL);
    else
        run(&upper);
    return NULL;
}

void evener_parallel_on(const cpu_set_t *cpus, int count, void (*task)(void *context, int index), void *context)
{
    if (count > 0)
        run(&(range){task, context, cpus, 0, count});
}
