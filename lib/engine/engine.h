/* The engine's calls for Evener's own ways in. They take products by columns, whose arguments the caller has checked.
 *
 * Suboptions of evener_engine_open:
 *   gpus      none, all, or numbers with colons between them; g=N is gpus=N. By default, this process's share
 *   backend   cuda, opencl or simulated for the GPUs, or a BLAS for the CPU
 *   threads   those that copy for the GPUs; by default the process's cores
 *   mem, throttle, arithmetic   for each GPU
 *   sharers   the processes that use these GPUs at once, and so divide their memory
 *   offload   auto, or always: every product goes to the GPUs, however small, and in int8 under arithmetic=int8
 *   measure   yes, or no: a device with no cached model is not used, unless offload=always */
#ifndef EVENER_ENGINE_ENGINE_H
#define EVENER_ENGINE_ENGINE_H

#include <sched.h>

#include <evener/backend.h>
#include <evener/facts.h>

#include "blas3/call.h"
#include "engine/worth.h"

/* Whether the calling thread rounds to nearest. It needs no libm, which the drop-ins do not link. */
static inline bool evener_rounds_to_nearest(void)
{
    volatile double one = 1, tiny = 0x1p-80;
    volatile double above = one + tiny, below = one - tiny;

    return above == below;
}

/* The reason to use no GPU when it does not. */
#define EVENER_ROUNDING_IS_DIRECTED "the program does not round to nearest, as GPUs do"

/* The process's place among the ranks of its host, as Open MPI, MPICH and its kin, or srun tell it. */
evener_range evener_launched_place(void);

/* What an engine is for. Zeroed, it is that of evener_engine_open. */
typedef struct {
    /* The process's place among those of its host that see the same GPUs. With no count, the launcher is asked. */
    evener_range place;
    /* The caller has a BLAS of its own, so ours is not loaded, unless offload=always finds no GPU. */
    bool offloads_only;
} evener_engine_use;

evener_status evener_engine_open_for(evener_engine_use use, const char *suboptions, evener_engine **engine,
                                     evener_error *error);

/* No failure of a GPU is an error here, since a C whose old entries are needed is always staged. Under offload=always
 * it gives EVENER_NO_ROOM if no GPU has the memory, and C is unchanged. */
evener_status evener_engine_multiply(evener_engine *engine, const evener_product *product, evener_error *error);
/* The same. Sets *reason to why it was not done by GPUs, or to NULL if they took part and none failed. */
evener_status evener_engine_multiply_and_explain(evener_engine *engine, const evener_product *product,
                                                 const char **reason, evener_error *error);
/* As the public calls do it: GPUs copy straight into a C from evener_alloc, whatever beta is. */
evener_status evener_engine_multiply_directly(evener_engine *engine, const evener_product *product,
                                              evener_error *error);
evener_status evener_engine_multiply_on_cpu(evener_engine *engine, const evener_product *product, evener_error *error);
/* Slowly, but on threads that round as the caller does, and with no memory that a BLAS might lack. */
evener_status evener_engine_multiply_plainly(const evener_engine *engine, const evener_product *product,
                                             evener_error *error);

/* What the public calls of one routine have come to, as `evener exec` tells it of a program's. */
typedef struct {
    char routine[16];
    int64_t calls, offloaded;
    double seconds, saved;
    const char *reason; /* why no GPU did the longest of the other calls; NULL if there are none */
} evener_account;

/* Gives that of each routine, and then false. Any thread may ask. */
bool evener_engine_account(const evener_engine *engine, size_t index, evener_account *account);

/* Copies the lower triangle of a matrix by columns onto the upper, on the engine's cores. */
void evener_engine_mirror(const evener_engine *engine, evener_type type, int64_t n, void *matrix, int64_t ld);

/* Treats whole pages of Evener's own as if they came from evener_alloc, until evener_free, which then only unpins them.
 * False when out of memory. */
bool evener_engine_adopt(evener_engine *engine, void *memory, size_t bytes);

/* False for memory that lies on a GPU. */
bool evener_engine_can_reach(const evener_engine *engine, const void *memory);

/* The seconds that evener_engine_multiply is predicted to take on malloc's memory, while all that share the GPUs do
 * the same. Measures if it has to. */
evener_status evener_engine_predict(evener_engine *engine, const evener_shape *shape, double *seconds,
                                    evener_error *error);

/* The bytes a second that the GPUs' threads copy in the host's memory; 0 until that has been measured, with the models.
 * For an engine that no other thread is using. */
double evener_engine_staging_rate(const evener_engine *engine);

/* The seconds that a good BLAS on `threads` threads would take; 0 if there is no model of the CPU. */
double evener_engine_predict_blas(evener_engine *engine, const evener_shape *shape, int threads);

/* The BLAS that a program brought along. */
typedef struct {
    double seconds; /* that it would take over the product */
    /* Finishes what failed GPUs leave, and gets only single gemms, whatever the routine. It cannot fail, and any thread
     * may call it. */
    evener_status (*multiply)(void *context, const evener_product *part, evener_error *error);
    void *context;
} evener_host_blas;

/* Multiplies on the GPUs if the models say that this is clearly faster than the host's BLAS, and they are free and have
 * kept to their predicted times of late. Under offload=always it multiplies unless the GPUs have no room, on the CPU if
 * there never were any or there is no arithmetic: then it says so in `why`, which it leaves alone if the GPUs work.
 * Otherwise it touches nothing, says why, and returns false. */
bool evener_engine_offload(evener_engine *engine, const evener_product *product, const evener_host_blas *host,
                           evener_error *why);

/* Whether a model of this type would have to be measured. Reads the cache, and runs nothing. */
bool evener_engine_lacks_model(evener_engine *engine, evener_type type);
/* Whether that would also compile a GPU's kernels. Drivers keep those that were compiled for a cached model. */
bool evener_engine_must_compile(evener_engine *engine, evener_type type);

/* After evener_engine_measure: NULL, or why the next program will not find a measured model in the cache. */
const char *evener_engine_unkept(const evener_engine *engine);

/* The suboption gpus or g; NULL if that is missing, or all. */
const char *evener_listed_gpus(const evener_facts *options);

/* For a rank that shares its cores with others at work on the same product: lowers the threads of the CPU's BLAS, which
 * may be the program's too, to the engine's. Returns the count to restore afterwards; 0 if nothing changed. */
int evener_engine_limit_blas(evener_engine *engine);
void evener_engine_restore_blas(evener_engine *engine, int threads);

/* Those that the process was given, for any thread that works with the engine. They last as long as it does. */
const cpu_set_t *evener_engine_cpus(const evener_engine *engine);

/* Those that are in use now. */
int evener_engine_gpus(const evener_engine *engine);
/* The processes that use each of them, this one included. */
int evener_engine_sharers(const evener_engine *engine);
/* A hash of the GPUs that are in use, the same in all their sharers; 0 if there are no others. */
uint64_t evener_engine_shared_gpus(const evener_engine *engine);

/* NULL, or why a child of fork cannot use a GPU. */
const char *evener_engine_fork_notice(const evener_engine *engine);

#endif
