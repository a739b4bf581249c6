/* Arrays that grow, and arrays that are freed together. */
#ifndef EVENER_BASE_ARRAY_H
#define EVENER_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#include <evener/status.h>

/* Makes room for items[count]. The capacity follows from the count, so the array must have had no other allocator, and
 * the count must rise by one at a time. False when out of memory, and the array is then as it was. */
#define evener_grow(items, count) evener_grow_at((void *)&(items), (count), sizeof(__typeof__(*(items))))
bool evener_grow_at(void *pointer, size_t count, size_t size);

/* Starts zeroed. */
typedef struct {
    size_t count;
    void **arrays;
    bool incomplete;
} evener_pool;

/* A zeroed array that lasts as long as the pool. Check the pool once, after the last. */
#define evener_take(pool, count, type) ((type *)evener_pool_take((pool), (count), sizeof(type)))
void *evener_pool_take(evener_pool *pool, size_t count, size_t size);
evener_status evener_pool_check(const evener_pool *pool, evener_error *error);
void evener_pool_free(evener_pool *pool);

#endif
