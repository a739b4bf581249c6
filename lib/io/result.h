/* The file of a product, which appears whole or not at all. */
#ifndef EVENER_IO_RESULT_H
#define EVENER_IO_RESULT_H

#include "base/file.h"
#include "io/matrix.h"

typedef struct {
    evener_output output;
    bool nameless; /* so that nothing is left even of a process that is killed outright */
} evener_result;

/* Makes a draft for `c`, which evener_matrix_product described, in the format that the path's ending names, and lets
 * `c` write to it. If `shared`, other processes can open it as result->output.draft. After a success, commit the result
 * or discard its output, and do not close `c`. */
evener_status evener_result_open(evener_result *result, const char *path, bool shared, evener_matrix_file *c,
                                 evener_error *error);
evener_status evener_result_commit(evener_result *result, evener_status status, evener_error *error);

#endif
