/* Whether cached models are still right. Each multiply is compared with its prediction. Models that it puts in doubt,
 * or that no multiply has confirmed for long, are due for a check against a brief measurement. */
#ifndef EVENER_TOOLS_REVIEW_H
#define EVENER_TOOLS_REVIEW_H

#include <jansson.h>

#include "model/run.h"

typedef enum { REVIEW_MEASURED, REVIEW_CHECKED, REVIEW_CONFIRMED, REVIEW_DOUBTED } review_event;

/* `folder` is a builder run in the cache. */
void review_record(const char *folder, review_event event);
bool review_is_due(const char *folder);

/* `origins` has each rank's folder, or "" if it has none. `report` is mxm_col's; NULL if the job failed. */
void review_multiply(const evener_words *origins, const json_t *report);

/* Fails if a model cannot be read. */
evener_status review_files(const evener_run *cached, evener_error *error);
/* Fails with the first way in which the cached run differs from a fresh one. */
evener_status review_compare(const evener_run *cached, const evener_run *fresh, evener_error *error);

#endif
