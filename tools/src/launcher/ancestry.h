/* Telling a rank from the child of one. Both have the launcher's variables, but only the rank can join the job. */
#ifndef EVENER_TOOLS_ANCESTRY_H
#define EVENER_TOOLS_ANCESTRY_H

#include <stdbool.h>

/* Whether the launcher that set this variable started this very command, perhaps behind a wrapper such as time. */
bool ancestry_is_rank(const char *variable);

#endif
