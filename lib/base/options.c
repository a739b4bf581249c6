#include "base/options.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"

static evener_status add(char *item, evener_facts *options, evener_error *error)
{
    char *value = item;
    const char *key = strsep(&value, "=");

    if (!*key || !value || !*value)
        return evener_fail(error, EVENER_BAD_INPUT, "suboption '%s' must have the form name=value", key);
    if (strchr(value, '='))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is '%s'; put commas between suboptions", key, value);
    if (strcmp(key, "id") == 0)
        key = "g";
    if (strcmp(key, "OMP_NUM_THREADS") == 0)
        key = "threads";

    const char *earlier = evener_facts_get(options, key);
    if (earlier && strcmp(earlier, value) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "suboption %s is given twice, as %s and %s", key, earlier, value);
    return evener_facts_set(options, error, key, "%s", value);
}

evener_status evener_options_parse(const char *text, evener_facts *options, evener_error *error)
{
    char *copy = strdup(text), *rest = copy;
    evener_status status = copy ? EVENER_OK : evener_no_memory(error);

    while (rest && !status) {
        char *item = strsep(&rest, ",");
        item += strspn(item, " ");
        if (*item)
            status = add(item, options, error);
    }
    free(copy);
    return status;
}

static bool is_known(const char *key, const char *const known[])
{
    return evener_position(key, known, strcmp) >= 0 || evener_is_one_of(key, "g", "threads", "node");
}

evener_status evener_options_check(const evener_facts *options, const char *const known[], evener_error *error)
{
    for (size_t i = 0; i < options->count; i++) {
        if (is_known(options->items[i].key, known))
            continue;
        evener_describe(error, "unknown suboption '%s'; the known ones are g, threads, node", options->items[i].key);
        for (; known && *known; known++)
            evener_describe(error, "%s, %s", error->message, *known);
        return EVENER_BAD_INPUT;
    }
    int64_t node;
    return evener_facts_integer(options, "node", 0, INT_MAX, &node, error);
}

char *evener_options_text(const evener_facts *options)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);

    if (!stream)
        return NULL;
    for (size_t i = 0; i < options->count; i++)
        fprintf(stream, "%s%s=%s", i ? "," : "", options->items[i].key, options->items[i].value);
    return fclose(stream) == 0 ? text : NULL;
}

evener_status evener_options_choice(const evener_facts *options, const char *key, const char *const names[],
                                    int *choice, evener_error *error)
{
    const char *text = evener_facts_get(options, key);
    char list[128] = "";

    for (*choice = 0; names[*choice]; ++*choice) {
        if (!text || strcasecmp(text, names[*choice]) == 0)
            return EVENER_OK;
        const size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%s",
                 !length              ? ""
                 : names[*choice + 1] ? ", "
                                      : " or ",
                 names[*choice]);
    }
    return evener_fail(error, EVENER_BAD_INPUT, "%s is '%s'; it must be %s", key, text, list);
}
