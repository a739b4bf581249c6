/* Times Evener's potrf or getrf from malloc's memory against cuSOLVER's on resident data, by turns, and checks each of
 * Evener's factors by a solve. Prints the median seconds as JSON. */
#include <cusolverDn.h>
#include <err.h>
#include <evener/evener.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/statistics.h"
#include "blas3/product.h"
#include "common/program.h"

enum { THREADS = 16, MOST_ROUNDS = 32, MOST_CONTENDERS = 8 };

typedef struct {
    bool lu, upper;
    int64_t n;
    double *a, *sums; /* each thread's part of A times a vector of ones */
    int64_t *pivots;
} matrix;

static evener_error trouble;

#define REQUIRE(call) ((call) ? errx(1, "%s failed: %s", #call, trouble.message) : (void)0)

/* Uniform entries. Cholesky's diagonal is only a little larger than it must be. */
static void fill_columns(void *context, int thread)
{
    const matrix *m = context;
    const int64_t n = m->n;
    double *sums = memset(m->sums + thread * n, 0, (size_t)n * sizeof *sums);

    for (int64_t j = thread; j < n; j += THREADS) {
        double *column = m->a + j * n, mirrored = 0;
        evener_fill_random(EVENER_D, column, (evener_range){j * n, n}, 1);
        if (!m->lu)
            column[j] = 2 * sqrt((double)n);
        for (int64_t i = m->lu || m->upper ? 0 : j, end = m->upper ? j + 1 : n; i < end; i++)
            sums[i] += column[i], mirrored += column[i];
        sums[j] += m->lu ? 0 : mirrored - column[j];
    }
}

static void check(evener_engine *engine, const matrix *m)
{
    const int64_t n = m->n;

    for (int64_t i = n; i < THREADS * n; i++)
        m->sums[i % n] += m->sums[i];
    REQUIRE(
        m->lu ? evener_dgetrs(engine, EVENER_COLUMN_MAJOR, EVENER_PLAIN, n, 1, m->a, n, m->pivots, m->sums, n, &trouble)
              : evener_dpotrs(engine, EVENER_COLUMN_MAJOR, m->upper ? EVENER_UPPER : EVENER_LOWER, n, 1, m->a, n,
                              m->sums, n, &trouble));
    for (int64_t i = 0; i < n; i++)
        if (!(fabs(m->sums[i] - 1) < 1e-5))
            errx(1, "the solution has %.17g for 1", m->sums[i]);
}

static double time_evener(evener_engine *engine, matrix *m, bool checks)
{
    evener_parallel(THREADS, fill_columns, m);

    const double start = evener_now();
    REQUIRE(m->lu ? evener_dgetrf(engine, EVENER_COLUMN_MAJOR, m->n, m->n, m->a, m->n, m->pivots, NULL, &trouble)
                  : evener_dpotrf(engine, EVENER_COLUMN_MAJOR, m->upper ? EVENER_UPPER : EVENER_LOWER, m->n, m->a, m->n,
                                  NULL, &trouble));
    const double seconds = evener_now() - start;
    if (checks)
        check(engine, m);
    return seconds;
}

/* The lower triangle, on which cuSOLVER is faster. */
static double time_resident(cusolverDnHandle_t solver, matrix *m)
{
    const int64_t n = m->n;
    const size_t bytes = (size_t)(n * n) * sizeof(double);
    size_t device_bytes, host_bytes;
    void *a, *work, *pivots;
    int info;

    evener_parallel(THREADS, fill_columns, m);
    REQUIRE(cudaMalloc(&a, bytes) || cudaMalloc(&pivots, (size_t)(n + 1) * sizeof(int64_t)));
    REQUIRE(cudaMemcpy(a, m->a, bytes, cudaMemcpyHostToDevice));
    REQUIRE(m->lu ? cusolverDnXgetrf_bufferSize(solver, NULL, n, n, CUDA_R_64F, a, n, CUDA_R_64F, &device_bytes,
                                                &host_bytes)
                  : cusolverDnXpotrf_bufferSize(solver, NULL, CUBLAS_FILL_MODE_LOWER, n, CUDA_R_64F, a, n, CUDA_R_64F,
                                                &device_bytes, &host_bytes));
    void *host_work = malloc(host_bytes + 1), *device_info = (int64_t *)pivots + n;
    REQUIRE(cudaMalloc(&work, device_bytes) || cudaDeviceSynchronize());

    const double start = evener_now();
    REQUIRE(m->lu ? cusolverDnXgetrf(solver, NULL, n, n, CUDA_R_64F, a, n, pivots, CUDA_R_64F, work, device_bytes,
                                     host_work, host_bytes, device_info)
                  : cusolverDnXpotrf(solver, NULL, CUBLAS_FILL_MODE_LOWER, n, CUDA_R_64F, a, n, CUDA_R_64F, work,
                                     device_bytes, host_work, host_bytes, device_info));
    REQUIRE(cudaDeviceSynchronize());
    const double seconds = evener_now() - start;
    REQUIRE(cudaMemcpy(&info, device_info, sizeof info, cudaMemcpyDeviceToHost) || info);
    REQUIRE(cudaFree(a) || cudaFree(work) || cudaFree(pivots));
    free(host_work);
    return seconds;
}

