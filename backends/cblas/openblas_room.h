/* OpenBLAS maps a large buffer for each of its threads and callers. If a limit on the address space denies it one, it
 * tries again for ever, so we look for the room first. */
#ifndef EVENER_BACKENDS_OPENBLAS_ROOM_H
#define EVENER_BACKENDS_OPENBLAS_ROOM_H

#include <evener/backend.h>

bool openblas_room_is_limited(void);
/* For the library in this file, its threads and one caller. With 0 threads, for as many as it would choose. */
evener_status openblas_room_to_load(const char *file, int threads, evener_error *error);
/* For this many more callers at once. */
evener_status openblas_room_to_call(int callers, evener_error *error);

#endif
