/* LAPACK's operations through cuSOLVER. It is large and most programs never need it, so it is loaded at its first use.
 * Its routines differ from type to type only in what their pointers point to, and are declared here once for all. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

#include "card.h"

#if CUDART_VERSION >= 13000
#define CUSOLVER "libcusolver.so.12"
#else
#define CUSOLVER "libcusolver.so.11"
#endif

enum { SOLVER_ALLOC_FAILED = 2 };

struct cuda_solver {
    int (*create)(void **handle), (*destroy)(void *handle), (*set_stream)(void *handle, cudaStream_t);
    struct {
        int (*potrf_size)(void *handle, cublasFillMode_t, int n, void *a, int lda, int *elements);
        int (*potrf)(void *handle, cublasFillMode_t, int n, void *a, int lda, void *work, int elements, int *info);
        int (*getrf_size)(void *handle, int m, int n, void *a, int lda, int *elements);
        int (*getrf)(void *handle, int m, int n, void *a, int lda, void *work, void *pivots, int *info);
        int (*laswp)(void *handle, int n, void *a, int lda, int first, int last, const void *pivots, int step);
    } typed[4];
    int (*syevd_size)(void *handle, void *parameters, int vectors, cublasFillMode_t, int64_t n, cudaDataType,
                      const void *a, int64_t lda, cudaDataType, const void *values, cudaDataType, size_t *bytes,
                      size_t *host_bytes);
    int (*syevd)(void *handle, void *parameters, int vectors, cublasFillMode_t, int64_t n, cudaDataType, void *a,
                 int64_t lda, cudaDataType, void *values, cudaDataType, void *work, size_t bytes, void *host_work,
                 size_t host_bytes, int *info);

    void *handles[EVENER_DEVICE_STREAMS]; /* for the streams that compute */
    void *host_work;
    size_t host_bytes;
    cudaStream_t other_stream; /* the one of EVENER_COMPUTE_TOO's two that is not in use */
    bool urgent;               /* the one in use has priority */
};

static evener_status check_solver(int result, const char *doing, evener_error *error)
{
    if (result == SOLVER_ALLOC_FAILED)
        return evener_fail(error, EVENER_NO_ROOM, "cuSOLVER failed %s: the GPU's memory is full", doing);
    return result ? evener_fail(error, EVENER_NO_DEVICE, "cuSOLVER failed %s, with status %d", doing, result)
                  : EVENER_OK;
}

static bool find(void *library, const char *letter, const char *stem, void *function)
{
    char name[64];

    snprintf(name, sizeof name, "cusolverDn%.1s%s", letter, stem);
    void *address = dlsym(library, name);
    memcpy(function, (void *)&address, sizeof address);
    return address != NULL;
}

