/* One process's work. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/options.h"
#include "common/program.h"
#include "device/device.h"
#include "engine/engine.h"
#include "io/out_of_core.h"
#include "multiply/multiply.h"
#include "platform/memory.h"

/* A smaller product does not wait for the devices to be measured. */
static const double least_predicted_flops = 1e9;

static const char *volatile guarded;

static void remove_draft(int number)
{
    unlink(guarded);
    raise(number);
}

void multiply_guard(const char *draft)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};

    guarded = draft;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction old, action = {.sa_handler = remove_draft, .sa_flags = (int)SA_RESETHAND};
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
}

evener_status multiply_open(multiply_task *task, evener_error *error)
{
    const evener_facts *options = &task->given.chosen.both;
    evener_type type = EVENER_D;
    evener_status status;

    task->start = evener_now();
    task->part.host = evener_this_host();
    task->b.descriptor = -1;
    for (int i = 0; i < 2; i++)
        task->stamps[i] = evener_stamp_of(task->given.factors[i]);
    if ((status = evener_matrix_open(task->given.factors[0], &task->a, error)) ||
        (status = evener_matrix_open(task->given.factors[1], &task->b, error)) ||
        (status = evener_type_of(options, &type, error)))
        return status;
    return evener_matrix_product(&task->a, &task->b, evener_facts_get(options, "type") ? &type : NULL, &task->c, error);
}

void multiply_close(multiply_task *task)
{
    evener_engine_close(task->engine);
    evener_matrix_close(&task->a);
    evener_matrix_close(&task->b);
    choices_free(&task->given.chosen);
}

static evener_status bind_cores(const choices *chosen, int *threads, evener_error *error)
{
    evener_machine machine;
    evener_status status = evener_machine_open(&machine, false, error);

    if (!status && chosen->cores.kind == CHOSE_LIST &&
        !(status = evener_machine_keep_to(&machine, &chosen->cores.list, error)) &&
        hwloc_set_cpubind(machine.topology, machine.allowed, HWLOC_CPUBIND_PROCESS) != 0)
        status = evener_file_error(error, "--cores");
    if (!status)
        *threads = chosen->threads ? chosen->threads : evener_machine_usable(&machine);
    evener_machine_close(&machine);
    return status;
}

