/* After a cut link the ranks end themselves, but an mpirun of Open MPI on a host with none of them waits for its daemon
 * until TCP gives up. Keepalives do not shorten that once mpirun has sent the order to end: TCP then repeats the order.
 */
#ifndef EVENER_TOOLS_WATCHDOG_H
#define EVENER_TOOLS_WATCHDOG_H

/* For a process that is about to become mpirun: leaves a child that ends it when a peer has not answered it for this
 * many seconds, and that otherwise ends with it. Does nothing for 0. */
void watchdog_start(long seconds);

#endif
