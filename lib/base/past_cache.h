/* Copying memory that will not be read again while it is in the cache. */
#ifndef EVENER_BASE_PAST_CACHE_H
#define EVENER_BASE_PAST_CACHE_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

/* Writes past the cache, and so without first reading what it replaces. One core keeps more reads under way if it works
 * on several pages at once and prefetches: on a Xeon that gives twice memcpy's rate. */
static inline void evener_copy_past_cache(char *to, const char *from, size_t bytes)
{
    enum { LINE = 64, AHEAD = 1024, WAYS = 4, PAGE = 4096 };
    const size_t head = bytes < 256 ? bytes : -(uintptr_t)to % LINE, ways = bytes < (size_t)WAYS * PAGE ? 1 : WAYS;
    const size_t way = (bytes - head) / LINE / ways * LINE, end = head + ways * way;

    memcpy(to, from, head);
    for (size_t first = head; first < head + way; first += LINE)
        for (size_t at = first; at < end; at += way) {
            __m128i line[LINE / 16];
            __builtin_prefetch(from + at + AHEAD, 0, 2);
            memcpy(line, from + at, LINE);
            _mm_stream_si128((__m128i *)(to + at), line[0]);
            _mm_stream_si128((__m128i *)(to + at) + 1, line[1]);
            _mm_stream_si128((__m128i *)(to + at) + 2, line[2]);
            _mm_stream_si128((__m128i *)(to + at) + 3, line[3]);
        }
    memcpy(to + end, from + end, bytes - end);
}

/* The thread that made such copies calls this before it tells another that they are done. */
#define evener_finish_copies _mm_sfence
#else
#define evener_copy_past_cache memcpy
#define evener_finish_copies()
#endif

#endif
