#include "mpi/watch.h"

#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/thread.h"

enum { BEAT, FAREWELL };

/* Silence is counted in ticks, not on the clock, so that a job that was suspended does not wake up to an alarm. */
enum { TICKS = 20 };
/* Each probe moves MPI's connections only a step, and this thread may be the only one that calls MPI. */
enum { PROBES = 64 };
/* Bytes in a tick, for each host, that heartbeats and small messages cannot explain. */
enum { BULK = 2048 };

typedef struct {
    int rank, silence;
    char name[sizeof((evener_job *)0)->host];
} host;

struct evener_watch {
    const evener_job *job;
    evener_watch_alarm *alarm;
    double seconds;
    MPI_Comm comm;
    int first, end; /* the hosts that this one watches: the first host all others, and they the first */
    int patience;   /* in ticks */
    host *hosts;
    MPI_Request *beats; /* for each host */
    int *processes;     /* of this host's ranks */
    int bell;           /* wakes the thread to end it */
    bool running;
    pthread_t thread;
};

/* Over TCP a heartbeat queues behind the messages before it, which on a slow link can take any time to arrive. */
static uint64_t bytes_received(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    uint64_t bytes = 0;

    if (!descriptors)
        return 0;
    for (const struct dirent *file; (file = readdir(descriptors));) {
        struct tcp_info info = {0};
        socklen_t size = sizeof info;
        if (*file->d_name != '.' &&
            getsockopt((int)strtol(file->d_name, NULL, 10), IPPROTO_TCP, TCP_INFO, &info, &size) == 0)
            bytes += info.tcpi_bytes_received;
    }
    closedir(descriptors);
    return bytes;
}

static void trade_beats(evener_watch *watch)
{
    MPI_Status from;
    int ready;

    for (int i = watch->first; i < watch->end; i++) {
        MPI_Test(&watch->beats[i], &ready, MPI_STATUS_IGNORE);
        if (ready)
            MPI_Isend(NULL, 0, MPI_BYTE, i, BEAT, watch->comm, &watch->beats[i]);
    }
    for (int misses = 0; misses < PROBES; misses += !ready) {
        MPI_Iprobe(MPI_ANY_SOURCE, BEAT, watch->comm, &ready, &from);
        if (ready) {
            MPI_Recv(NULL, 0, MPI_BYTE, from.MPI_SOURCE, BEAT, watch->comm, MPI_STATUS_IGNORE);
            watch->hosts[from.MPI_SOURCE].silence = 0;
        }
    }
}

/* Counts a tick against every host, and gives the first that has had too many, if any. */
static const host *count_silence(evener_watch *watch)
{
    for (host *each = watch->hosts + watch->first; each < watch->hosts + watch->end; each++)
        if (each->silence++ > watch->patience)
            return each;
    return NULL;
}

static void raise_alarm(const evener_watch *watch, const host *silent)
{
    evener_error error;
    int others = -1;

    for (int i = watch->first; i < watch->end; i++)
        others += watch->hosts[i].silence > watch->patience / 2;
    evener_describe(&error, "no word from rank %d on %s for %g s", silent->rank, silent->name,
                    watch->seconds * watch->patience / TICKS);
    if (others)
        evener_describe(&error, "%s, nor from %d more of the hosts", error.message, others);
    /* A launcher that is cut off from this host cannot end them. */
    for (int i = 1; i < watch->job->node_size; i++)
        kill(watch->processes[i], SIGTERM);
    watch->alarm(watch->job, error.message);
}

static void *keep_watch(void *context)
{
    evener_watch *watch = context;
    struct pollfd bell = {.fd = watch->bell, .events = POLLIN};
    const host *silent = NULL;

    pthread_setname_np(pthread_self(), "watch");
    for (uint64_t before = 0, now; !silent && poll(&bell, 1, (int)(1e3 * watch->seconds / TICKS)) <= 0; before = now) {
        trade_beats(watch);
        now = bytes_received();
        if (now < before + (uint64_t)(BULK * watch->job->host_count))
            silent = count_silence(watch);
    }
    if (silent)
        raise_alarm(watch, silent);
    return NULL;
}