static evener_engine *engine_for(const char *contender, const char *options, int64_t n)
{
    const bool capped = strcmp(contender, "capped") == 0;
    evener_engine *engine = NULL;
    char *text;

    if (strcmp(contender, "resident") == 0)
        return NULL;
    if (!capped && strcmp(contender, "evener") != 0 && strcmp(contender, "upper") != 0)
        program_usage("there is no contender %s", contender);
    REQUIRE(asprintf(&text, capped ? "%s,mem=%ldK" : "%s", options, (long)(n * n / 512)) < 0);
    REQUIRE(evener_engine_open(text, &engine, &trouble));
    free(text);
    return engine;
}

int main(int argc, char **argv)
{
    static double seconds[MOST_CONTENDERS][MOST_ROUNDS];
    int64_t rounds = 3;
    const char *options = "gpus=0,arithmetic=native";
    const program_option flags[] = {
        {"rounds", 'r', "COUNT", "timed runs of each (default 3)", .integer = &rounds, 1, MOST_ROUNDS},
        {"options", 'o', "LIST", "the engine's suboptions (default gpus=0,arithmetic=native)", .text = &options},
        {0}};
    char **words = program_parse(
        &(program_command){"factorise", flags,
                           "Contenders: evener, capped (with a quarter of the matrix's bytes on the GPU), upper "
                           "(potrf on that triangle), resident.",
                           .arguments = "potrf|getrf N CONTENDER..."},
        argc, argv);
    const int count = (int)(argv + argc - words) - 2;
    evener_engine *engines[MOST_CONTENDERS];
    cusolverDnHandle_t solver = NULL;
    json_t *row = json_object();
    struct rusage usage;

    if (count < 1 || count > MOST_CONTENDERS || (strcmp(words[0], "potrf") != 0 && strcmp(words[0], "getrf") != 0))
        program_usage("give potrf or getrf, N and a contender");
    const int64_t n = program_integer("N", words[1], 16, 1 << 20);
    matrix m = {*words[0] == 'g', .a = malloc((size_t)(n * n) * sizeof(double)),
                .sums = malloc((size_t)(THREADS * n) * sizeof(double)), .pivots = malloc((size_t)n * sizeof(int64_t))};
    REQUIRE(!m.a || !m.sums || !m.pivots);

    /* Round -1 loads libraries and kernels, on a matrix that is no larger than that needs. */
    for (int round = -1; round < rounds; round++)
        for (int i = 0; i < count; i++) {
            if (round < 0 && !(engines[i] = engine_for(words[2 + i], options, n)))
                REQUIRE(cusolverDnCreate(&solver));
            m.n = round < 0 ? evener_min(n, 16384) : n;
            m.upper = !m.lu && strcmp(words[2 + i], "upper") == 0;
            seconds[i][round < 0 ? 0 : round] =
                engines[i] ? time_evener(engines[i], &m, round == rounds - 1) : time_resident(solver, &m);
            if (round == rounds - 1)
                evener_engine_close(engines[i]);
        }
    for (int i = 0; i < count; i++)
        json_object_set_new(row, words[2 + i], json_real(evener_median(seconds[i], (size_t)rounds)));
    getrusage(RUSAGE_SELF, &usage);
    json_object_set_new(row, "other_bytes", json_integer(usage.ru_maxrss * 1024 - n * n * (int64_t)sizeof(double)));
    free(m.a), free(m.sums), free(m.pivots);
    return program_finish(program_print_json(row, &trouble), &trouble);
}
