/* The contract of a back end: a module that multiplies on one kind of device.
 *
 * The module exports `const evener_backend evener_backend_table`. Matrices are stored by columns, as in BLAS. */
#ifndef EVENER_BACKEND_H
#define EVENER_BACKEND_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <evener/gemm.h>

#define EVENER_BACKEND_ABI 2

static inline bool evener_is_complex(evener_type type)
{
    return type == EVENER_C || type == EVENER_Z;
}

static inline bool evener_is_single(evener_type type)
{
    return type == EVENER_S || type == EVENER_C;
}

static inline char evener_type_letter(evener_type type)
{
    return "sdcz"[type];
}

static inline int64_t evener_element_bytes(evener_type type)
{
    return (int64_t)(evener_is_single(type) ? 4 : 8) * (evener_is_complex(type) ? 2 : 1);
}

/* C = alpha form_a(A) form_b(B) + beta C, without the matrices. C is m x n. Scalars are real part, imaginary part. */
typedef struct {
    evener_type type;
    evener_form trans_a, trans_b;
    int64_t m, n, k;
    double alpha[2], beta[2];
    int64_t lda, ldb, ldc;
} evener_shape;

/* A scalar as BLAS reads it, for any of the four types. */
typedef union {
    float single[2];
    double full[2];
} evener_scalar;

static inline evener_scalar evener_scalar_of(evener_type type, const double value[2])
{
    return evener_is_single(type) ? (evener_scalar){.single = {(float)value[0], (float)value[1]}}
                                  : (evener_scalar){.full = {value[0], value[1]}};
}

/* A product in host memory. */
typedef struct {
    evener_shape shape;
    const void *a, *b;
    void *c;
} evener_product;

/* Rows and columns of C, and the terms of their sums. */
typedef struct {
    evener_range rows, columns, k;
} evener_box;

/* Elements from a matrix's start to (row, column) of form(matrix). */
static inline int64_t evener_element_at(evener_form form, int64_t ld, int64_t row, int64_t column)
{
    return form == EVENER_PLAIN ? column * ld + row : row * ld + column;
}

/* A part whose terms do not start at 0 adds to C, so it must follow the parts with the earlier terms. */
static inline evener_shape evener_shape_part(const evener_shape *whole, evener_box box)
{
    evener_shape part = *whole;

    part.m = box.rows.count;
    part.n = box.columns.count;
    part.k = box.k.count;
    if (box.k.first > 0) {
        part.beta[0] = 1;
        part.beta[1] = 0;
    }
    return part;
}

static inline evener_product evener_product_part(const evener_product *whole, evener_box box)
{
    const evener_shape *s = &whole->shape;
    const int64_t size = evener_element_bytes(s->type);

    return (evener_product){
        evener_shape_part(s, box),
        (const char *)whole->a + size * evener_element_at(s->trans_a, s->lda, box.rows.first, box.k.first),
        (const char *)whole->b + size * evener_element_at(s->trans_b, s->ldb, box.k.first, box.columns.first),
        (char *)whole->c + size * evener_element_at(EVENER_PLAIN, s->ldc, box.rows.first, box.columns.first)};
}

/* A lane runs its operations in order, and lanes run side by side. Two lanes multiply, so that the start of one small
 * product fills the cores that the end of another leaves idle. The last two run on the host, and move memory that is
 * not pinned into and out of a ring that is. */
typedef enum {
    EVENER_UPLOAD,
    EVENER_MULTIPLY,
    EVENER_MULTIPLY_TOO,
    EVENER_DOWNLOAD,
    EVENER_GATHER,
    EVENER_SCATTER,
    EVENER_LANES
} evener_lane;

static inline bool evener_multiplies(int lane)
{
    return lane == EVENER_MULTIPLY || lane == EVENER_MULTIPLY_TOO;
}

static inline bool evener_on_host(int lane)
{
    return lane == EVENER_GATHER || lane == EVENER_SCATTER;
}

/* Columns between host memory and the workspace; the lane gives the direction. All but `columns` are in bytes. */
typedef struct {
    char *host;
    int64_t offset, host_pitch, device_pitch, length, columns;
} evener_copy;

/* Columns within host memory. The back end calls perform, on the thread that called run. */
typedef struct evener_move {
    void (*perform)(const struct evener_move *move);
    /* For a back end that has other work meanwhile: starts a thread on the cores that move. False if it cannot. */
    bool (*spawn)(void *mover, pthread_t *thread, void *(*run)(void *), void *context);
    void *mover;
    char *to;
    const char *from;
    int64_t to_pitch, from_pitch, length, columns;
    bool leaves_ring;
} evener_move;

/* In int8 arithmetic, an entry becomes a byte in each of at most this many planes. A task is no deeper than this, so
 * that its sums stay far inside an int32. */
enum { EVENER_REAL_PLANES = 16, EVENER_COMPLEX_PLANES = 34, EVENER_DEEPEST_INT8 = 1 << 15 };

static inline int64_t evener_planes(evener_type type)
{
    return evener_is_complex(type) ? EVENER_COMPLEX_PLANES : EVENER_REAL_PLANES;
}

/* A task's rows of form(A) or columns of form(B), without the shape's padding. */
typedef struct {
    int64_t count;
    int64_t note;     /* the number under which the first is surveyed; the rest follow */
    int64_t residues; /* where the first lies in the first plane */
} evener_lines;