static void release(evener_watch *watch)
{
    if (!watch)
        return;
    free(watch->hosts);
    free(watch->beats);
    free(watch->processes);
    free(watch);
}

static evener_watch *allocate(const evener_job *job)
{
    evener_watch *watch = calloc(1, sizeof *watch);

    if (watch && (watch->hosts = calloc((size_t)job->host_count, sizeof *watch->hosts)) &&
        (watch->beats = calloc((size_t)job->host_count, sizeof(MPI_Request))) &&
        (watch->processes = calloc((size_t)job->node_size, sizeof *watch->processes)))
        return watch;
    release(watch);
    return NULL;
}

static evener_status begin(evener_watch *watch, evener_error *error)
{
    const evener_job *job = watch->job;
    host me = {.rank = job->rank};
    int index, level;

    MPI_Comm_dup(job->hosts, &watch->comm);
    MPI_Comm_rank(watch->comm, &index);
    snprintf(me.name, sizeof me.name, "%s", job->host);
    MPI_Allgather(&me, sizeof me, MPI_BYTE, watch->hosts, sizeof me, MPI_BYTE, watch->comm);
    for (int i = 0; i < job->host_count; i++)
        watch->beats[i] = MPI_REQUEST_NULL;
    watch->first = index ? 0 : 1;
    watch->end = index ? 1 : job->host_count;
    /* So that one host speaks up: the first, or the second if the first is the one that is cut off. */
    watch->patience = TICKS + (index < 2 ? index : 2) * TICKS / 4;

    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return evener_fail(error, EVENER_BAD_INPUT, "this MPI lacks MPI_THREAD_MULTIPLE, so hosts cannot be watched");
    watch->bell = eventfd(0, EFD_CLOEXEC);
    watch->running = watch->bell >= 0 && evener_thread_start(&watch->thread, NULL, keep_watch, watch) == 0;
    return watch->running ? EVENER_OK : evener_fail(error, EVENER_NO_ROOM, "cannot start a thread to watch the hosts");
}

evener_status evener_watch_start(const evener_job *job, double seconds, evener_watch_alarm *alarm, evener_watch **watch,
                                 evener_error *error)
{
    *watch = NULL;
    if (job->host_count == 1 || seconds == 0)
        return EVENER_OK;

    evener_watch *made = job->node_rank ? NULL : allocate(job);
    evener_status status = evener_agree(job->all, job->node_rank || made ? EVENER_OK : evener_no_memory(error), error);
    if (status) {
        release(made);
        return status;
    }

    int process = getpid();
    MPI_Gather(&process, 1, MPI_INT, made ? made->processes : NULL, 1, MPI_INT, 0, job->node);
    if ((*watch = made)) {
        made->job = job;
        made->alarm = alarm;
        made->seconds = seconds;
        made->bell = -1;
        status = begin(made, error);
    }
    return evener_agree(job->all, status, error);
}

void evener_watch_stop(evener_watch *watch)
{
    if (!watch)
        return;
    if (watch->running) {
        eventfd_write(watch->bell, 1);
        pthread_join(watch->thread, NULL);
    }
    if (watch->bell >= 0)
        close(watch->bell);

    /* Messages do not overtake each other, so no beat is left over after a farewell. */
    for (int i = watch->first; i < watch->end; i++) {
        MPI_Status from;
        MPI_Sendrecv(NULL, 0, MPI_BYTE, i, FAREWELL, NULL, 0, MPI_BYTE, i, MPI_ANY_TAG, watch->comm, &from);
        while (from.MPI_TAG != FAREWELL)
            MPI_Recv(NULL, 0, MPI_BYTE, i, MPI_ANY_TAG, watch->comm, &from);
    }
    MPI_Waitall(watch->job->host_count, watch->beats, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&watch->comm);
    release(watch);
}
