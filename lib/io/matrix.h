/* Matrices in files, read and written a block at a time. */
#ifndef EVENER_IO_MATRIX_H
#define EVENER_IO_MATRIX_H

#include "blas3/product.h"

/* The most elements of a matrix, so that its bytes can be counted in any format. */
#define EVENER_MOST_ELEMENTS INT64_C(1000000000000000)

typedef struct {
    char kind; /* as NumPy has it: b, i, u, f or c */
    int bytes;
    bool swapped; /* not in this machine's byte order */
} evener_element;

typedef enum { EVENER_GENERAL, EVENER_SYMMETRIC, EVENER_SKEW, EVENER_HERMITIAN } evener_symmetry;

/* What the head of a Matrix Market file says of the lines after it. */
typedef struct {
    bool coordinate, integer; /* a pattern's values are integers too */
    int numbers;              /* in a value: 0 for a pattern, 2 if complex */
    evener_symmetry symmetry;
    int64_t entries, head_lines;
} evener_market;

typedef struct {
    const char *path;
    int descriptor;
    int64_t rows, columns;
    int dimensions; /* a vector has 1, and is a column */
    evener_element element;
    bool by_rows, text;
    evener_block stored; /* what the descriptor holds */
    int64_t start;       /* the bytes before the first element */
    evener_market market;
} evener_matrix_file;

/* Reads the head of a .npy or Matrix Market file, and refuses a file too short for it. Allocates nothing. The matrix
 * refers to `path`. Close it even after a failure. */
evener_status evener_matrix_open(const char *path, evener_matrix_file *matrix, evener_error *error);
void evener_matrix_close(evener_matrix_file *matrix);

/* Call it before reading, with a block that covers all that will be read. Of a text, it keeps that block in a file
 * without a name in $TMPDIR. A second call does nothing. */
evener_status evener_matrix_prepare(evener_matrix_file *matrix, evener_block block, evener_error *error);

/* In memory a block has no padding and the file's order. A complex file needs a complex type. */
evener_status evener_matrix_read(const evener_matrix_file *matrix, evener_block block, evener_type type, void *data,
                                 int threads, evener_error *error);
/* The data has the matrix's own type. */
evener_status evener_matrix_write(const evener_matrix_file *matrix, evener_block block, const void *data, int threads,
                                  evener_error *error);

/* The same file, with the same descriptor, seen as the transpose. */
evener_matrix_file evener_matrix_transposed(evener_matrix_file matrix);

/* Describes C = A B as NumPy's matmul would, without a file. A vector on the left is turned into a row. `type` is NULL
 * to promote the factors' types. */
evener_status evener_matrix_product(evener_matrix_file *a, const evener_matrix_file *b, const evener_type *type,
                                    evener_matrix_file *c, evener_error *error);

static inline bool evener_matrix_is_integer(const evener_matrix_file *matrix)
{
    return matrix->market.integer || (matrix->element.kind != 'f' && matrix->element.kind != 'c');
}

/* Whether single precision holds any value that the file can. */
bool evener_matrix_fits_single(const evener_matrix_file *matrix);

/* For elements of kind f or c. */
static inline evener_type evener_matrix_type(const evener_matrix_file *matrix)
{
    const int bytes = matrix->element.bytes;

    return matrix->element.kind == 'c' ? (bytes == 8 ? EVENER_C : EVENER_Z) : (bytes == 4 ? EVENER_S : EVENER_D);
}

static inline evener_block evener_matrix_whole(const evener_matrix_file *matrix)
{
    return (evener_block){{0, matrix->rows}, {0, matrix->columns}};
}

static inline evener_block evener_block_transposed(evener_block block)
{
    return (evener_block){block.columns, block.rows};
}

#endif
