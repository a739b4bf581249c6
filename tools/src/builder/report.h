/* What the builder says and writes. */
#ifndef EVENER_BUILDER_REPORT_H
#define EVENER_BUILDER_REPORT_H

#include "builder/team.h"

/* On rank 0: the classes, with a warning for each that is crowded. */
void report_classes(const builder_inventory *inventory);
/* The slowest and the fastest, if the network was timed. */
void report_links(const evener_run *run);
/* On a leader: one line of progress. `refusal` is the routine's reason, if it refused the size. */
void report_trial(int class_id, double elapsed, const evener_trial *trial, const evener_error *refusal);
/* On rank 0: writes the models, completes the run and prints the result. */
evener_status report_finish(builder_inventory *inventory, const evener_series all_series[], bool json,
                            evener_error *error);

#endif
