/* Partitioning for devices that have no stored model, only a few predicted times. */
#ifndef EVENER_PARTITION_POINTS_H
#define EVENER_PARTITION_POINTS_H

#include <evener/partition.h>

/* evener_partition on straight lines through `each` points for each device in turn. A point with d = 0 is left out. */
evener_status evener_partition_points(int64_t units, size_t devices, const evener_point points[], size_t each,
                                      const char *algorithm, int64_t shares[], evener_error *error);

#endif
