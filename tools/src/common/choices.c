#include "common/choices.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/options.h"
#include "common/program.h"
#include "device/device.h"

enum { GPUS = 512, CORES, THREADS, BACKEND, TYPE, MEM, ARITHMETIC, THROTTLE, MPIRUN };

/* The rows for the block size come first, so that a command can leave them out. */
enum { BLOCK_ROWS = 2 };

static const struct argp_option options[] = {
    {"block", 'k', "K", 0, "The side of a block in elements (default: 256)", 0},
    {"k", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0},
    {"machinefile", 'm', "FILE", 0, "The hosts to use (default: those of the batch job, or else this one)", 0},
    {"mpirun", MPIRUN, "PROGRAM", 0, "The launcher (default: " MPIRUN_PROGRAM ", or in a Slurm job srun)", 0},
    {"gpus", GPUS, "LIST", 0, "The GPUs to use on each host, such as 0,2, all or none (default: those granted)", 0},
    {"cores", CORES, "LIST", 0,
     "The cores to keep to, such as 0-7; with none, cores only feed GPUs (default: all that the job may use)", 0},
    {"threads", THREADS, "N", 0, "The cores of each CPU rank (default: those of a NUMA node)", 0},
    {"backend", BACKEND, "NAME", 0,
     "For the CPU ranks openblas, mkl, blis, acml or gsl; for the GPU ranks cuda, opencl or simulated. "
     "May be given for each",
     0},
    {"type", TYPE, "s|d|c|z", 0, "The type of the elements (default: that of the input, or else d)", 0},
    {"mem", MEM, "SIZE", 0, "The most memory to use on each GPU, such as 8G", 0},
    {"arithmetic", ARITHMETIC, "NAME", 0,
     "On the GPUs: auto (the default) or int8, for int8 where that is faster and as accurate; native; or int8-always",
     0},
    {"throttle", THROTTLE, "GFLOPS", 0, "Slow each GPU to this speed, to imitate a weaker one", 0},
    {"options", 'o', "NAME=VALUE,...", 0, "Suboptions by name, such as type=s,mem=8G", 0},
    {0}};

void choices_absolute(const char *name, char path[PATH_MAX])
{
    char here[PATH_MAX] = "";
    evener_error error;

    if (*name != '/' && !getcwd(here, sizeof here))
        argp_failure(NULL, EXIT_FAILURE, errno, "%s", name);
    program_require(evener_path(path, &error, "%s%s%s", here, *here ? "/" : "", name), &error);
}

static void choose_set(const char *flag, const char *text, chosen_set *set)
{
    evener_error error;

    set->kind = strcasecmp(text, "all") == 0 ? CHOSE_ALL : strcasecmp(text, "none") == 0 ? CHOSE_NONE : CHOSE_LIST;
    if (set->kind == CHOSE_LIST)
        program_require(evener_cores_parse(flag, text, &set->list, &error), &error);
}

static void set_suboption(choices *chosen, const char *key, const char *value)
{
    evener_facts *facts = &chosen->both;
    evener_error error;

    if (strcmp(key, "g") == 0)
        program_usage("choose GPUs with --gpus, not with g=");
    if (strchr(value, ',') || !*value)
        program_usage("%s is '%s'; it takes one value", key, value);
    if (strcmp(key, "threads") == 0) {
        chosen->threads = (int)program_integer(key, value, 1, EVENER_MOST_CORES);
        return;
    }
    if (strcmp(key, "backend") == 0)
        facts = evener_backend_is_gpu(value) ? &chosen->gpu : &chosen->cpu;
    if (strcmp(key, "mem") == 0 || strcmp(key, "throttle") == 0 || strcmp(key, "arithmetic") == 0)
        facts = &chosen->gpu;
    program_require(evener_facts_set(facts, &error, key, "%s", value), &error);
    program_require(evener_arithmetic_of(facts, &(evener_arithmetic){0}, &error), &error);
}

static void set_suboptions(choices *chosen, const char *text)
{
    evener_facts parsed = {0};
    evener_error error;

    program_require(evener_options_parse(text, &parsed, &error), &error);
    for (size_t i = 0; i < parsed.count; i++)
        set_suboption(chosen, parsed.items[i].key, parsed.items[i].value);
    evener_facts_free(&parsed);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    choices *chosen = state->input;
    const struct argp_option *option = options;

    while (option->name && (!key || option->key != key))
        option++;
    if (!option->name)
        return ARGP_ERR_UNKNOWN;
    if (key != 'm' && key != MPIRUN)
        evener_words_add(&chosen->words, "--%s=%s", option->name, text);
    if (key == 'm')
        chosen->machinefile = text;
    else if (key == MPIRUN && strchr(text, '/')) /* it is started in other folders */
        choices_absolute(text, chosen->mpirun);
    else if (key == MPIRUN)
        snprintf(chosen->mpirun, sizeof chosen->mpirun, "%s", text);
    else if (key == GPUS)
        choose_set("--gpus", text, &chosen->gpus);
    else if (key == CORES)
        choose_set("--cores", text, &chosen->cores);
    else if (key == 'o')
        set_suboptions(chosen, text);
    else
        set_suboption(chosen, key == 'k' ? "k" : option->name, text);
    return chosen->words.incomplete ? ENOMEM : 0;
}

static const char heading[] = "Hosts, devices and suboptions:";
static const struct argp all = {.options = options, .parser = parse};
static const struct argp blockless = {.options = options + BLOCK_ROWS, .parser = parse};
const struct argp_child choices_parser[] = {{&all, 0, heading, 1}, {0}};
const struct argp_child choices_parser_without_block[] = {{&blockless, 0, heading, 1}, {0}};

void choices_free(choices *chosen)
{
    evener_words_free(&chosen->words);
    evener_facts_free(&chosen->both);
    evener_facts_free(&chosen->cpu);
    evener_facts_free(&chosen->gpu);
}
