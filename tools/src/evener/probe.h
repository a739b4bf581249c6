/* Asking another host what it has. It runs `evener probe`, which answers in a file named by its rank. */
#ifndef EVENER_TOOLS_PROBE_H
#define EVENER_TOOLS_PROBE_H

#include "evener/node.h"

/* The folder to answer in is still to be appended. */
evener_status probe_command(const choices *chosen, const job_context *context, evener_words *command,
                            evener_error *error);
/* Fails as node_find did there, or because there is no answer. Free found->ranks even then. */
evener_status probe_answer(const char *folder, size_t rank, node *found, evener_error *error);

#endif
