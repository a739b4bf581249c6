/* The int8 operations, on any device that has their kernels. */
#ifndef EVENER_INT8_INT8_H
#define EVENER_INT8_INT8_H

#include <evener/backend.h>

#include "profile.h"
#include "scan.h"

/* All but `wait` may only join a queue. Their failures are the context's to keep. */
typedef struct {
    /* Sets the vectors' norms and summaries. */
    void (*scan)(void *context, const int8_vectors *vectors, int8_summary summaries[]);
    /* Fills each vector up to the pitch with zeros. */
    void (*convert)(void *context, const int8_vectors *vectors, const int8_encoding *code, const int8_planes *planes);
    /* In one plane, the rows x columns sums of a vector of `a` times a vector of `b`. */
    void (*multiply)(void *context, const int8_planes *a, const int8_planes *b, int64_t rows, int64_t columns,
                     int32_t sums[]);
    /* Optional: that in all planes, with each sum reduced to a byte. False if it leaves these to `multiply`. */
    bool (*multiply_and_reduce)(void *context, const int8_products *products, const int8_decoding *code);
    void (*combine)(void *context, const int8_block *block, const int8_decoding *code);

    /* Only surveys need the rest. */

    /* Sets the vectors' profiles, and the `rest` of their summaries. */
    void (*profile)(void *context, const int8_vectors *vectors, int8_summary summaries[]);
    /* int8_weigh_term for each term. */
    void (*weigh)(void *context, const int8_vectors *vectors, float weights[]);
    /* Sets the needs, and adds to their counts. */
    void (*survey)(void *context, const int8_survey *survey);
    /* Computes natively the entries that `combine` has listed. */
    void (*repair)(void *context, const int8_block *block);
    /* Words between the workspace and the notes; zeros if `from` is NULL. */
    void (*copy)(void *context, uint32_t to[], const uint32_t from[], int64_t count);
    /* Returns when the queue is empty. */
    void (*wait)(void *context);
} int8_kernels;

/* Plain C, for memory that the host can reach. It ignores its context. */
extern const int8_kernels int8_reference;

enum { INT8_MOST_BLOCKS = 1024 }; /* of a product that is surveyed */

/* The scaling along k that the device holds. It serves all products of one panel. */
typedef struct {
    uint32_t number; /* from 1 on */
    bool scales;     /* false if all shifts are 0 */
    int measures;    /* those that its surveys take */
    bool failed;     /* it left most of the work to native arithmetic */
    int64_t vectors; /* from which it was chosen */
} int8_balance;

/* Memory that both the device and the host reach. It starts zeroed. */
typedef struct {
    int8_balance balance;
    float weights[2][EVENER_DEEPEST_INT8];
    union {
        int16_t each[EVENER_DEEPEST_INT8];
        uint32_t words[EVENER_DEEPEST_INT8 / 2];
    } shifts;
    int16_t former_shifts[EVENER_DEEPEST_INT8];
    uint32_t counts[INT8_MOST_BLOCKS][INT8_NEEDS];
    int8_summary summaries[];
} int8_notes;

typedef struct {
    const int8_kernels *kernels;
    void (*multiply_natively)(void *context, const evener_operation *gemm);
    void *context;
    char *workspace;
    int8_notes *notes;
} int8_device;

/* For evener_backend.suits_int8. */
bool int8_preview(const evener_product *product, int64_t depth);

/* The bytes of notes that these operations use. */
int64_t int8_notes_needed(const evener_operation operations[], size_t count);

/* Does a scan, or a product whose scans have ended. False if the operation is left to native arithmetic. A product
 * that needs a survey waits for the device. */
bool int8_perform(const int8_device *device, const evener_operation *operation);

#endif
