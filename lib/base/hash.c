#include "base/hash.h"

#include <string.h>

uint64_t evener_hash(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash + 1 + ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

uint64_t evener_hash_text(uint64_t hash, const char *text)
{
    return evener_hash(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}
