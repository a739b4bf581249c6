#include "runtime/host_job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/past_cache.h"
#include "base/range.h"
#include "base/shared.h"

enum { PIECE = 1 << 17, SMALLEST_PAGE = 4096 }; /* bytes */

static int64_t columns_of_a_piece(const evener_host_job *job)
{
    return evener_divide_up(PIECE, evener_view_length(&job->to));
}

static void copy_piece(const evener_host_job *job, int64_t piece)
{
    const evener_view *from = &job->from, *to = &job->to, *matrix = to->buffer.place == EVENER_PAGEABLE ? to : from;
    const int64_t size = evener_element_bytes(to->type), each = columns_of_a_piece(job);

    for (int64_t j = piece * each; j < evener_min((piece + 1) * each, to->stored.columns.count); j++) {
        const evener_range rows = evener_view_touched(matrix, j);
        char *column = evener_view_address(to) + j * evener_view_pitch(to) + rows.first * size;
        const char *source = evener_view_address(from) + j * evener_view_pitch(from) + rows.first * size;
        if (job->through_cache)
            memcpy(column, source, (size_t)(rows.count * size));
        else
            evener_copy_past_cache(column, source, (size_t)(rows.count * size));
    }
    evener_finish_copies();
}

static int64_t offset_in_huge_page(const evener_view *view)
{
    return (int64_t)((uintptr_t)evener_view_address(view) % EVENER_HUGE_PAGE);
}

/* A write that changes nothing, whatever other threads do to the byte meanwhile. */
__attribute__((no_sanitize("thread"))) static void touch(char *byte)
{
    __atomic_fetch_or((volatile char *)byte, 0, __ATOMIC_SEQ_CST);
}

/* A piece is a huge page: threads that fault on the same one would each clear a copy of it. */
static void fault_piece(const evener_view *view, int64_t piece)
{
    const int64_t pitch = evener_view_pitch(view), size = evener_element_bytes(view->type);
    const int64_t start = piece * EVENER_HUGE_PAGE - offset_in_huge_page(view), end = start + EVENER_HUGE_PAGE;

    for (int64_t j = evener_max(start, 0) / pitch; j < view->stored.columns.count && j * pitch < end; j++) {
        const evener_range rows = evener_view_touched(view, j);
        const int64_t stop = evener_min(j * pitch + evener_range_end(rows) * size, end);
        for (int64_t at = evener_max(j * pitch + rows.first * size, start); at < stop;
             at += SMALLEST_PAGE - (at - start) % SMALLEST_PAGE)
            touch(evener_view_address(view) + at);
    }
}

int64_t evener_job_pieces(const evener_host_job *job)
{
    return job->from.buffer.host
               ? evener_divide_up(job->to.stored.columns.count, columns_of_a_piece(job))
               : evener_divide_up(offset_in_huge_page(&job->to) + evener_view_span(&job->to), EVENER_HUGE_PAGE);
}

void evener_job_do_piece(const evener_host_job *job, int64_t piece)
{
    if (job->from.buffer.host)
        copy_piece(job, piece);
    else
        fault_piece(&job->to, piece);
}

bool evener_view_is_untouched(const evener_view *view)
{
    char *last = evener_view_address(view) + evener_view_span(view) - 1;
    unsigned char present = 1;

    mincore(last - (uintptr_t)last % (uintptr_t)getpagesize(), 1, &present);
    return !(present & 1);
}
