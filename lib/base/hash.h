/* Hashes, for naming cached files and for comparing things between ranks. */
#ifndef EVENER_BASE_HASH_H
#define EVENER_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Each adds to an earlier hash, or to 0. NULL counts as empty text. */
uint64_t evener_hash(uint64_t hash, const void *bytes, size_t count);
uint64_t evener_hash_text(uint64_t hash, const char *text);

#endif
