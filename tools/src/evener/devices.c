/* evener devices: what the hosts have, and how a job would use them. */
#include "base/number.h"
#include "common/program.h"
#include "evener/commands.h"
#include "evener/job_hosts.h"

/* `first` is the number of its first rank. */
static void print_table(const node *here, size_t first)
{
    printf("%shost    %s\nCPU     %s\nsockets %d\nNUMA    %d\ncores   %d; the job may use %d of %s", first ? "\n" : "",
           here->host.text, here->processor, here->sockets, here->numa_nodes, here->cores, here->granted, here->usable);
    printf("\nmemory  %s, %s free\n\n", evener_bytes_label((double)here->memory.total).text,
           evener_bytes_label((double)here->memory.available).text);
    printf("%-4s  %-6s  %-8s  %-4s  %-11s  %-9s  %s\n", "rank", "device", "cores", "NUMA", "free memory", "back end",
           "name; library; kernel");
    for (size_t i = 0; i < here->count; i++) {
        const node_rank *rank = &here->ranks[i];
        const discovered_device *device = &rank->device;
        const evener_label kind = device->gpu < 0 ? (evener_label){"CPU"} : evener_format("GPU %d", device->gpu);

        printf("%-4zu  %-6s  %-8s  %-4d  %-11s  %-9s  %s; %s%s%s\n", first + i, kind.text, rank->core_list, rank->numa,
               device->gpu < 0 ? "-" : evener_bytes_label((double)device->info.memory).text, device->backend,
               node_device_name(here, rank), device->info.library, *device->info.kernel ? "; " : "",
               device->info.kernel);
    }
}

static json_t *rank_json(const node *here, size_t i, size_t number)
{
    const node_rank *rank = &here->ranks[i];
    const discovered_device *device = &rank->device;
    bool gpu = device->gpu >= 0;

    return json_pack("{s:I, s:s, s:o*, s:s*, s:s*, s:o*, s:s, s:i, s:i, s:s, s:s, s:s}", "rank", (json_int_t)number,
                     "device", node_device_name(here, rank), "gpu", gpu ? json_integer(device->gpu) : NULL, "bus",
                     *device->info.bus ? device->info.bus : NULL, "id", gpu ? device->info.id : NULL, "free_memory",
                     gpu ? json_integer(device->info.memory) : NULL, "cores", rank->core_list, "threads", rank->threads,
                     "numa", rank->numa, "backend", device->backend, "library", device->info.library, "kernel",
                     device->info.kernel);
}

static json_t *node_json(const node *here, size_t first)
{
    json_t *ranks = json_array();

    for (size_t i = 0; i < here->count; i++)
        ranks = program_append(ranks, rank_json(here, i, first + i));
    return json_pack("{s:s, s:s, s:i, s:i, s:i, s:s, s:i, s:I, s:I, s:o}", "host", here->host.text, "processor",
                     here->processor, "sockets", here->sockets, "numa_nodes", here->numa_nodes, "cores", here->cores,
                     "usable_cores", here->usable, "granted_cores", here->granted, "memory",
                     (json_int_t)here->memory.total, "free_memory", (json_int_t)here->memory.available, "ranks", ranks);
}

static evener_status show(const job_hosts *hosts, bool json, evener_error *error)
{
    json_t *list = json ? json_array() : NULL;

    for (size_t i = 0, first = 0; i < hosts->count; first += hosts->nodes[i++].count)
        if (!json)
            print_table(&hosts->nodes[i], first);
        else
            list = program_append(list, node_json(&hosts->nodes[i], first));
    return json ? program_print_json(json_pack("{s:o}", "hosts", list), error) : EVENER_OK;
}

int devices_main(int argc, char **argv)
{
    choices chosen = {0};
    bool json = false;
    const program_option options[] = {{"json", 0, NULL, "Print one JSON object", .is_given = &json}, {0}};
    const program_command command = {
        "evener devices", options,
        "Shows each host's cores and GPUs, and the rank, library and kernel that each would get.",
        .children = choices_parser, &chosen};
    job_hosts hosts;
    evener_error error;

    program_parse(&command, argc, argv);

    evener_status status = job_hosts_open(&chosen, ".", &hosts, &error);
    if (!status)
        status = show(&hosts, json, &error);
    job_hosts_close(&hosts);
    choices_free(&chosen);
    return program_finish(status, &error);
}
