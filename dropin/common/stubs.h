/* A stub for each reference. It puts its reference in own_arrival and jumps to the target there. It leaves the
 * arguments and the stack alone, so it serves a routine of any signature. */
#ifndef EVENER_DROPIN_STUBS_H
#define EVENER_DROPIN_STUBS_H

#include "own.h"

#define MOST_REFERENCES 4096

extern own_reference stub_references[MOST_REFERENCES] __attribute__((visibility("hidden")));

/* 0 on a processor for which there are none. */
uintptr_t stub_of(const own_reference *reference);

#endif
