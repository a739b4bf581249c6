/* What the files of this folder share. */
#ifndef EVENER_IO_FORMATS_H
#define EVENER_IO_FORMATS_H

#include "io/matrix.h"

#define EVENER_NPY_MAGIC "\x93NUMPY"

/* Each reads the head from the start of a file of `bytes`, and leaves the stream after it. */
evener_status evener_npy_read_head(FILE *stream, int64_t bytes, evener_matrix_file *matrix, evener_error *error);
evener_status evener_market_read_head(FILE *stream, int64_t bytes, evener_matrix_file *matrix, evener_error *error);

void evener_npy_write_head(FILE *stream, const evener_matrix_file *matrix);
void evener_market_write_head(FILE *stream, const evener_matrix_file *matrix);

/* Reads the lines after the head, and adds those in `block` to `values`, which holds it by columns. */
evener_status evener_market_read_entries(FILE *stream, const evener_matrix_file *matrix, evener_block block,
                                         double values[], evener_error *error);

/* Lines are written at one width, so that any block has a known place. */
int64_t evener_market_line_bytes(evener_type type);
void evener_market_print(evener_type type, const void *elements, int64_t count, char *lines);

/* Refuses more than EVENER_MOST_ELEMENTS. */
evener_status evener_matrix_check_size(const evener_matrix_file *matrix, evener_error *error);
/* Refuses more bytes than are free on the file's disk. */
evener_status evener_check_disk(int descriptor, const char *name, int64_t bytes, evener_error *error);

#endif
