#ifndef EVENER_CUDA_CHILDREN_H
#define EVENER_CUDA_CHILDREN_H

/* Keeps the exit() of a forked child from harming this process's use of the libraries that are loaded by now. The first
 * call, made once the driver is loaded, comes before all others. */
void cuda_guard_against_children(void);

#endif