/* The engine leaves the BLAS's threads to the environment. */
static void set_blas_threads(int threads)
{
    static const char *const names[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
                                        "BLIS_NUM_THREADS"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        setenv(names[i], evener_format("%d", threads).text, 1);
}

static evener_status choose_gpus(const chosen_set *gpus, evener_facts *options, evener_error *error)
{
    evener_status status = gpus->kind == CHOSE_NONE || gpus->kind == CHOSE_ALL
                               ? evener_facts_set(options, error, "gpus", gpus->kind == CHOSE_ALL ? "all" : "none")
                               : EVENER_OK;

    for (int gpu = 0; gpus->kind == CHOSE_LIST && gpu < EVENER_MOST_CORES && !status; gpu++) {
        const char *earlier = evener_facts_get(options, "gpus");
        if (gpus->list.has[gpu])
            status =
                evener_facts_set(options, error, "gpus", "%s%s%d", earlier ? earlier : "", earlier ? ":" : "", gpu);
    }
    return status;
}

static evener_status engine_options(const choices *chosen, int threads, evener_facts *options, evener_error *error)
{
    evener_status status = choose_gpus(&chosen->gpus, options, error);

    if (evener_facts_get(&chosen->cpu, "backend") && evener_facts_get(&chosen->gpu, "backend"))
        return evener_fail(error, EVENER_BAD_INPUT, "give --backend once: for the CPU, or for the GPUs");
    for (const evener_fact *fact = chosen->both.items; fact < chosen->both.items + chosen->both.count; fact++)
        if (!status && strcmp(fact->key, "type") != 0)
            status = evener_facts_set(options, error, fact->key, "%s", fact->value);
    if (status || (status = evener_facts_merge(options, &chosen->cpu, error)) ||
        (status = evener_facts_merge(options, &chosen->gpu, error)) ||
        (status = evener_facts_set(options, error, "threads", "%d", threads)))
        return status;
    return chosen->cores.kind == CHOSE_NONE ? evener_facts_set(options, error, "offload", "always") : EVENER_OK;
}

static void say_notices(const multiply_task *task)
{
    for (const char *notice; task->engine && (notice = evener_engine_notice(task->engine));)
        program_say("warning: %s: %s", task->part.host.text, notice);
}

static evener_status open_engine(multiply_task *task, evener_error *error)
{
    const multiply_arguments *given = &task->given;
    evener_facts options = {0};
    char *text = NULL;
    evener_status status = engine_options(&given->chosen, task->settings.threads, &options, error);

    if (!status)
        status = (text = evener_options_text(&options))
                     ? evener_engine_open_for((evener_engine_use){.place = task->place}, text, &task->engine, error)
                     : evener_no_memory(error);
    if (!status && !(task->part.gpus = evener_engine_gpus(task->engine)) && given->chosen.cores.kind == CHOSE_NONE)
        status = evener_fail(error, EVENER_NO_DEVICE, "no device is left to use: there is no GPU, and --cores is none");
    say_notices(task);
    free(text);
    evener_facts_free(&options);
    return status;
}

evener_status multiply_open_engine(multiply_task *task, evener_range place, evener_error *error)
{
    const multiply_arguments *given = &task->given;
    const int64_t memory = given->memory ? given->memory : evener_host_memory().available / 2;

    task->place = place;
    task->settings = (evener_out_of_core_settings){.budget = memory / place.count, .unchecked = given->unchecked};
    if (given->chosen.threads)
        set_blas_threads(given->chosen.threads);

    const evener_status status = bind_cores(&given->chosen, &task->settings.threads, error);
    return status ? status : open_engine(task, error);
}

evener_shape multiply_shape(const multiply_task *task)
{
    return evener_plain_shape(evener_matrix_type(&task->c), task->c.rows, task->c.columns, task->a.columns);
}

/* Under auto, integers that only native arithmetic keeps exact get that. */
static evener_status check_range(multiply_task *task, evener_block block, evener_error *error)
{
    const evener_type type = evener_matrix_type(&task->c);
    evener_arithmetic arithmetic;
    evener_status status = evener_arithmetic_of(&task->given.chosen.gpu, &arithmetic, error);

    if (status)
        return status;
    const bool int8 = arithmetic != EVENER_NATIVE && task->part.gpus > 0;
    status = evener_check_overflow(&task->a, &task->b, block, type, int8, &task->settings, error);
    if (!status || !int8 || arithmetic != EVENER_INT8_AUTO)
        return status;
    if ((status = evener_check_overflow(&task->a, &task->b, block, type, false, &task->settings, error)) ||
        (status = evener_facts_set(&task->given.chosen.gpu, error, "arithmetic", "native")))
        return status;
    evener_engine_close(task->engine);
    task->engine = NULL;
    return open_engine(task, error);
}

/* A factor that has changed also explains any failure to read it or to pass the check. */
static evener_status check_stamps(const multiply_task *task, evener_status status, evener_error *error)
{
    for (int i = 0; i < 2; i++)
        if (evener_changed_since(task->given.factors[i], &task->stamps[i]))
            return evener_fail(error, EVENER_BAD_INPUT, "%s: the file changed while in use, so no product was written",
                               task->given.factors[i]);
    return status;
}

static evener_status multiply_box(multiply_task *task, evener_block block, evener_box box, void *terms,
                                  evener_error *error)
{
    multiply_part *part = &task->part;
    const evener_shape shape =
        evener_plain_shape(evener_matrix_type(&task->c), box.rows.count, box.columns.count, box.k.count);
    evener_status status = evener_flops(&shape) < least_predicted_flops
                               ? EVENER_OK
                               : evener_engine_predict(task->engine, &shape, &part->predicted, error);

    const double start = evener_now();
    if (!status && !(status = check_range(task, block, error)))
        status = terms ? evener_out_of_core_terms(task->engine, &task->a, &task->b, &task->c, box.k, terms,
                                                  &task->settings, &part->tally, error)
                       : evener_out_of_core_gemm(task->engine, &task->a, &task->b, &task->c, block, &task->settings,
                                                 &part->tally, error);
    part->box = box;
    part->int8 = evener_engine_tally(task->engine);
    part->seconds = evener_now() - start;
    say_notices(task);
    return check_stamps(task, status, error);
}

evener_status multiply_block(multiply_task *task, evener_block block, evener_error *error)
{
    return multiply_box(task, block, (evener_box){block.rows, block.columns, {0, task->a.columns}}, NULL, error);
}

evener_status multiply_terms(multiply_task *task, evener_block block, evener_range k, void *terms, evener_error *error)
{
    return multiply_box(task, block, (evener_box){{0, task->c.rows}, {0, task->c.columns}, k}, terms, error);
}
