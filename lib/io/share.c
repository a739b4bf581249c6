/* The partitioner gives the areas, and the layout in columns makes blocks of them that need little of A and B. */
#include "io/share.h"

#include "base/array.h"
#include "engine/engine.h"
#include "partition/points.h"
#include "partition/zones.h"

evener_status evener_node_times_predict(evener_engine *engine, const evener_shape *whole, evener_node_times *times,
                                        evener_error *error)
{
    int64_t m = evener_max(whole->m, 1), n = evener_max(whole->n, 1);
    evener_status status = EVENER_OK;

    for (evener_point *point = times->points; point < times->points + EVENER_PREDICTED_SIZES && !status; point++) {
        const evener_shape part = evener_plain_shape(whole->type, m, n, evener_max(whole->k, 1));
        *point = (evener_point){.d = m * n};
        status = evener_engine_predict(engine, &part, &point->time, error);
        if (m > n)
            m = evener_divide_up(m, 2);
        else
            n = evener_divide_up(n, 2);
    }
    return status;
}

evener_status evener_share_blocks(evener_block whole, const evener_node_times times[], size_t nodes,
                                  evener_block blocks[], evener_error *error)
{
    evener_pool pool = {0};
    int64_t *shares = evener_take(&pool, nodes, int64_t);
    double *areas = evener_take(&pool, nodes, double);
    evener_zone *zones = evener_take(&pool, nodes, evener_zone);
    const int64_t entries = evener_block_area(whole);
    evener_status status = evener_pool_check(&pool, error);

    if (!status && entries > 0 &&
        !(status = evener_partition_points(entries, nodes, (const evener_point *)times, EVENER_PREDICTED_SIZES, NULL,
                                           shares, error))) {
        for (size_t i = 0; i < nodes; i++)
            areas[i] = (double)shares[i] / (double)entries;
        status = evener_zones_in_columns(areas, nodes, whole, zones, error);
    }
    for (size_t i = 0; i < nodes && !status; i++)
        blocks[i] = zones[i].pieces[0];
    evener_pool_free(&pool);
    return status;
}