static bool find_all(struct cuda_solver *s)
{
    void *library = dlopen(CUSOLVER, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    bool found = library && find(library, "", "Create", &s->create) && find(library, "", "Destroy", &s->destroy) &&
                 find(library, "", "SetStream", &s->set_stream) && find(library, "X", "syevd", &s->syevd) &&
                 find(library, "X", "syevd_bufferSize", &s->syevd_size);

    static pthread_once_t guarded = PTHREAD_ONCE_INIT;
    pthread_once(&guarded, cuda_guard_against_children);
    for (int type = 0; type < 4 && found; type++) {
        const char *letter = &"SDCZ"[type];
        found = find(library, letter, "potrf_bufferSize", &s->typed[type].potrf_size) &&
                find(library, letter, "potrf", &s->typed[type].potrf) &&
                find(library, letter, "getrf_bufferSize", &s->typed[type].getrf_size) &&
                find(library, letter, "getrf", &s->typed[type].getrf) &&
                find(library, letter, "laswp", &s->typed[type].laswp);
    }
    return found;
}

void cuda_close_solver(card *gpu)
{
    struct cuda_solver *s = gpu->solver;

    for (int stream = 0; s && stream < EVENER_DEVICE_STREAMS; stream++)
        if (s->handles[stream])
            s->destroy(s->handles[stream]);
    if (s && s->other_stream)
        cudaStreamDestroy(s->other_stream);
    cuda_forget_solver(gpu);
}

void cuda_forget_solver(card *gpu)
{
    if (gpu->solver)
        free(gpu->solver->host_work);
    free(gpu->solver);
    gpu->solver = NULL;
}

static evener_status open_solver(card *gpu, evener_error *error)
{
    struct cuda_solver *s = gpu->solver = calloc(1, sizeof *s);
    int least, greatest;

    if (!s)
        return evener_no_memory(error);
    evener_status status =
        find_all(s)
            ? check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "to make a stream", error)
            : evener_fail(error, EVENER_SYSTEM, "LAPACK stays on the CPU, as cuSOLVER cannot be loaded: %s", dlerror());
    if (!status)
        status = check(cudaStreamCreateWithPriority(&s->other_stream, cudaStreamNonBlocking, greatest),
                       "to make a stream", error);
    for (int stream = EVENER_COMPUTE; stream <= EVENER_COMPUTE_TOO && !status; stream++)
        if (!(status = check_solver(s->create(&s->handles[stream]), "to start", error)))
            status = check_solver(
                s->set_stream(s->handles[stream], stream == EVENER_COMPUTE ? gpu->streams[stream] : s->other_stream),
                "to start", error);
    if (status)
        cuda_close_solver(gpu);
    return status;
}

/* A panel is hundreds of small kernels in a row. Without priority each would wait for the other stream's whole gemm. */
evener_status cuda_set_priority(card *gpu, const evener_operation operations[], size_t count, evener_error *error)
{
    struct cuda_solver *s = gpu->solver;
    bool urgent = false;

    for (size_t i = 0; s && i < count; i++)
        urgent |= operations[i].stream == EVENER_COMPUTE_TOO && operations[i].opcode >= EVENER_CHOLESKY;
    if (!s || urgent == s->urgent)
        return EVENER_OK;
    cudaStream_t next = s->other_stream;
    s->other_stream = gpu->streams[EVENER_COMPUTE_TOO];
    s->urgent = urgent;
    gpu->streams[EVENER_COMPUTE_TOO] = next;
    return check_cublas(cublasSetStream(gpu->handles[EVENER_COMPUTE_TOO], next), "to start", error);
}

static const cudaDataType data_types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};

