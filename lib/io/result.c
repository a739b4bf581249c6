#include "io/result.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/formats.h"

static evener_status choose_format(const char *path, evener_matrix_file *c, evener_error *error)
{
    const char *dot = strrchr(path, '.'), *ending = dot ? dot : "";
    struct stat old;

    c->path = path;
    c->by_rows = strcasecmp(ending, ".npy") == 0;
    c->text = strcasecmp(ending, ".mtx") == 0 || strcasecmp(ending, ".mm") == 0;
    if (!c->by_rows && !c->text)
        return evener_fail(error, EVENER_BAD_INPUT, "%s: the output's name must end in .npy, .mtx or .mm", path);
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return evener_fail(error, EVENER_BAD_INPUT, "%s: this is not a regular file", path);
    return EVENER_OK;
}

/* Swaps the empty draft for a file without a name. Some file systems, such as NFS, have none. */
static bool drop_name(const evener_output *output)
{
    char path[PATH_MAX];
    struct stat draft;
    const int named = fileno(output->stream);
    const int nameless = open(dirname(memcpy(path, output->draft, sizeof path)), O_TMPFILE | O_WRONLY, 0600);

    if (nameless < 0)
        return false;

    const bool swapped =
        fstat(named, &draft) == 0 && fchmod(nameless, draft.st_mode) == 0 && dup3(nameless, named, O_CLOEXEC) >= 0;
    if (swapped)
        unlink(output->draft);
    close(nameless);
    return swapped;
}

static evener_status begin(FILE *stream, evener_matrix_file *c, evener_error *error)
{
    const int64_t width = c->text ? evener_market_line_bytes(evener_matrix_type(c)) : c->element.bytes;

    (c->text ? evener_market_write_head : evener_npy_write_head)(stream, c);
    c->descriptor = fileno(stream);
    c->start = ftello(stream);

    const int64_t bytes = c->start + c->rows * c->columns * width;
    const evener_status status = evener_check_disk(c->descriptor, c->path, bytes, error);
    if (!status && (fflush(stream) != 0 || ftruncate(c->descriptor, bytes) != 0))
        return evener_file_error(error, c->path);
    return status;
}

evener_status evener_result_open(evener_result *result, const char *path, bool shared, evener_matrix_file *c,
                                 evener_error *error)
{
    evener_status status = choose_format(path, c, error);

    if (status || (status = evener_output_open(&result->output, path, error)))
        return status;
    result->nameless = !shared && drop_name(&result->output);
    if ((status = begin(result->output.stream, c, error)))
        evener_output_discard(&result->output);
    return status;
}

evener_status evener_result_commit(evener_result *result, evener_status status, evener_error *error)
{
    const int descriptor = fileno(result->output.stream);
    const evener_label self = evener_format("/proc/self/fd/%d", descriptor);

    if (!status && result->nameless &&
        (fsync(descriptor) != 0 || linkat(AT_FDCWD, self.text, AT_FDCWD, result->output.draft, AT_SYMLINK_FOLLOW) != 0))
        status = evener_file_error(error, result->output.path);
    return evener_output_commit(&result->output, status, error);
}
