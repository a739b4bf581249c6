/* Opening the engine inside another's program. */
#ifndef EVENER_DROPIN_ENGINE_H
#define EVENER_DROPIN_ENGINE_H

#include "engine/engine.h"

/* Returns NULL once the engine is open and can be used, else why not. The first call starts to open it, for products of
 * this type and with `threads` to copy; only a caller that is `patient` waits for that. */
const char *engine_prepare(evener_type type, int threads, bool patient);

/* These need an open engine. The first is evener_engine_offload. */
evener_status engine_offload(const evener_product *product, int threads, bool *done, evener_error *error);
bool engine_has_gpus(void);
evener_tally engine_tally(void);

#endif
