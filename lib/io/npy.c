/* The head of a .npy file: magic, version, length, and a Python dict of descr, fortran_order and shape. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "io/formats.h"

enum { LONGEST_HEAD = 65535, WRITTEN_HEAD = 128, BEFORE_DICT = 10 };

#define NATIVE (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

static bool take(char **at, const char *token)
{
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, token, strlen(token)) != 0)
        return false;
    *at += strlen(token);
    return true;
}

/* NULL if there is none. */
static const char *take_string(char **at)
{
    char *end = take(at, "'") || take(at, "\"") ? strchr(*at, (*at)[-1]) : NULL;
    const char *text = *at;

    if (!end)
        return NULL;
    *end = '\0';
    *at = end + 1;
    return text;
}

static evener_status take_element(char **at, evener_element *element, evener_error *error)
{

    const char *text = take_string(at);

    if (!text)
        return evener_fail(error, EVENER_BAD_INPUT, "the array holds records, not numbers");

    const char *code = text + (*text && strchr("<>|=", *text));
    if (evener_is_one_of(code, "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")) {
        *element = (evener_element){*code, (int)strtol(code + 1, NULL, 10), strchr("<>", *text) && *text != NATIVE};
        return EVENER_OK;
    }
    return evener_fail(error, EVENER_BAD_INPUT,
                       "the dtype is '%.20s'; save the array as float32, float64, complex64, complex128, an integer "
                       "type or bool",
                       text);
}

static evener_status take_shape(char **at, evener_matrix_file *matrix, evener_error *error)
{
    int64_t sides[2] = {1, 1};
    int count = 0;
    bool good = take(at, "(");

    for (bool more = true; good && !take(at, ")"); count++) {
        good = more && isdigit((unsigned char)**at);
        sides[count > 0] = strtoll(*at, at, 10);
        take(at, "L"); /* Python 2's long */
        more = take(at, ",");
    }
    if (!good)
        return evener_fail(error, EVENER_BAD_INPUT, "the header's shape is not a list of sizes");
    if (count < 1 || count > 2)
        return evener_fail(error, EVENER_BAD_INPUT, "the array has %d dimensions; it must have 1 or 2", count);
    matrix->dimensions = count;
    matrix->rows = sides[0];
    matrix->columns = sides[1];
    return EVENER_OK;
}

static evener_status parse_dict(char *at, evener_matrix_file *matrix, evener_error *error)
{
    evener_status status = EVENER_OK;
    bool good = take(&at, "{"), has_order = false;

    for (bool more = true; good && !status && !take(&at, "}"); more = take(&at, ",")) {
        const char *key = take_string(&at);
        if (!more || !key || !take(&at, ":"))
            key = "";
        if (strcmp(key, "descr") == 0)
            status = take_element(&at, &matrix->element, error);
        else if (strcmp(key, "shape") == 0)
            status = take_shape(&at, matrix, error);
        else
            good = has_order =
                strcmp(key, "fortran_order") == 0 && ((matrix->by_rows = take(&at, "False")) || take(&at, "True"));
    }
    if (!status && !(good && has_order && matrix->element.bytes && matrix->dimensions))
        return evener_fail(error, EVENER_BAD_INPUT, "the header is not a dict of descr, fortran_order and shape");
    return status;
}

static evener_status read_dict(FILE *stream, evener_matrix_file *matrix, evener_error *error)
{
    unsigned char version[8], count[4] = {0};
    char dict[LONGEST_HEAD + 1];
    const bool whole = fread(version, 8, 1, stream) == 1 && fread(count, version[6] == 1 ? 2 : 4, 1, stream) == 1;
    const size_t length = count[0] | (size_t)count[1] << 8 | (size_t)count[2] << 16 | (size_t)count[3] << 24;

    if (whole && (version[6] < 1 || version[6] > 3 || version[7] != 0))
        return evener_fail(error, EVENER_BAD_INPUT, "the .npy version is %d.%d; 1.0, 2.0 and 3.0 are known", version[6],
                           version[7]);
    if (length > LONGEST_HEAD)
        return evener_fail(error, EVENER_BAD_INPUT, "the header claims %zu bytes, which no matrix needs", length);
    if (!whole || fread(dict, 1, length, stream) != length)
        return evener_fail(error, EVENER_BAD_INPUT, "the file ends inside its header");
    dict[length] = '\0';
    return parse_dict(dict, matrix, error);
}

evener_status evener_npy_read_head(FILE *stream, int64_t bytes, evener_matrix_file *matrix, evener_error *error)
{
    evener_status status = read_dict(stream, matrix, error);

    if (status)
        return evener_fail(error, status, "%s: %s", matrix->path, error->message);
    if ((status = evener_matrix_check_size(matrix, error)))
        return status;

    const int64_t needed = matrix->rows * matrix->columns * matrix->element.bytes, held = bytes - ftello(stream);
    if (held != needed)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s: the file is too %s: %" PRId64 " x %" PRId64 " elements take %" PRId64
                           " bytes, and it has %" PRId64,
                           matrix->path, held < needed ? "short" : "long", matrix->rows, matrix->columns, needed, held);
    return EVENER_OK;
}

void evener_npy_write_head(FILE *stream, const evener_matrix_file *matrix)
{
    evener_label shape = {""};

    if (matrix->dimensions == 2)
        shape = evener_format("%" PRId64 ", %" PRId64, matrix->rows, matrix->columns);
    if (matrix->dimensions == 1)
        shape = evener_format("%" PRId64 ",", matrix->rows * matrix->columns);
    const evener_label dict = evener_format("{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s), }", NATIVE,
                                            matrix->element.kind, matrix->element.bytes, shape.text);
    fprintf(stream, "%s%c%c%c%c%-*s\n", EVENER_NPY_MAGIC, 1, 0, WRITTEN_HEAD - BEFORE_DICT, 0,
            WRITTEN_HEAD - BEFORE_DICT - 1, dict.text);
}
