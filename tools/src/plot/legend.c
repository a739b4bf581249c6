#include <math.h>
#include <string.h>

#include "device/device.h"
#include "plot/plot.h"

enum { NAMED = SVG_COLOURS - 1, LINE = 17 };

void plot_drop_marks(char name[])
{
    for (char *mark; (mark = strstr(name, "(R)")) || (mark = strstr(name, "(TM)"));) {
        const char *rest = strchr(mark, ')') + 1;
        memmove(mark, rest, strlen(rest) + 1);
    }
}

plot_group plot_group_of(const evener_facts *facts, const char *fallback)
{
    const char *device = evener_facts_get(facts, "device"), *backend = evener_facts_get(facts, "backend");
    const char *threads = evener_facts_get(facts, "threads"), *options = evener_facts_get(facts, "suboptions");
    bool throttle = evener_facts_get(facts, "throttle") || (options && strstr(options, "throttle="));
    plot_group group = {0};

    snprintf(group.name, sizeof group.name, "%s", device ? device : fallback);
    plot_drop_marks(group.name);
    if (backend && threads && !evener_backend_is_gpu(backend))
        snprintf(group.detail, sizeof group.detail, "%s, %s thread%s%s", backend, threads,
                 strcmp(threads, "1") == 0 ? "" : "s", throttle ? ", throttled" : "");
    else if (backend)
        snprintf(group.detail, sizeof group.detail, "%s%s", backend, throttle ? ", throttled" : "");
    return group;
}

size_t plot_legend_find(const plot_legend *legend, plot_group group)
{
    size_t at = 0;

    while (at < legend->count && at < NAMED &&
           (strcmp(legend->groups[at].name, group.name) != 0 || strcmp(legend->groups[at].detail, group.detail) != 0))
        at++;
    return at;
}

void plot_legend_add(plot_legend *legend, plot_group group, double weight)
{
    size_t at = plot_legend_find(legend, group);

    if (at == legend->count)
        legend->count++;
    else if (at < NAMED && legend->groups[at].weight >= weight)
        return;
    group.weight = weight;
    for (; at > 0 && legend->groups[at - 1].weight < weight; at--)
        legend->groups[at] = legend->groups[at - 1];
    legend->groups[at] = group;
    legend->groups[NAMED] = (plot_group){.name = "Others"};
}

void plot_legend_count(plot_legend *legend, size_t index, double units, double time)
{
    plot_group *group = &legend->groups[index];

    group->devices++;
    group->idle += units <= 0;
    group->units += units;
    group->time = fmax(group->time, time);
}

void plot_legend_draw(FILE *out, const plot_legend *legend, double x, double units)
{
    double y = SVG_TOP + 6;

    for (const plot_group *group = legend->groups; group < legend->groups + legend->count; group++, y += LINE + 12) {
        svg_key(out, x, y, (size_t)(group - legend->groups), group->name);
        if (*group->detail)
            svg_text(out, x + 19, y += LINE, "faint", 30, "%s", group->detail);
        if (group->idle)
            svg_text(out, x + 19, y += LINE, "faint", 30, "%zu of %zu idle", group->idle, group->devices);
        if (group->devices == group->idle)
            continue;

        const evener_label ranks = evener_format("%zu ranks: ", group->devices - group->idle);
        svg_text(out, x + 19, y += LINE, "faint", 34, "%s%.3g%% in %s", group->devices > 1 ? ranks.text : "",
                 100 * group->units / units, svg_seconds(group->time).text);
    }
}
