#include "runtime/graph.h"

#include <stdlib.h>
#include <string.h>

/* The array, with room for one more item; NULL leaves it as it was. */
static void *grow(void *items, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return items;
    void *more = realloc(items, (2 * count + 16) * size);
    if (more)
        *room = 2 * count + 16;
    return more;
}

/* Makes the newest operation wait for the uses that conflict with this one, and forgets those that it stands in for:
 * whatever would have had to wait for them will wait for it. That keeps each history short. */
static void record(evener_schedule *schedule, evener_access access)
{
    const size_t index = schedule->count - 1;
    evener_operation *operation = &schedule->operations[index];
    evener_history *history = &schedule->histories[access.buffer];
    size_t *awaited = schedule->awaited[operation->lane], kept = 0;

    for (size_t i = 0; i < history->count; i++) {
        const evener_use use = history->uses[i];
        const evener_lane lane = use.lane;
        const int64_t common = evener_block_area(evener_block_common(access.block, use.access.block));
        const bool conflicts = (access.writes || use.access.writes) && common > 0;
        if (conflicts && lane != operation->lane && use.operation >= awaited[lane])
            awaited[lane] = operation->after[lane] = use.operation + 1;

        const bool as_strong = access.writes || (!use.access.writes && lane == operation->lane);
        if (!(as_strong && common == evener_block_area(use.access.block)))
            history->uses[kept++] = use;
    }
    history->count = kept;

    evener_use *uses = grow(history->uses, history->count, &history->room, sizeof *uses);
    schedule->overflowed |= !uses;
    if (uses) {
        history->uses = uses;
        uses[history->count++] = (evener_use){access, index, operation->lane};
    }
}

void evener_schedule_add(evener_schedule *schedule, evener_operation operation, const evener_access accesses[],
                         size_t count)
{
    evener_operation *operations =
        schedule->count < EVENER_MOST_OPERATIONS
            ? grow(schedule->operations, schedule->count, &schedule->room, sizeof *operations)
            : NULL;

    schedule->overflowed |= !operations;
    if (!operations)
        return;
    schedule->operations = operations;
    operations[schedule->count++] = operation;
    for (size_t i = 0; i < count; i++)
        record(schedule, accesses[i]);
}

void evener_schedule_clear(evener_schedule *schedule)
{
    schedule->count = 0;
    schedule->overflowed = false;
    memset(schedule->awaited, 0, sizeof schedule->awaited);
    for (int i = 0; i < EVENER_BUFFERS; i++)
        schedule->histories[i].count = 0;
}

void evener_schedule_free(evener_schedule *schedule)
{
    free(schedule->operations);
    for (int i = 0; i < EVENER_BUFFERS; i++)
        free(schedule->histories[i].uses);
    *schedule = (evener_schedule){0};
}