static cublasFillMode_t fill_mode(const evener_operation *operation)
{
    return operation->uplo == EVENER_UPPER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

static int scratch_for(const struct cuda_solver *s, const evener_operation *operation, size_t *bytes,
                       size_t *host_bytes)
{
    const evener_view *a = &operation->views[0];
    const int m = (int)a->stored.rows.count, n = (int)a->stored.columns.count, lda = (int)a->ld;
    void *handle = s->handles[EVENER_COMPUTE];
    int elements = 0;

    if (operation->opcode == EVENER_EIGEN)
        return s->syevd_size(handle, NULL, operation->vectors, fill_mode(operation), n, data_types[a->type], NULL, lda,
                             data_types[evener_real_type(a->type)], NULL, data_types[a->type], bytes, host_bytes);
    const int result = operation->opcode == EVENER_LU
                           ? s->typed[a->type].getrf_size(handle, m, n, NULL, lda, &elements)
                           : s->typed[a->type].potrf_size(handle, fill_mode(operation), n, NULL, lda, &elements);
    *bytes = (size_t)(elements * evener_element_bytes(a->type));
    return result;
}

evener_status cuda_prepare_lapack(void *device, const evener_operation *operation, int64_t *scratch,
                                  evener_error *error)
{
    card *gpu = &((cuda_device *)device)->card;
    const evener_status status = gpu->solver ? EVENER_OK : open_solver(gpu, error);
    size_t bytes = 0, host_bytes = 0;

    if (status)
        return status;
    struct cuda_solver *s = gpu->solver;
    if (scratch_for(s, operation, &bytes, &host_bytes))
        return evener_fail(error, EVENER_NO_ROOM, "the matrix is too large for cuSOLVER");
    *scratch = (int64_t)bytes + (operation->opcode == EVENER_LU ? cuda_nan_scratch(operation) : 0);
    if (host_bytes > s->host_bytes) {
        free(s->host_work);
        s->host_bytes = (s->host_work = malloc(host_bytes)) ? host_bytes : 0;
    }
    return host_bytes > s->host_bytes ? evener_no_memory(error) : EVENER_OK;
}

/* The top two bytes of 1 are all that is not 0. */
static cudaError_t identity(const card *gpu, const evener_operation *operation)
{
    const evener_view *a = &operation->views[0];
    const size_t n = (size_t)a->stored.columns.count, pitch = (size_t)evener_view_pitch(a);
    const size_t step = pitch + (size_t)evener_element_bytes(a->type);
    const bool single = evener_is_single(a->type);
    char *const corner = address_of(gpu, a), *const top = corner + (single ? 2 : 6);
    cudaStream_t stream = gpu->streams[operation->stream];
    cudaError_t result = cudaMemset2DAsync(corner, pitch, 0, (size_t)evener_view_length(a), n, stream);

    for (int byte = 0; byte < 2 && result == cudaSuccess; byte++)
        result = cudaMemset2DAsync(top + byte, step, byte ? 0x3f : single ? 0x80 : 0xf0, 1, n, stream);
    return result;
}

/* In parts whose entries an int can count. */
static int swap_rows(const card *gpu, const evener_operation *operation)
{
    const evener_view *a = &operation->views[0], *pivots = &operation->views[1];
    const int64_t columns = a->stored.columns.count, most = INT_MAX / a->ld;
    int result = 0;

    for (int64_t first = 0; first < columns && !result; first += most)
        result = gpu->solver->typed[a->type].laswp(gpu->solver->handles[operation->stream],
                                                   (int)(columns - first < most ? columns - first : most),
                                                   address_of(gpu, a) + first * evener_view_pitch(a), (int)a->ld, 1,
                                                   (int)pivots->stored.rows.count, address_of(gpu, pivots), 1);
    return result;
}

static int factorise(const card *gpu, const evener_operation *operation)
{
    const struct cuda_solver *s = gpu->solver;
    const evener_view *a = &operation->views[0], *notes = &operation->views[1];
    const int m = (int)a->stored.rows.count, n = (int)a->stored.columns.count, lda = (int)a->ld;
    const int64_t bytes = evener_view_length(&operation->views[2]);
    void *handle = s->handles[operation->stream], *block = address_of(gpu, a),
         *work = address_of(gpu, &operation->views[2]);
    void *info = address_of(gpu, notes) + n * evener_element_bytes(notes->type);

    if (operation->opcode == EVENER_LU)
        return s->typed[a->type].getrf(handle, m, n, block, lda, (char *)work + cuda_nan_scratch(operation),
                                       address_of(gpu, notes), info);
    if (operation->opcode == EVENER_CHOLESKY)
        return s->typed[a->type].potrf(handle, fill_mode(operation), n, block, lda, work,
                                       (int)(bytes / evener_element_bytes(a->type)), info);
    return s->syevd(handle, NULL, operation->vectors, fill_mode(operation), n, data_types[a->type], block, lda,
                    data_types[notes->type], address_of(gpu, notes), data_types[a->type], work, (size_t)bytes,
                    s->host_work, s->host_bytes, info);
}

evener_status cuda_lapack(const card *gpu, const evener_operation *operation, evener_error *error)
{
    if (operation->opcode == EVENER_IDENTITY)
        return check(identity(gpu, operation), "to set memory", error);
    if (!gpu->solver)
        return evener_fail(error, EVENER_NO_ROOM, "the program has reset the GPU");

    const bool lu = operation->opcode == EVENER_LU;
    evener_status status = lu ? cuda_find_nan(gpu, operation, error) : EVENER_OK;
    if (!status)
        status = check_solver((operation->opcode == EVENER_SWAP_ROWS ? swap_rows : factorise)(gpu, operation),
                              "to factorise", error);
    return lu && !status ? cuda_restore_nan(gpu, operation, error) : status;
}
