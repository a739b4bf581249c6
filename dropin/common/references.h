/* Binding the objects that are loaded to our entries. The dynamic linker lets one thread at a time come here. */
#ifndef EVENER_DROPIN_REFERENCES_H
#define EVENER_DROPIN_REFERENCES_H

#include "object.h"
#include "own.h"

/* The reference, and so the stub, for this place in an object. One that is loaded again gets those that it had. NULL if
 * there are no more. */
own_reference *reference_at(const object *in, uintptr_t offset);

/* Each drop-in defines this. The objects from this place on are new, or seen again, and all of them are relocated. */
void objects_arrived(size_t first);

#endif
