#include "io/matrix.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "io/formats.h"

evener_status evener_matrix_check_size(const evener_matrix_file *m, evener_error *error)
{
    if (evener_max(m->rows, 1) > EVENER_MOST_ELEMENTS / evener_max(m->columns, 1))
        return evener_fail(error, EVENER_BAD_INPUT, "%s: %" PRId64 " x %" PRId64 " is more than 10^15 elements",
                           m->path, m->rows, m->columns);
    return EVENER_OK;
}

evener_status evener_check_disk(int descriptor, const char *name, int64_t bytes, evener_error *error)
{
    struct statvfs disk;

    if (fstatvfs(descriptor, &disk) != 0)
        return evener_file_error(error, name);

    const double room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (disk.f_blocks > 0 && (double)bytes > room)
        return evener_fail(error, EVENER_NO_ROOM, "%s: %s are needed, and the disk has %s free", name,
                           evener_bytes_label((double)bytes).text, evener_bytes_label(room).text);
    return EVENER_OK;
}

static FILE *stream_at(int descriptor, int64_t place)
{
    const int copy = lseek(descriptor, place, SEEK_SET) < 0 ? -1 : dup(descriptor);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "r");

    if (!stream && copy >= 0)
        close(copy);
    return stream;
}

static evener_status read_head(FILE *stream, int64_t bytes, evener_matrix_file *matrix, evener_error *error)
{
    static const struct {
        const char *magic, *fault;
    } others[] = {{"PK\3\4", "is an archive, such as .npz; unzip it and name one of its files"},
                  {"\x1f\x8b", "is compressed; gunzip it"},
                  {"\xff\xfe", "is UTF-16 text; save it as UTF-8"},
                  {"\xfe\xff", "is UTF-16 text; save it as UTF-8"}};
    char first[sizeof EVENER_NPY_MAGIC] = "";

    if (pread(matrix->descriptor, first, sizeof first - 1, 0) < 0)
        return evener_file_error(error, matrix->path);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strncmp(first, others[i].magic, strlen(others[i].magic)) == 0)
            return evener_fail(error, EVENER_BAD_INPUT, "%s: the file %s", matrix->path, others[i].fault);
    matrix->text = strcmp(first, EVENER_NPY_MAGIC) != 0;
    return (matrix->text ? evener_market_read_head : evener_npy_read_head)(stream, bytes, matrix, error);
}

evener_status evener_matrix_open(const char *path, evener_matrix_file *matrix, evener_error *error)
{
    struct stat file;

    /* A pipe must not hold the open up. */
    *matrix = (evener_matrix_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (matrix->descriptor < 0 || fstat(matrix->descriptor, &file) != 0)
        return evener_file_error(error, path);
    if (!S_ISREG(file.st_mode))
        return evener_fail(error, EVENER_BAD_INPUT, "%s: this is not a regular file", path);
    if (file.st_size == 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s: the file is empty", path);

    FILE *stream = stream_at(matrix->descriptor, 0);
    if (!stream)
        return evener_file_error(error, path);
    const evener_status status = read_head(stream, file.st_size, matrix, error);
    matrix->start = ftello(stream);
    matrix->stored = evener_matrix_whole(matrix);
    fclose(stream);
    return status;
}

void evener_matrix_close(evener_matrix_file *matrix)
{
    if (matrix->descriptor >= 0)
        close(matrix->descriptor);
    matrix->descriptor = -1;
}

/* The default is not /tmp, which is often in memory. */
static evener_status open_scratch(int64_t bytes, int *scratch, evener_error *error)
{
    const char *chosen = getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : "/var/tmp";
    char path[PATH_MAX];
    evener_status status = evener_path(path, error, "%s/evener-XXXXXX", folder);

    if (status)
        return status;
    if ((*scratch = mkostemp(path, O_CLOEXEC)) < 0 || unlink(path) != 0)
        return evener_file_error(error, folder);
    if ((status = evener_check_disk(*scratch, folder, bytes, error)))
        return status;
    /* A mapped file has no way to report a full disk later. */
    return (errno = posix_fallocate(*scratch, 0, bytes)) ? evener_file_error(error, folder) : EVENER_OK;
}

static evener_status unpack(const evener_matrix_file *matrix, evener_block block, int scratch, size_t bytes,
                            evener_error *error)
{
    double *values = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, scratch, 0);

    if (values == MAP_FAILED)
        return evener_file_error(error, matrix->path);

    FILE *stream = stream_at(matrix->descriptor, matrix->start);
    const evener_status status = stream ? evener_market_read_entries(stream, matrix, block, values, error)
                                        : evener_file_error(error, matrix->path);
    if (stream)
        fclose(stream);
    munmap(values, bytes);
    return status;
}

evener_status evener_matrix_prepare(evener_matrix_file *matrix, evener_block block, evener_error *error)
{
    if (!matrix->text)
        return EVENER_OK;

    const int64_t bytes = evener_max(evener_block_area(block), 1) * matrix->element.bytes;
    int scratch = -1;
    evener_status status = open_scratch(bytes, &scratch, error);

    if (status)
        evener_describe(error, "%s: cannot make a dense copy in TMPDIR: %s", matrix->path, error->message);
    else
        status = unpack(matrix, block, scratch, (size_t)bytes, error);
    close(matrix->descriptor);
    matrix->descriptor = scratch;
    matrix->stored = block;
    matrix->start = 0;
    matrix->text = false;
    return status;
}

evener_matrix_file evener_matrix_transposed(evener_matrix_file matrix)
{
    const int64_t rows = matrix.rows;

    matrix.rows = matrix.columns;
    matrix.columns = rows;
    matrix.by_rows = !matrix.by_rows;
    matrix.stored = evener_block_transposed(matrix.stored);
    return matrix;
}

bool evener_matrix_fits_single(const evener_matrix_file *m)
{
    return m->element.bytes <= (evener_matrix_is_integer(m) ? 2 : m->element.kind == 'f' ? 4 : 8);
}

static evener_type promoted(const evener_matrix_file *a, const evener_matrix_file *b)
{
    const bool single = evener_matrix_fits_single(a) && evener_matrix_fits_single(b) &&
                        !(evener_matrix_is_integer(a) && evener_matrix_is_integer(b));

    return a->element.kind == 'c' || b->element.kind == 'c' ? (single ? EVENER_C : EVENER_Z)
                                                            : (single ? EVENER_S : EVENER_D);
}

evener_status evener_matrix_product(evener_matrix_file *a, const evener_matrix_file *b, const evener_type *type,
                                    evener_matrix_file *c, evener_error *error)
{
    const evener_type natural = promoted(a, b), chosen = type ? *type : natural;

    if (a->dimensions == 1)
        *a = evener_matrix_transposed(*a);
    *c = (evener_matrix_file){
        .path = "the product",
        .descriptor = -1,
        .rows = a->rows,
        .columns = b->columns,
        .dimensions = a->dimensions + b->dimensions - 2,
        .element = {evener_is_complex(chosen) ? 'c' : 'f', (int)evener_element_bytes(chosen), false}};
    c->stored = evener_matrix_whole(c);
    if (a->columns != b->rows)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s is %" PRId64 " x %" PRId64 " and %s is %" PRId64 " x %" PRId64
                           "; the first needs as many columns as the second has rows",
                           a->path, a->rows, a->columns, b->path, b->rows, b->columns);
    if (evener_is_complex(natural) && !evener_is_complex(chosen))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is complex, so the type must be c or z",
                           (a->element.kind == 'c' ? a : b)->path);
    return evener_matrix_check_size(c, error);
}
