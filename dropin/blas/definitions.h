/* Reaching the names that the drop-in does not export. */
#ifndef EVENER_DROPIN_DEFINITIONS_H
#define EVENER_DROPIN_DEFINITIONS_H

#include <stddef.h>

/* For the objects from this place on, as in objects_arrived. */
void definitions_take_over(size_t first);

#endif
