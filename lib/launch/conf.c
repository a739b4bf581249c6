#include "launch/conf.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/lines.h"
#include "base/number.h"
#include "base/options.h"
#include "base/words.h"
#include "platform/hosts.h"
#include "platform/machine.h"

enum { HOST, RANK, BIND, DEVICE, OPTIONS };

static evener_status read_device(char *const words[], evener_conf_rank *rank, evener_error *error)
{
    bool gpu = strcasecmp(words[DEVICE], "gpu") == 0;
    evener_status status = EVENER_OK;

    if (!gpu && strcasecmp(words[DEVICE], "cpu") != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the device is '%s'; it must be cpu or gpu", words[DEVICE]);
    for (char *const *word = words + OPTIONS; *word && !status; word++)
        status = evener_options_parse(*word, &rank->options, error);
    if (status || gpu == (evener_facts_get(&rank->options, "g") != NULL))
        return status;
    return gpu ? evener_facts_set(&rank->options, error, "g", "0")
               : evener_fail(error, EVENER_BAD_INPUT, "the device is cpu, but the suboptions choose a GPU");
}

static evener_status add_rank(evener_conf *conf, char *const words[], evener_error *error)
{
    bool bound = strcasecmp(words[BIND], "na") != 0 && strcasecmp(words[BIND], "all") != 0;
    const char *colon = strchr(words[BIND], ':');
    evener_status status;

    if ((status = evener_host_check(words[HOST], error)) ||
        (status = evener_parse_integer("the rank", words[RANK], 0, INT_MAX, &(int64_t){0}, error)) ||
        (bound && (status = evener_cores_parse("bind", colon ? colon + 1 : words[BIND], &(evener_cores){0}, error))))
        return status;
    if (conf->count && bound != (conf->ranks[0].core_list != NULL))
        return evener_fail(error, EVENER_BAD_INPUT, "bind is '%s'; give cores on every line, or on none", words[BIND]);

    if (!evener_grow(conf->ranks, conf->count))
        return evener_no_memory(error);
    evener_conf_rank *rank = &conf->ranks[conf->count++];
    *rank = (evener_conf_rank){.host = strdup(words[HOST]), .core_list = bound ? strdup(words[BIND]) : NULL};
    return rank->host && (rank->core_list || !bound) ? read_device(words, rank, error) : evener_no_memory(error);
}

static evener_status read_line(char *line, void *conf, evener_error *error)
{
    evener_words words = {0};
    evener_status status = evener_words_split(line, &words, error);

    if (!status && words.count)
        status = words.count >= OPTIONS ? add_rank(conf, words.items, error)
                                        : evener_fail(error, EVENER_BAD_INPUT,
                                                      "a line must have the form: HOST RANK BIND cpu|gpu [SUBOPTIONS]");
    evener_words_free(&words);
    return status;
}

evener_status evener_conf_read(const char *path, evener_conf *conf, evener_error *error)
{
    *conf = (evener_conf){0};

    evener_status status = evener_lines_read(path, read_line, conf, error);
    return status || conf->count ? status : evener_fail(error, EVENER_BAD_INPUT, "%s names no process", path);
}

void evener_conf_free(evener_conf *conf)
{
    for (size_t i = 0; i < conf->count; i++) {
        free(conf->ranks[i].host);
        free(conf->ranks[i].core_list);
        evener_facts_free(&conf->ranks[i].options);
    }
    free(conf->ranks);
    *conf = (evener_conf){0};
}
