/* Telling whether a file has changed while it was being read. */
#ifndef EVENER_IO_STAMP_H
#define EVENER_IO_STAMP_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros for a file that is not there. */
typedef struct {
    int64_t contents[4]; /* inode, size and time of modification */
    int64_t access[4];   /* mode, owner, group and links */
    int64_t changed[2];  /* the time of the last change to either, which no program can set back */
} evener_stamp;

evener_stamp evener_stamp_of(const char *path);

/* Whether the file was written, replaced or removed. A new mode, owner or link is no change. */
bool evener_changed_since(const char *path, const evener_stamp *then);

#endif
