/* Writing partition.dist. */
#ifndef EVENER_PARTITION_DISTRIBUTION_H
#define EVENER_PARTITION_DISTRIBUTION_H

#include <evener/distribution.h>

#include "base/range.h"

evener_status evener_distribution_write(const char *path, const evener_distribution *distribution, evener_error *error);

#endif
