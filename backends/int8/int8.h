/* The int8 operations, on any device that has four kernels. */
#ifndef EVENER_INT8_INT8_H
#define EVENER_INT8_INT8_H

#include <evener/backend.h>

#include "entry.h"

/* They may only join a queue. Their failures are the context's to keep. */
typedef struct {
    /* Sets the vectors' inverses and summaries. */
    void (*scan)(void *context, const int8_vectors *vectors, int8_summary summaries[]);
    /* Fills each vector up to the pitch with zeros. */
    void (*convert)(void *context, const int8_vectors *vectors, const int8_encoding *code, const int8_planes *planes);
    /* For each plane, the rows x columns sums of a vector of `a` times a vector of `b`. */
    void (*multiply)(void *context, const int8_planes *a, const int8_planes *b, int64_t rows, int64_t columns,
                     int planes, int32_t sums[]);
    void (*combine)(void *context, const int8_block *block, const int8_decoding *code);
} int8_kernels;

/* Plain C, for memory that the host can reach. It has no context. */
extern const int8_kernels int8_reference;

typedef struct {
    const int8_kernels *kernels;
    void *context;
    char *workspace;
    int8_summary *summaries; /* in memory that both the device and the host reach */
} int8_device;

/* For evener_backend.suits_int8. */
bool int8_preview(const evener_product *product, int64_t depth);

/* The summaries that these operations use. */
int64_t int8_summaries_needed(const evener_operation operations[], size_t count);

/* Does a scan, or a product whose scans have ended. False if the product is left to native arithmetic. */
bool int8_perform(const int8_device *device, const evener_operation *operation);

#endif
