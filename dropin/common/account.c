#include "account.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "timings.h"

counters *account;

static _Thread_local counter *shard __attribute__((tls_model("initial-exec")));

static void in_child(void)
{
    shard = NULL;
}

/* On another host, or in another container, the number may be that of some other segment. */
__attribute__((constructor(101))) static void attach(void)
{
    const int programs_errno = errno;
    char *text = getenv(ACCOUNT_VARIABLE);
    const int segment = text ? (int)strtol(text, &text, 10) : -1;
    struct shmid_ds found;

    if (text && *text == ':' && shmctl(segment, IPC_STAT, &found) == 0 && found.shm_segsz == sizeof *account &&
        found.shm_cpid == strtol(text + 1, NULL, 10)) {
        void *memory = shmat(segment, NULL, 0);
        account = (intptr_t)memory == -1 ? NULL : memory;
        pthread_atfork(NULL, NULL, in_child);
    }
    errno = programs_errno;
}

static void note_change(void)
{
    if (!account->changed)
        account->changed = true;
}

static int64_t nanoseconds(double seconds)
{
    return (int64_t)(1e9 * seconds);
}

enum { SAMPLED = 64 }; /* one tiny call in so many is timed */

int account_small(int row)
{
    if (!account)
        return 0;
    if (!shard)
        shard = account->small[account->threads++ % SHARDS];
    const int64_t before = shard[row].calls++;
    note_change();
    return before < SAMPLED ? 1 : before % SAMPLED == SAMPLED - 1 ? SAMPLED : 0;
}

void account_small_time(int row, double seconds)
{
    if (shard)
        shard[row].nanoseconds += nanoseconds(seconds);
}

/* The last one also takes the reasons for which there is no room. */
static counter *counter_of(reason_counter reasons[REASONS], const char *text)
{
    uint64_t hash = 1;

    for (const char *letter = text; *letter; letter++)
        hash = (hash * 31 + (unsigned char)*letter) | (uint64_t)1 << 63;
    for (reason_counter *at = reasons;; at++) {
        const bool last = at == reasons + REASONS - 1;
        uint64_t there = 0;
        if (atomic_compare_exchange_strong(&at->hash, &there, hash))
            snprintf(at->text, sizeof at->text, "%s", last ? "there were many reasons; see --verbose" : text);
        if (there == 0 || there == hash || last)
            return &at->passed;
    }
}

/* The file is kept up to date, since a signal may end the program. */
void account_large(int row, double seconds, const char *reason, double saved)
{
    if (!account)
        return;
    counter *kind = reason ? counter_of(account->rows[row].reasons, reason) : &account->rows[row].offloaded;
    kind->nanoseconds += nanoseconds(seconds);
    kind->calls++;
    account->rows[row].saved += reason ? 0 : nanoseconds(saved);
    note_change();
    if (account->has_file && !account->closed && timings_now() > account->due)
        sem_post(&account->wake);
}

void account_end(void)
{
    enum { MOST_MILLISECONDS = 3000 };

    if (!account || account->closed)
        return;
    if (getpid() == account->program)
        account->ending = true;
    else if (!account->has_file || !account->changed)
        return;

    const unsigned ticket = ++account->asked;
    sem_post(&account->wake);
    for (int waited = 0; (int)(account->answered - ticket) < 0 && !account->closed; waited++) {
        /* Unlike nanosleep, this is no point of cancellation. */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
        if (waited == MOST_MILLISECONDS)
            account->closed = true;
    }
}
