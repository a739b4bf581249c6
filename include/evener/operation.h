/* What a GPU is asked to do: operations on views of buffers. All of it is plain data. For back ends. */
#ifndef EVENER_OPERATION_H
#define EVENER_OPERATION_H

#include <evener/lapack_call.h>

typedef enum {
    EVENER_PAGEABLE,
    EVENER_PINNED,
    EVENER_ON_DEVICE, /* in the workspace */
    EVENER_BORROWED   /* the program's own memory on the device; only for a back end that has `locate` */
} evener_place;

/* Memory for one matrix. The buffers of a graph do not overlap, and are numbered from 0. */
typedef struct {
    int number;
    evener_place place;
    char *host;     /* its address, unless it is in the workspace */
    int64_t offset; /* if it is: its bytes from the start of the workspace */
} evener_buffer;

/* A block of a buffer's matrix, transposed or not. */
typedef struct {
    evener_buffer buffer;
    evener_type type;
    evener_form trans;
    int64_t ld;
    evener_block stored; /* before any transposition */
    /* A copy reads just this triangle of pageable memory, and writes just this one of pageable or borrowed memory. Its
     * diagonal meets row 0 in that column. */
    bool triangular;
    evener_uplo uplo;
    int64_t diagonal;
} evener_view;

static inline evener_block evener_block_transposed_if(evener_form trans, evener_block block)
{
    return trans == EVENER_PLAIN ? block : (evener_block){block.columns, block.rows};
}

/* A view of a whole buffer. Here and below, rows and columns are those after any transposition. */
static inline evener_view evener_view_of(evener_buffer buffer, evener_type type, evener_form trans, int64_t ld,
                                         int64_t rows, int64_t columns)
{
    return (evener_view){buffer, type, trans, ld,
                         .stored = evener_block_transposed_if(trans, (evener_block){{0, rows}, {0, columns}})};
}

static inline int64_t evener_view_rows(const evener_view *view)
{
    return evener_block_transposed_if(view->trans, view->stored).rows.count;
}

static inline int64_t evener_view_columns(const evener_view *view)
{
    return evener_block_transposed_if(view->trans, view->stored).columns.count;
}

/* The ranges count from the view's corner. */
static inline evener_view evener_view_part(const evener_view *view, evener_range rows, evener_range columns)
{
    evener_view part = *view;

    part.stored = evener_block_transposed_if(view->trans, (evener_block){rows, columns});
    part.stored.rows.first += view->stored.rows.first;
    part.stored.columns.first += view->stored.columns.first;
    return part;
}

/* The bytes from one stored column to the next. */
static inline int64_t evener_view_pitch(const evener_view *view)
{
    return view->ld * evener_element_bytes(view->type);
}

/* The bytes of one stored column. */
static inline int64_t evener_view_length(const evener_view *view)
{
    return view->stored.rows.count * evener_element_bytes(view->type);
}

/* Where its corner lies: in bytes from the start of the workspace, or from the buffer's address. */
static inline int64_t evener_view_offset(const evener_view *view)
{
    return view->buffer.offset + view->stored.columns.first * evener_view_pitch(view) +
           view->stored.rows.first * evener_element_bytes(view->type);
}

static inline char *evener_view_address(const evener_view *view)
{
    return view->buffer.host + evener_view_offset(view);
}

/* The rows that a copy touches in the view's stored column j. Both count from its corner. */
static inline evener_range evener_view_touched(const evener_view *view, int64_t j)
{
    const int64_t rows = view->stored.rows.count, lower = view->uplo == EVENER_LOWER;
    const int64_t edge = view->stored.columns.first + j - view->diagonal - view->stored.rows.first + !lower;
    const int64_t cut = edge < 0 ? 0 : edge < rows ? edge : rows;

    return !view->triangular ? (evener_range){0, rows}
           : lower           ? (evener_range){cut, rows - cut}
                             : (evener_range){0, cut};
}

/* A stream runs its operations in order, and streams run side by side. Two compute, so that the start of one small
 * product fills the cores that the end of another leaves idle. The last two run on the host, and copy pageable memory
 * into and out of a ring that is pinned. */
typedef enum {
    EVENER_UPLOAD,
    EVENER_COMPUTE,
    EVENER_COMPUTE_TOO,
    EVENER_DOWNLOAD,
    EVENER_STAGE_IN,
    EVENER_STAGE_OUT,
    EVENER_STREAMS,
    EVENER_DEVICE_STREAMS = EVENER_STAGE_IN
} evener_stream;

