#include "partitioner/partitioner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"

double device_share(const result *found, size_t device)
{
    const evener_distribution *distribution = &found->solution.distribution;

    if (!distribution->side)
        return (double)distribution->parts[device].d / (double)distribution->units;
    return (double)evener_zone_area(&found->solution.plan.parts[device]) /
           (double)(distribution->side * distribution->side);
}

double node_share(const result *found, size_t node)
{
    int64_t side = found->solution.distribution.side;

    return (double)evener_zone_area(&found->solution.plan.zones[node]) / (double)(side * side);
}

bool has_nodes(const result *found)
{
    return found->solution.distribution.side && found->cluster->node_count > 1;
}

/* Ranks on one processor differ in their suboptions. */
static evener_label label_of(const result *found, size_t device)
{
    const evener_rank_part *part = &found->solution.distribution.parts[device];
    const char *gpu = evener_facts_get(&part->device, "g"), *threads = evener_facts_get(&part->device, "threads");
    const char *backend = evener_facts_get(&part->device, "backend");

    if (!found->cluster->devices[device].rank)
        return evener_format("%s", evener_kind_of(found->cluster, device)->path);
    return evener_format("%s: %s (%s%s%s=%s)", part->host, evener_kind_name(evener_kind_of(found->cluster, device)),
                         backend ? backend : "", backend ? ", " : "", gpu ? "g" : "threads",
                         gpu       ? gpu
                         : threads ? threads
                                   : "1");
}

static evener_label node_label(const result *found, size_t node)
{
    const evener_cluster_node *own = &found->cluster->nodes[node];
    const evener_cluster_host *host = &found->cluster->hosts[own->host];
    const evener_label number = own->number ? evener_format(" node=%" PRId64, own->number) : (evener_label){""};

    return evener_format("%s%s%s%s", host->name, number.text, host->like ? ", like " : "",
                         host->like ? host->like : "");
}

static int widest(const result *found, evener_label (*label_for)(const result *, size_t), size_t count)
{
    int width = (int)strlen("device");

    for (size_t i = 0; i < count; i++)
        width = (int)fmax(width, (double)strlen(label_for(found, i).text));
    return width;
}

static void end_row(const evener_block rectangles[], size_t count, double time)
{
    for (size_t i = 0; i < count; i++)
        printf("%s %" PRId64 " x %" PRId64 " at %" PRId64 ", %" PRId64, i ? " and" : " ", rectangles[i].columns.count,
               rectangles[i].rows.count, rectangles[i].columns.first, rectangles[i].rows.first);
    puts(time > 0 ? "" : "  idle");
}

static void print_ranks(const result *found, int width)
{
    printf("rank  %-*s %12s %8s %12s%s\n", width, "device", "d", "share", "time (s)",
           found->solution.distribution.side ? "  rectangle" : "");
    for (size_t i = 0; i < found->cluster->count; i++) {
        const evener_rank_part *part = &found->solution.distribution.parts[i];
        printf("%4zu  %-*s %12" PRId64 " %7.2f%% %12.6g", i, width, label_of(found, i).text, part->d,
               100 * device_share(found, i), part->time);
        end_row(part->rectangles, part->count, part->time);
    }
}

static void print_nodes(const result *found)
{
    const evener_layout_plan *plan = &found->solution.plan;
    int width = widest(found, node_label, found->cluster->node_count);

    printf("node  %-*s %5s %8s %12s %12s %11s %11s %11s  region\n", width, "host", "ranks", "share", "compute (s)",
           "time (s)", "receives", "sends", "memory");
    for (size_t i = 0; i < found->cluster->node_count; i++) {
        const evener_node_cost *cost = &plan->costs[i];
        printf("%4zu  %-*s %5zu %7.2f%% %12.6g %12.6g %11s %11s %11s", i, width, node_label(found, i).text,
               found->cluster->nodes[i].count, 100 * node_share(found, i), cost->compute, cost->time,
               evener_bytes_label(cost->received).text, evener_bytes_label(cost->sent).text,
               evener_bytes_label(cost->memory).text);
        end_row(plan->zones[i].pieces, plan->zones[i].count, cost->time);
    }
    printf("Layout: %s, with %s to send\n", plan->scheme->name, evener_bytes_label(plan->bytes).text);
}

static void print_alternative(const result *found, const char *prefix, const alternative *other, int width)
{
    printf("%s%-*s ", prefix, width + 12 - (int)strlen(prefix), other->name);
    if (isfinite(other->outcome.time))
        printf("%12.6g %9.3f", other->outcome.time, other->outcome.time / found->solution.outcome.time);
    if (other->bytes > 0)
        printf(" %11s", evener_bytes_label(other->bytes).text);
    printf("%s%s\n", other->outcome.note[0] ? "  " : "", other->outcome.note);
}

static void print_comparison(const result *found, int width)
{
    printf("\n%-*s %12s %9s%s\n", width + 12, "compared with", "time (s)", "ratio",
           has_nodes(found) ? "     to send" : "");
    if (found->cpus_only.name)
        print_alternative(found, "", &found->cpus_only, width);
    for (size_t i = 0; i < found->alternative_count; i++)
        print_alternative(found, "", &found->alternatives[i], width);
    for (size_t i = 0; i < found->layout_count; i++)
        print_alternative(found, "layout ", &found->layouts[i], width);
    for (size_t i = 0; i < found->cluster->count && found->alone; i++) {
        printf("%4zu  %-*s alone ", i, width, label_of(found, i).text);
        if (isinf(found->alone[i]))
            puts("does not fit");
        else
            printf("%12.6g %9.3f\n", found->alone[i], found->alone[i] / found->solution.outcome.time);
    }
}

void print_table(const result *found)
{
    const evener_outcome *outcome = &found->solution.outcome;
    int width = widest(found, label_of, found->cluster->count);
    bool shows_ranks = !(found->is_imagined && has_nodes(found));

    if (shows_ranks)
        print_ranks(found, width);
    if (shows_ranks && has_nodes(found))
        putchar('\n');
    if (has_nodes(found))
        print_nodes(found);

    printf("Predicted time: %.6g s, by %s", outcome->time, found->algorithm);
    if (outcome->gap > 0)
        printf(", at most %.3g%% above the least possible", 100 * outcome->gap);
    if (found->cluster->run_count && !found->is_imagined)
        printf(", from %s", found->cluster->runs->folder);
    putchar('\n');
    if (found->alone || found->cpus_only.name)
        print_comparison(found, found->alone ? width : 4);
}
