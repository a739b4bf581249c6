/* Failures on purpose, put between the library and what it calls. The library knows nothing of them. */
#ifndef EVENER_TESTS_FAULTS_H
#define EVENER_TESTS_FAULTS_H

#include <evener/backend.h>

/* HOST_FAULT is malloc and its kin, mmap and pthread_create, when Evener's own code calls them. On a
 * card, COPY_FAULT includes the events that order copies and products. */
typedef enum { NO_FAULT, HOST_FAULT, OPEN_FAULT, RESERVE_FAULT, PIN_FAULT, COPY_FAULT, FAULTS } fault;

/* The chance of this kind after `spared` others fails; if the fault is lasting, so do all later ones. */
void faults_arm(fault kind, long spared, bool lasting);
/* How many calls have failed since faults_arm. */
long faults_disarm(void);
/* One chance: whether it fails. */
bool faults_strike(fault kind);
/* Finds Evener's code among what is loaded by now. */
void faults_aim(void);

/* What the library has asked of the GPUs' back end. */
typedef struct {
    int open, pinned;
    int64_t reserved; /* bytes of workspace, on all devices */
    long runs;
    /* Since the last call of gpus_usage: the devices that have run something, the workspace that they had for it, and
     * whether any was an int8 product. */
    int used;
    int64_t workspace;
    bool int8;
} usage;

/* Loads the back end and wraps its table's entries. Returns the table as it was. */
const evener_backend *gpus_wrap(const char *backend);
usage gpus_usage(void);
/* CUDA's own, once its back end is wrapped. */
int cudaMalloc(void **memory, size_t bytes);
int cudaFree(void *memory);
/* Imitates another program that holds so much of a simulated GPU. */
void gpus_withhold(int64_t bytes);

#endif