typedef enum {
    EVENER_COPY, /* the first view to the second, as they are stored */
    /* On the host: the view's memory stays pinned until the end of the run. */
    EVENER_PIN,
    EVENER_PIN_READ_ONLY,
    EVENER_BLAS3, /* gemm, symm, trmm or trsm on the views A, B and C, as evener_operation_shape tells */
    /* Summarises the rows of the view A or the columns of the view B, whichever is not empty. */
    EVENER_INT8_SCAN,
    /* A gemm, done natively if the summaries rule int8 out. Its residues last until the next scan of them. */
    EVENER_INT8_GEMM,

    /* The rest are for LAPACK, and work in place on the first view. The second is a column of int32 of which the last
     * gets LAPACK's info, and the third is scratch. */
    EVENER_CHOLESKY,  /* potrf on the triangle `uplo` */
    EVENER_LU,        /* getrf on a panel that is not wide; the pivots come before info; a NaN must not vanish */
    EVENER_EIGEN,     /* syevd or heevd; the second view has the real type, and the eigenvalues before info */
    EVENER_SWAP_ROWS, /* laswp; the second view is only pivots */
    EVENER_IDENTITY   /* makes a square the identity */
} evener_opcode;

/* In int8 arithmetic, an entry becomes a byte in each of at most this many planes. A product is no deeper than this, so
 * that its sums stay far inside an int32. */
enum { EVENER_REAL_PLANES = 23, EVENER_COMPLEX_PLANES = 46, EVENER_DEEPEST_INT8 = 1 << 15 };
enum { EVENER_INT8_NORM_BYTES = 8, EVENER_INT8_PROFILE_BYTES = 64, EVENER_INT8_SCRATCH_BYTES = 128 };

static inline int64_t evener_planes(evener_type type)
{
    return evener_is_complex(type) ? EVENER_COMPLEX_PLANES : EVENER_REAL_PLANES;
}

/* Where int8 keeps what it knows of A's rows, or of B's columns. Places are bytes into the workspace. */
typedef struct {
    int64_t summary;  /* the number of the first one's; the rest follow */
    int64_t residues; /* where the first lies in the first plane */
    int64_t profile;  /* where the first one's lies; like the residues, profiles serve one panel at a time */
} evener_int8_operand;

typedef struct {
    evener_int8_operand operands[2];
    int64_t pitch, plane_step; /* bytes between the residues of two rows, a multiple of 16; and of two planes */
    int64_t multiple;          /* the planes have room for the rows and columns rounded up to this */
    int64_t norms;             /* one for each summary */
    int64_t scratch;           /* its fixed bytes, and two for each byte of the pitch */
    int64_t sums, side;        /* room for side x side int32 in every plane */
    double allowance;          /* what rounding to integers may cost an entry, in 2^-53 (|A||B|) */
    double credit;             /* and what it may cost besides, in 2^-53 |beta C| */
    double gain;               /* the speed of int8 on even data over that of native arithmetic; 0 if unknown */
    evener_tally *tally;
    bool triangular; /* only the operation's triangle of C counts, whose diagonal meets row 0 in this column: */
    int64_t diagonal;
    bool scans;  /* the product does its own scans, and waits for them */
    bool shared; /* rows and columns are vectors of one operand, and have one set of residues */
} evener_int8;

enum { EVENER_MOST_VIEWS = 3 };

typedef struct {
    evener_opcode opcode;
    evener_stream stream;
    evener_view views[EVENER_MOST_VIEWS];
    unsigned writes; /* a bit for each view */
    double alpha[2], beta[2];
    evener_level3 routine; /* these five as in evener_shape */
    bool hermitian;
    evener_side side;
    evener_uplo uplo;
    evener_diag diag;
    bool vectors; /* EVENER_EIGEN finds them */
    evener_int8 int8;

    /* A bit for each stream whose results the host reads in order to enqueue this. */
    unsigned inspects;
    /* The graph's: for each stream, 1 + the index of an operation in it that must have ended first; else 0. */
    uint32_t after[EVENER_STREAMS];
} evener_operation;

/* Of any operation on the views A, B and C. */
static inline evener_shape evener_operation_shape(const evener_operation *operation)
{
    const evener_view *a = &operation->views[0], *b = &operation->views[1], *c = &operation->views[2];

    return (evener_shape){.type = a->type,
                          .trans_a = a->trans,
                          .trans_b = b->trans,
                          .m = evener_view_rows(a),
                          .n = evener_view_columns(b),
                          .k = evener_view_columns(a),
                          .alpha = {operation->alpha[0], operation->alpha[1]},
                          .beta = {operation->beta[0], operation->beta[1]},
                          .lda = a->ld,
                          .ldb = b->ld,
                          .ldc = c->ld,
                          .routine = operation->routine,
                          .hermitian = operation->hermitian,
                          .side = operation->side,
                          .uplo = operation->uplo,
                          .diag = operation->diag};
}

#endif
