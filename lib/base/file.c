#include "base/file.h"

#include <ftw.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"

evener_status evener_path(char path[PATH_MAX], evener_error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return evener_fail(error, EVENER_BAD_INPUT, "%.200s...: the path is too long", path);
    return EVENER_OK;
}

evener_status evener_make_folders(const char *folder, evener_error *error)
{
    char path[PATH_MAX];
    evener_status status = evener_path(path, error, "%s/", folder);

    for (char *slash = path; !status && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            status = evener_file_error(error, path);
        *slash = '/';
    }
    return status;
}

evener_status evener_make_scratch(const char *parent, char folder[PATH_MAX], evener_error *error)
{
    char absolute[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    evener_status status = parent ? evener_make_folders(parent, error) : EVENER_OK;

    if (!parent)
        parent = temporary && *temporary ? temporary : "/tmp";
    if (!status && !realpath(parent, absolute))
        return evener_file_error(error, parent);
    if (status || (status = evener_path(folder, error, "%s/evener-XXXXXX", absolute)))
        return status;
    return mkdtemp(folder) ? EVENER_OK : evener_file_error(error, folder);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *position)
{
    (void)facts, (void)kind, (void)position;
    return remove(path);
}

void evener_remove_folder(const char *folder)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

bool evener_locked_by_another(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/* The file that opening `path` would make or open. Unlike realpath, this follows a link to a file that is not there. */
static evener_status follow_links(const char *path, char target[PATH_MAX], evener_error *error)
{
    enum { MOST_LINKS = 40 };
    char link[PATH_MAX], joined[PATH_MAX];
    evener_status status = evener_path(target, error, "%s", path);

    for (int links = 0; links <= MOST_LINKS && !status; links++) {
        const ssize_t length = readlink(target, link, sizeof link);
        if (length < 0)
            return EVENER_OK;
        const int folder = *link == '/' ? 0 : (int)(basename(target) - target);
        status = evener_path(joined, error, "%.*s%.*s", folder, target, (int)length, link);
        memcpy(target, joined, PATH_MAX);
    }
    errno = ELOOP;
    return status ? status : evener_file_error(error, path);
}

/* With SIGXFSZ blocked, a write past the limit on a file's size fails like one to a full disk. */
static void block_size_signal(evener_output *output)
{
    sigset_t size, before;

    sigemptyset(&size);
    sigaddset(&size, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &size, &before);
    output->blocking = !sigismember(&before, SIGXFSZ);
}

static void close_stream(evener_output *output)
{
    sigset_t size;

    fclose(output->stream);
    if (!output->blocking)
        return;
    sigemptyset(&size);
    sigaddset(&size, SIGXFSZ);
    sigtimedwait(&size, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &size, NULL);
}

evener_status evener_output_open(evener_output *output, const char *path, evener_error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0, in_place = exists && !S_ISREG(old.st_mode);
    evener_status status = EVENER_OK;

    output->draft[0] = '\0';
    /* Renaming would replace even a file that its owner has protected. */
    if (exists ? euidaccess(path, W_OK) != 0 : errno != ENOENT)
        return evener_file_error(error, path);
    if (in_place)
        status = evener_path(output->path, error, "%s", path);
    else if (!realpath(path, output->path))
        status = follow_links(path, output->path, error);
    if (!status && !in_place)
        status = evener_path(output->draft, error, "%s.%d-%.0f.tmp", output->path, getpid(), evener_now() * 1e6);
    if (status)
        return status;

    output->stream = in_place ? fopen(path, "we") : fopen(output->draft, "wxe");
    if (!output->stream)
        return evener_file_error(error, path);
    if (exists && !in_place)
        fchmod(fileno(output->stream), old.st_mode);
    block_size_signal(output);
    return EVENER_OK;
}

/* Gives the draft the old file's owner, group and permissions, as far as the user may and the file system can. */
static void inherit_access(int draft, const char *path)
{
    static const char name[] = "system.posix_acl_access";
    struct stat old;

    if (stat(path, &old) != 0)
        return;

    char *acl = malloc(XATTR_SIZE_MAX);
    const ssize_t length = acl ? getxattr(path, name, acl, XATTR_SIZE_MAX) : -1;
    if (length >= 0)
        fsetxattr(draft, name, acl, (size_t)length, 0);
    else if (errno == ENODATA)
        fremovexattr(draft, name);
    free(acl);
    if (fchown(draft, old.st_uid, old.st_gid) == 0 || fchown(draft, (uid_t)-1, old.st_gid) == 0)
        fchmod(draft, old.st_mode); /* a change of owner clears the set-ID bits */
}

evener_status evener_output_commit(evener_output *output, evener_status status, evener_error *error)
{
    bool in_place = !output->draft[0];
    bool written = !status && fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (in_place || fsync(fileno(output->stream)) == 0);

    if (written && !in_place)
        inherit_access(fileno(output->stream), output->path);
    if (written && (in_place || rename(output->draft, output->path) == 0)) {
        close_stream(output);
        return EVENER_OK;
    }
    status = status ? status : evener_file_error(error, output->path);
    evener_output_discard(output);
    return status;
}

void evener_output_discard(evener_output *output)
{
    close_stream(output);
    if (output->draft[0])
        unlink(output->draft);
}

evener_status evener_output_vet(const char *path, const char *beginning, const char *kind, evener_error *error)
{
    struct stat old = {.st_mode = S_IFREG};
    char head[32] = "";
    evener_output trial;

    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return EVENER_OK;

    FILE *stream = old.st_size > 0 ? fopen(path, "re") : NULL;
    if (stream) {
        head[fread(head, 1, sizeof head - 1, stream)] = '\0';
        fclose(stream);
    }
    if (old.st_size > 0 && strncmp(head, beginning, strlen(beginning)) != 0)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s exists and is not %s of Evener's; remove it, or choose another name", path, kind);

    const evener_status status = evener_output_open(&trial, path, error);
    if (!status)
        evener_output_discard(&trial);
    return status;
}
