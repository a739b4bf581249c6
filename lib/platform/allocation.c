#include "platform/allocation.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"

/* NULL for an empty one too. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

evener_scheduler evener_scheduler_here(void)
{
    if (variable("SLURM_JOB_ID") || variable("SLURM_JOBID"))
        return EVENER_SLURM;
    if (variable("PE_HOSTFILE") || (variable("JOB_ID") && variable("NSLOTS")))
        return EVENER_GRID_ENGINE;
    return variable("PBS_NODEFILE") ? EVENER_PBS : EVENER_NO_SCHEDULER;
}

bool evener_allocation_is_described(void)
{
    const evener_scheduler scheduler = evener_scheduler_here();

    return scheduler == EVENER_SLURM ? variable("SLURM_JOB_NODELIST") || variable("SLURM_NODELIST") : scheduler;
}

/* Moves *text past a number of at most nine digits. -1 if there is none. */
static long take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    long number = digits && digits < 10 ? strtol(*text, NULL, 10) : -1;

    *text += digits;
    return number;
}

/* Adds the names that start with the first `length` bytes of `name` and go on as the pattern does, up to `end`. Ranges
 * that repeat a name add no host, so *budget bounds the work. */
static evener_status expand(evener_host_name *name, size_t length, const char *pattern, const char *end, long *budget,
                            evener_hosts *hosts, evener_error *error)
{
    while (pattern < end && *pattern != '[' && length + 16 < sizeof name->text)
        name->text[length++] = *pattern++;
    name->text[length] = '\0';
    if (--*budget < 0)
        return evener_fail(error, EVENER_BAD_INPUT, "there are more than %d hosts", EVENER_MOST_HOSTS);
    if (pattern == end)
        return evener_hosts_add(hosts, name->text, 0, NULL, error);

    const char *close = memchr(pattern, ']', (size_t)(end - pattern));
    evener_status status = EVENER_OK;
    while (!status && pattern != close) {
        const char *digits = ++pattern;
        long first = take_number(&pattern), last = first;
        int width = (int)(pattern - digits);
        if (*pattern == '-') {
            pattern++;
            last = take_number(&pattern);
        }
        if (!close || length + 16 >= sizeof name->text || first < 0 || last < first ||
            (*pattern != ',' && pattern != close))
            return evener_fail(error, EVENER_BAD_INPUT, "it is no list such as a,b[01-04,7]");
        for (; first <= last && !status; first++)
            status = expand(name, length + (size_t)snprintf(name->text + length, 16, "%0*ld", width, first), close + 1,
                            end, budget, hosts, error);
    }
    return status;
}

static evener_status read_nodelist(const char *list, evener_hosts *hosts, evener_error *error)
{
    evener_status status = EVENER_OK;
    long budget = 4L * EVENER_MOST_HOSTS;

    while (*list && !status) {
        const char *end = list;
        for (bool inside = false; *end && (inside || *end != ','); end++)
            inside = *end == '[' || (inside && *end != ']');
        status = expand(&(evener_host_name){0}, 0, list, end, &budget, hosts, error);
        list = end + (*end == ',');
    }
    return status;
}

/* 2(x3),1 is 2, 2, 2, 1. */
static evener_status read_counts(const char *list, evener_hosts *hosts, evener_error *error)
{
    size_t host = 0;

    do {
        long count = take_number(&list), repeats = 1;
        if (strncmp(list, "(x", 2) == 0) {
            list += 2;
            repeats = take_number(&list);
            repeats = *list == ')' && list++ ? repeats : -1;
        }
        if (count < 1 || repeats < 1 || (*list && *list != ','))
            return evener_fail(error, EVENER_BAD_INPUT, "it is no list such as 2(x3),1");
        for (size_t i = host; i < host + (size_t)repeats && i < hosts->count; i++)
            hosts->grants[i] = (evener_grant){.slots = (int)count};
        host += (size_t)repeats;
    } while (*list++);
    if (host != hosts->count)
        return evener_fail(error, EVENER_BAD_INPUT, "it counts %zu hosts, but the job has %zu", host, hosts->count);
    return EVENER_OK;
}

static evener_status read_slots(const char *text, evener_hosts *hosts, evener_error *error)
{
    int64_t slots = 0;
    evener_status status = evener_parse_integer("it", text, 1, INT_MAX, &slots, error);

    for (size_t i = 0; i < hosts->count; i++)
        hosts->grants[i] = (evener_grant){.slots = (int)evener_max(slots, hosts->grants[i].slots)};
    return status;
}

static evener_status read_variable(const char *name,
                                   evener_status (*read)(const char *, evener_hosts *, evener_error *),
                                   evener_hosts *hosts, evener_error *error)
{
    const char *value = variable(name);
    evener_status status = value ? read(value, hosts, error) : EVENER_BAD_INPUT;

    if (!value)
        return evener_fail(error, status, "this is a batch job, but %s is not set", name);
    return status ? evener_fail(error, status, "%s is '%.200s': %s", name, value, error->message) : EVENER_OK;
}

static evener_status read_allocation(evener_hosts *hosts, evener_error *error)
{
    evener_scheduler scheduler = evener_scheduler_here();
    evener_status status;

    if (!evener_allocation_is_described())
        return evener_hosts_add(hosts, evener_this_host().text, 0, NULL, error);
    if (scheduler == EVENER_SLURM) {
        bool old = !variable("SLURM_JOB_NODELIST");
        status = read_variable(old ? "SLURM_NODELIST" : "SLURM_JOB_NODELIST", read_nodelist, hosts, error);
        return status ? status : read_variable("SLURM_JOB_CPUS_PER_NODE", read_counts, hosts, error);
    }
    /* Torque repeats a host for each core. PBS Pro does for each MPI process, and gives a chunk's cores in NCPUS. */
    if (scheduler == EVENER_PBS) {
        if ((status = read_variable("PBS_NODEFILE", evener_hosts_read, hosts, error)))
            return status;
        return variable("NCPUS") ? read_variable("NCPUS", read_slots, hosts, error) : read_slots("1", hosts, error);
    }
    if (variable("PE_HOSTFILE"))
        return read_variable("PE_HOSTFILE", evener_hosts_read, hosts, error);
    status = evener_hosts_add(hosts, evener_this_host().text, 0, NULL, error);
    return status ? status : read_variable("NSLOTS", read_slots, hosts, error);
}

evener_status evener_allocation_read(evener_hosts *hosts, evener_error *error)
{
    *hosts = (evener_hosts){0};

    evener_status status = read_allocation(hosts, error);
    if (status)
        evener_hosts_free(hosts);
    return status;
}
