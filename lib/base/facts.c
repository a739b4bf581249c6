#include <evener/facts.h>

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/number.h"

static evener_fact *find(const evener_facts *facts, const char *key)
{
    for (size_t i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i].key, key) == 0)
            return &facts->items[i];
    return NULL;
}

static evener_fact *append(evener_facts *facts, const char *key)
{
    if (!evener_grow(facts->items, facts->count))
        return NULL;
    facts->items[facts->count] = (evener_fact){.key = strdup(key)};
    return facts->items[facts->count].key ? &facts->items[facts->count++] : NULL;
}

evener_status evener_facts_set(evener_facts *facts, evener_error *error, const char *key, const char *format, ...)
{
    error = error ? error : &(evener_error){0};
    char *value;
    va_list arguments;

    va_start(arguments, format);
    locale_t callers = evener_use_c_locale();
    int length = vasprintf(&value, format, arguments);
    uselocale(callers);
    va_end(arguments);
    if (length < 0)
        return evener_no_memory(error);

    evener_fact *fact = find(facts, key);
    if (!fact && !(fact = append(facts, key))) {
        free(value);
        return evener_no_memory(error);
    }
    free(fact->value);
    fact->value = value;
    return EVENER_OK;
}

evener_status evener_facts_merge(evener_facts *facts, const evener_facts *more, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < more->count && !status; i++)
        status = evener_facts_set(facts, error, more->items[i].key, "%s", more->items[i].value);
    return status;
}

void evener_facts_free(evener_facts *facts)
{
    for (size_t i = 0; i < facts->count; i++) {
        free(facts->items[i].key);
        free(facts->items[i].value);
    }
    free(facts->items);
    *facts = (evener_facts){0};
}

const char *evener_facts_get(const evener_facts *facts, const char *key)
{
    const evener_fact *fact = find(facts, key);

    return fact ? fact->value : NULL;
}

evener_status evener_facts_integer(const evener_facts *facts, const char *key, int64_t least, int64_t most,
                                   int64_t *value, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    const char *text = evener_facts_get(facts, key);

    return text ? evener_parse_integer(key, text, least, most, value, error) : EVENER_OK;
}

evener_status evener_facts_real(const evener_facts *facts, const char *key, double *value, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    const char *text = evener_facts_get(facts, key);

    return text ? evener_parse_real(key, text, value, error) : EVENER_OK;
}

evener_status evener_facts_bytes(const evener_facts *facts, const char *key, int64_t *value, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    const char *text = evener_facts_get(facts, key);

    return text ? evener_parse_bytes(key, text, value, error) : EVENER_OK;
}
