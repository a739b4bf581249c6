#include "engine.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "../common/own.h"
#include "../common/setting.h"
#include "base/thread.h"

/* glibc runs these first of all when the thread that registered them calls exit. */
int at_thread_exit(void (*function)(void *), void *argument, void *owner) __asm__("__cxa_thread_atexit_impl");

enum { CLOSED, OPENING, OPEN, NO_GPU, FAILED, FORKED };

static atomic_int state;
static _Thread_local bool opener;

static char *options;
static evener_type first_type;
static evener_engine *engine;
static evener_error failure;
static pthread_t thread_behind;
static atomic_bool joinable;

static struct {
    __typeof__(evener_engine_open) *evener_engine_open;
    __typeof__(evener_engine_gpus) *evener_engine_gpus;
    __typeof__(evener_engine_offload) *evener_engine_offload;
    __typeof__(evener_engine_tally) *evener_engine_tally;
    __typeof__(feholdexcept) *feholdexcept;
    __typeof__(fesetenv) *fesetenv;
} loaded;

static evener_status load(evener_error *error)
{
    void *library = load_beside(ENGINE_LIBRARY);

#define FIND(name) (loaded.name = (__typeof__(loaded.name))function_at(dlsym(library, #name)))
    if (library && FIND(evener_engine_open) && FIND(evener_engine_gpus) && FIND(evener_engine_offload) &&
        FIND(evener_engine_tally) && FIND(feholdexcept) && FIND(fesetenv))
        return EVENER_OK;
    return evener_fail(error, EVENER_SYSTEM, "%s", dlerror());
}

/* The first product reads the models, pins memory and loads kernels. Better this one than the program's. */
static void rehearse(void)
{
    enum { SIDE = 1024 };
    const size_t bytes = (size_t)evener_element_bytes(first_type) * SIDE * SIDE;
    const evener_shape shape = {first_type,   .m = SIDE,   .n = SIDE,   .k = SIDE,
                                .alpha = {1}, .lda = SIDE, .ldb = SIDE, .ldc = SIDE};
    char *zeros = calloc(2, bytes);
    evener_error ignored;
    bool done;

    if (zeros)
        engine_offload(&(evener_product){shape, zeros, zeros, zeros + bytes}, 1, &done, &ignored);
    free(zeros);
}

static void open_engine(bool behind)
{
    fenv_t programs;

    opener = true;
    evener_status status = load(&failure);
    if (!status) {
        loaded.feholdexcept(&programs);
        if ((status = loaded.evener_engine_open(options, &engine, &failure)))
            evener_describe(&failure, "EVENER_OPTIONS: %s", failure.message);
        loaded.fesetenv(&programs);
    }
    if (status && *users_options())
        fprintf(stderr, "evener: %s; the program's own BLAS does all the work\n", failure.message);
    if (!status && behind)
        rehearse();
    opener = false;
    state = status ? FAILED : engine_has_gpus() || has_option("offload=always") ? OPEN : NO_GPU;
}

static void *opening_thread(void *unused)
{
    open_engine(true);
    return unused;
}

/* Bounded, since this thread may hold a lock that the opening one needs, such as the dynamic loader's. */
static void await_opening(void)
{
    for (int milliseconds = 0; state == OPENING && !opener && milliseconds < 20000; milliseconds++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void before_exit(void *unused)
{
    (void)unused;
    await_opening();
}

/* The thread still frees memory after it has set the state, and not every allocator's locks survive a fork. */
static void before_fork(void)
{
    await_opening();
    if (state != OPENING && atomic_exchange(&joinable, false))
        pthread_timedjoin_np(thread_behind, NULL, &(struct timespec){.tv_sec = time(NULL) + 5});
}

static void in_child(void)
{
    joinable = false;
    state = FORKED;
}

/* Neither exit nor fork may meet CUDA half loaded. atexit alone is too late for that: the handlers that CUDA adds
 * afterwards run before ours. */
__attribute__((constructor)) static void install(void)
{
    pthread_atfork(before_fork, NULL, in_child);
    at_thread_exit(before_exit, NULL, &failure);
}

/* The thread takes the caller's binding. */
static bool open_behind(void)
{
    const bool started = atexit(await_opening) == 0 && evener_thread_start(&thread_behind, opening_thread, NULL) == 0;

    joinable = started;
    return started;
}

static void start(int threads, bool patient)
{
    if (!(options = engine_options(threads, false)) || (!patient && !open_behind()))
        state = CLOSED;
    else if (patient)
        open_engine(false);
}

const char *engine_prepare(evener_type type, int threads, bool patient)
{
    static const char *const reasons[] = {[CLOSED] = "there is no room to open the engine",
                                          [OPENING] = "the engine is opening",
                                          [OPEN] = NULL,
                                          [NO_GPU] = "there is no GPU",
                                          [FAILED] = failure.message,
                                          [FORKED] = "the process was forked"};
    int expected = CLOSED;

    if (state == CLOSED && atomic_compare_exchange_strong(&state, &expected, OPENING)) {
        first_type = type;
        start(threads, patient);
        if (!patient)
            return reasons[OPENING];
    }
    if (patient)
        await_opening();
    return reasons[state];
}

/* The program may trap floating-point exceptions, or look for them after the call as NumPy does. Ours are not its. */
evener_status engine_offload(const evener_product *product, int threads, bool *done, evener_error *error)
{
    fenv_t programs;

    loaded.feholdexcept(&programs);
    const evener_status status = loaded.evener_engine_offload(engine, product, threads, done, error);
    loaded.fesetenv(&programs);
    return status;
}

bool engine_has_gpus(void)
{
    return loaded.evener_engine_gpus(engine) > 0;
}

evener_tally engine_tally(void)
{
    return loaded.evener_engine_tally(engine);
}
