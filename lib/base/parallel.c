#include "base/parallel.h"

#include <stdbool.h>

#include "base/thread.h"

typedef struct {
    void (*task)(void *, int);
    void *context;
    int first, end;
} range;

/* Hands half of the range to a new thread, until one index is left. */
static void *run(void *argument)
{
    const range *all = argument;
    const int middle = all->first + (all->end - all->first) / 2;
    range lower = {all->task, all->context, all->first, middle}, upper = {all->task, all->context, middle, all->end};
    pthread_t thread;

    if (middle == all->first) {
        all->task(all->context, middle);
        return NULL;
    }
    const bool started = evener_thread_start(&thread, run, &upper) == 0;
    run(&lower);
    if (started)
        pthread_join(thread, NULL);
    else
        run(&upper);
    return NULL;
}

void evener_parallel(int count, void (*task)(void *context, int index), void *context)
{
    if (count > 0)
        run(&(range){task, context, 0, count});
}
