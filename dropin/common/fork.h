/* Telling a program's forked children why they cannot use CUDA. */
#ifndef EVENER_DROPIN_FORK_H
#define EVENER_DROPIN_FORK_H

/* There is no telling which child will want CUDA, so the next one prints this, once for all. NULL is fine. */
void fork_announce(const char *notice);

#endif