typedef struct {
    evener_lines lines[2];
    int64_t pitch, plane_step; /* bytes between the residues of two lines, a multiple of 16; and of two planes */
    int64_t inverses;          /* a double for each note */
    int64_t sums, side;        /* room for side x side int32 in every plane */
    double allowance;          /* what rounding to integers may cost an entry, in 2^-53 (|A||B|) */
    evener_tally *tally;
} evener_int8;

/* A survey has lines of one operand, and runs in EVENER_MULTIPLY_TOO. An int8 product runs in EVENER_MULTIPLY, natively
 * if the surveys of its lines rule int8 out. Its residues last until those lines are surveyed again. */
typedef enum { EVENER_NATIVE_PRODUCT, EVENER_SURVEY, EVENER_INT8_PRODUCT } evener_gpu_task_kind;

/* Work on the device. Places are bytes into the workspace. */
typedef struct {
    evener_shape shape;
    int64_t a, b, c;
    evener_gpu_task_kind kind;
    evener_int8 int8;
} evener_gpu_task;

typedef struct {
    evener_lane lane;
    /* For each lane, 1 + the index of an earlier operation in it that must have ended first; 0 for none. */
    size_t after[EVENER_LANES];
    union {
        evener_copy copy;
        evener_move move;
        evener_gpu_task product;
    };
} evener_operation;

/* A back end's way through a list: next[lane] is the first operation of that lane which it has not taken, or `count`.
 */
typedef struct {
    const evener_operation *operations;
    size_t count, next[EVENER_LANES];
} evener_cursor;

static inline void evener_cursor_seek(evener_cursor *cursor, int lane, size_t from)
{
    while (from < cursor->count && (int)cursor->operations[from].lane != lane)
        from++;
    cursor->next[lane] = from;
}

static inline evener_cursor evener_cursor_start(const evener_operation operations[], size_t count)
{
    evener_cursor cursor = {.operations = operations, .count = count};

    for (int lane = 0; lane < EVENER_LANES; lane++)
        evener_cursor_seek(&cursor, lane, 0);
    return cursor;
}

/* Whether the lane has a next operation, and all that it waits for have been taken. */
static inline bool evener_cursor_ready(const evener_cursor *cursor, int lane)
{
    bool ready = cursor->next[lane] < cursor->count;

    for (int other = 0; ready && other < EVENER_LANES; other++)
        ready = cursor->operations[cursor->next[lane]].after[other] <= cursor->next[other];
    return ready;
}

/* Seconds since the start of a run. */
typedef struct {
    double start, end;
} evener_span;

typedef struct {
    char name[128];      /* a GPU's; empty for the CPU */
    char id[64];         /* a GPU's, the same in every process */
    char bus[32];        /* a GPU's PCI address, if it has one */
    char library[128];   /* name and version */
    char kernel[64];     /* the code that the library chose for this hardware */
    char file[512];      /* the file that supplies gemm */
    int threads;         /* those that really multiply on the CPU */
    int64_t longest;     /* the largest size or leading dimension that multiply takes; 0 for INT_MAX */
    int64_t memory;      /* a GPU's free bytes */
    int64_t grain;       /* elements; a GPU is fastest when sizes and leading dimensions are multiples of it */
    const char *no_int8; /* why a GPU takes only native tasks; NULL if it takes all */
} evener_device_info;

/* A back end has either `multiply` (the CPU) or all from `count` on (a device with memory of its own). Sizes and
 * leading dimensions are positive and fit in an int. One thread at a time uses a device. */
typedef struct {
    unsigned abi;

    /* Sets its library's thread count, and may set the process's environment; with 0 threads it changes neither. */
    evener_status (*open)(int gpu, int threads, void **device, evener_device_info *info, evener_error *error);
    void (*close)(void *device);

    evener_status (*multiply)(void *device, const evener_product *product, evener_error *error);
    /* Sets its library's thread count for the whole process, unless given 0. Returns what it was. May be NULL. */
    int (*set_threads)(void *device, int threads);

    /* The devices that are visible. If there may be some that cannot be listed, it says why. */
    int (*count)(evener_error *why);
    /* The bytes that a workspace could have now, if the present one were given up. */
    evener_status (*available)(void *device, int64_t *bytes, evener_error *error);
    /* Replaces the workspace, with none for 0 bytes; its contents last until the next call. After a failure there is
     * none. */
    evener_status (*reserve)(void *device, int64_t bytes, evener_error *error);
    /* False for memory that lies on a GPU. Any thread may ask, once a device has been opened. */
    bool (*host_can_reach)(const void *memory);
    /* Makes copies from and to this memory faster, if it can. Copies are right without it, but none may lie
     * partly inside it. */
    bool (*pin)(void *device, void *memory, int64_t bytes);
    void (*unpin)(void *device, void *memory);
    /* Takes the cursor's operations, and returns when all have ended. `spans` is NULL or has room for one each; those
     * of moves may be left as they are. After a failure nothing is still running, and the cursor tells which operations
     * were begun. A move is begun only once the device has confirmed all that it waits for. The status is
     * EVENER_NO_DEVICE if the device should not be used again. */
    evener_status (*run)(void *device, evener_cursor *cursor, evener_span spans[], evener_error *error);
    /* Whether most of a product in host memory looks fit for int8, from so many terms of a few of its lines. */
    bool (*suits_int8)(const evener_product *product, int64_t terms);
} evener_backend;

extern const evener_backend evener_backend_table;

#endif
