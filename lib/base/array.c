#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool evener_grow_at(void *pointer, size_t count, size_t size)
{
    void *items;

    if (count & (count - 1))
        return true;
    memcpy(&items, pointer, sizeof items);
    if (!(items = reallocarray(items, count ? 2 * count : 1, size)))
        return false;
    memcpy(pointer, &items, sizeof items);
    return true;
}

void *evener_pool_take(evener_pool *pool, size_t count, size_t size)
{
    void *array = evener_grow(pool->arrays, pool->count) ? calloc(count ? count : 1, size) : NULL;

    if (array)
        pool->arrays[pool->count++] = array;
    pool->incomplete |= !array;
    return array;
}

evener_status evener_pool_check(const evener_pool *pool, evener_error *error)
{
    return pool->incomplete ? evener_no_memory(error) : EVENER_OK;
}

void evener_pool_free(evener_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        free(pool->arrays[i]);
    free(pool->arrays);
    *pool = (evener_pool){0};
}
