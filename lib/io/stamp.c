#include "io/stamp.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Unlike stat, this asks a network file system's server, and so sees what other hosts have written. */
static evener_stamp look_at(const char *path)
{
    struct statx file;

    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &file) != 0)
        return (evener_stamp){0};
    return (evener_stamp){
        {(int64_t)file.stx_ino, (int64_t)file.stx_size, file.stx_mtime.tv_sec, file.stx_mtime.tv_nsec},
        {file.stx_mode, file.stx_uid, file.stx_gid, file.stx_nlink},
        {file.stx_ctime.tv_sec, file.stx_ctime.tv_nsec}};
}

/* A write through a mapping moves the file's times only if the page was clean. Cleaning is slow, and a lease shows that
 * no program needs it: none is granted while one can write. A lease that is broken sends a signal, here a harmless one.
 */
evener_stamp evener_stamp_of(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file >= 0) {
        if (fcntl(file, F_SETSIG, SIGURG) != 0 || fcntl(file, F_SETLEASE, F_RDLCK) != 0)
            fdatasync(file);
        close(file);
    }
    return look_at(path);
}

bool evener_changed_since(const char *path, const evener_stamp *then)
{
    const evener_stamp now = look_at(path);

    return memcmp(now.contents, then->contents, sizeof now.contents) != 0 ||
           (memcmp(now.changed, then->changed, sizeof now.changed) != 0 &&
            memcmp(now.access, then->access, sizeof now.access) == 0);
}
