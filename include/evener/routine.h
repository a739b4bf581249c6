/* The contract of a routine library: a kernel for the builder to measure.
 *
 * The library exports `const evener_routine evener_routine_table`. Loading it must open no device, since the
 * partitioner loads it too. Only abi, name, prepare and execute are required. */
#ifndef EVENER_ROUTINE_H
#define EVENER_ROUTINE_H

#include <stdbool.h>

#include <evener/model.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EVENER_ROUTINE_ABI 2

typedef struct {
    void *data;
    int64_t steps; /* how many times one execute does the d units of work; 1 unless prepare changes it */
} evener_work;

typedef struct {
    unsigned abi;
    const char *name;
    /* The suboptions that it takes besides g and threads, ending in NULL. */
    const char *const *options;

    /* Called once the process is bound; `options` always holds threads. What it sets in `facts` goes into the model,
     * and ranks with equal facts and suboptions pool their samples. These facts have a meaning:
     *   device      the hardware's name; by default the processor's
     *   device-id   tells ranks that share one device; not stored, and no obstacle to pooling
     *   unit-flops  operations in one unit of work
     *   unit-bytes  host memory that one unit takes in the real job
     *   limit       the most units that the device can hold
     *   k           the side of a unit, if units are square blocks of a matrix */
    evener_status (*open)(const evener_facts *options, void **device, evener_facts *facts, evener_error *error);
    /* Measures what predict needs, as numbers named "rate.*", while the node's other ranks do the same. `sharers`
     * counts the ranks on this device, this one included. */
    evener_status (*calibrate)(void *device, int sharers, evener_facts *rates, evener_error *error);
    void (*close)(void *device);

    /* The host memory in bytes that prepare would take; by default d times unit-bytes. */
    int64_t (*memory)(void *device, int64_t d);
    /* Makes d units of work; not timed. EVENER_NO_ROOM means that the size is left out. */
    evener_status (*prepare)(void *device, int64_t d, evener_work *work, evener_error *error);
    /* Timed, and repeated on the same data. */
    evener_status (*execute)(void *data, evener_error *error);
    void (*release)(void *data);

    /* The seconds that a model's device needs for a width x height part of a side x side problem, all in elements.
     * Opens no device. Without it, the time of a part is the curve's. */
    evener_status (*predict)(const evener_model *model, const evener_curve *curve, int64_t side, int64_t width,
                             int64_t height, double *seconds, evener_error *error);
    /* The program that runs the balanced job on a rank with these suboptions: its words in order, as the values of
     * `words` under any distinct keys. The partitioner writes them to appfile_NAME. */
    evener_status (*command)(const evener_facts *options, evener_facts *words, evener_error *error);

    /* Since ABI 2. The routine is a matrix product that runs across nodes as SUMMA, in steps along k. It takes the
     * suboptions k and type, and sets them as facts. Its predict takes a step's depth along k in place of `side`. */
    bool is_gemm;
} evener_routine;

extern const evener_routine evener_routine_table;

#ifdef __cplusplus
}
#endif

#endif
