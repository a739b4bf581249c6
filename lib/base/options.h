/* Suboptions: "k=640,g=0". */
#ifndef EVENER_BASE_OPTIONS_H
#define EVENER_BASE_OPTIONS_H

#include <evener/facts.h>

/* Adds them to `options`, with FuPerMod's id as g and its OMP_NUM_THREADS as threads. A key that is there already
 * with another value is an error. */
evener_status evener_options_parse(const char *text, evener_facts *options, evener_error *error);
/* Refuses any key but g, threads, node and those in `known`, which is NULL or ends in NULL. A node is a number from 0.
 */
evener_status evener_options_check(const evener_facts *options, const char *const known[], evener_error *error);
/* The place of the key's value among `names`, in any letter case; 0 if there is no such key. `names` ends in NULL. */
evener_status evener_options_choice(const evener_facts *options, const char *key, const char *const names[],
                                    int *choice, evener_error *error);
/* The text that parses to `options`. The caller frees it. NULL when out of memory. */
char *evener_options_text(const evener_facts *options);

#endif
