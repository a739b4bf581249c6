#ifndef EVENER_CUDA_CHILDREN_H
#define EVENER_CUDA_CHILDREN_H

/* Keeps the exit() of a forked child from harming this process's use of the libraries that are loaded by now. */
void cuda_guard_against_children(void);

#endif
