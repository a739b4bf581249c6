/* What libmxm_col and mxm_col take with -o, besides g and threads. */
#ifndef EVENER_MXM_SUBOPTIONS_H
#define EVENER_MXM_SUBOPTIONS_H

#include <stddef.h>

static const char *const mxm_suboptions[] = {"k", "N", "n", "type", "backend", "mem", "throttle", "arithmetic", NULL};

#endif
