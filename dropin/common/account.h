/* The drop-ins' side of the account that `evener exec` gives. Any thread may call; with no account, nothing happens. */
#ifndef EVENER_DROPIN_ACCOUNT_H
#define EVENER_DROPIN_ACCOUNT_H

#include "counters.h"

/* NULL if nobody asked for one. */
extern counters *account __attribute__((visibility("hidden")));

/* Counts a call that is too small to offer, and returns for how many its time may stand, if not all are to be timed. */
int account_small(int row);
void account_small_time(int row, double seconds);

/* A larger call took so long. `reason` says why no GPU did it; if it is NULL one did, and saved so much. */
void account_large(int row, double seconds, const char *reason, double saved);

/* The process is about to end: waits for the reporter. Safe in a signal handler, and after vfork. */
void account_end(void);

#endif
