/* Products through CLBlast. It copies the operands of a large one, and would allocate room for that in every call. So
 * it is given a scratch buffer, and a product is halved until its copies fit. */
#include "opencl.h"

enum { A, B, C };

/* Halves are multiples of this, as CLBlast's tiles are divisors of it. */
enum { HALF_GRAIN = 128 };

/* Offsets are in elements. */
typedef struct {
    evener_shape shape;
    cl_mem buffer;
    int64_t offsets[3];
} product;

static CLBlastTranspose transpose_of(evener_form form)
{
    return (CLBlastTranspose[]){CLBlastTransposeNo, CLBlastTransposeYes, CLBlastTransposeConjugate}[form];
}

static cl_int scratch_needed(const product *p, cl_command_queue *queue, size_t *bytes)
{
    static __typeof__(CLBlastSGemmTempBufferSize) *const ask[] = {
        CLBlastSGemmTempBufferSize, CLBlastDGemmTempBufferSize, CLBlastCGemmTempBufferSize, CLBlastZGemmTempBufferSize};
    const evener_shape *s = &p->shape;

    return ask[s->type](CLBlastLayoutColMajor, transpose_of(s->trans_a), transpose_of(s->trans_b), (size_t)s->m,
                        (size_t)s->n, (size_t)s->k, (size_t)p->offsets[A], (size_t)s->lda, (size_t)p->offsets[B],
                        (size_t)s->ldb, (size_t)p->offsets[C], (size_t)s->ldc, queue, bytes);
}

static cl_int call(const product *p, cl_command_queue *queue, cl_event *event, cl_mem scratch)
{
    const evener_shape *s = &p->shape;
    const cl_double2 alpha = {{s->alpha[0], s->alpha[1]}}, beta = {{s->beta[0], s->beta[1]}};
    const cl_float2 single_alpha = {{(float)alpha.s[0], (float)alpha.s[1]}},
                    single_beta = {{(float)beta.s[0], (float)beta.s[1]}};

#define ARGUMENTS(alpha, beta)                                                                                         \
    CLBlastLayoutColMajor, transpose_of(s->trans_a), transpose_of(s->trans_b), (size_t)s->m, (size_t)s->n,             \
        (size_t)s->k, alpha, p->buffer, (size_t)p->offsets[A], (size_t)s->lda, p->buffer, (size_t)p->offsets[B],       \
        (size_t)s->ldb, beta, p->buffer, (size_t)p->offsets[C], (size_t)s->ldc, queue, event, scratch
    switch (s->type) {
    case EVENER_S:
        return CLBlastSgemmWithTempBuffer(ARGUMENTS(single_alpha.s[0], single_beta.s[0]));
    case EVENER_D:
        return CLBlastDgemmWithTempBuffer(ARGUMENTS(alpha.s[0], beta.s[0]));
    case EVENER_C:
        return CLBlastCgemmWithTempBuffer(ARGUMENTS(single_alpha, single_beta));
    default:
        return CLBlastZgemmWithTempBuffer(ARGUMENTS(alpha, beta));
    }
}

static product part_of(const product *whole, evener_box box)
{
    const evener_shape *s = &whole->shape;

    return (product){evener_shape_part(s, box),
                     whole->buffer,
                     {whole->offsets[A] + evener_element_at(s->trans_a, s->lda, box.rows.first, box.k.first),
                      whole->offsets[B] + evener_element_at(s->trans_b, s->ldb, box.k.first, box.columns.first),
                      whole->offsets[C] + evener_element_at(EVENER_PLAIN, s->ldc, box.rows.first, box.columns.first)}};
}

static cl_int multiply(opencl_device *device, evener_stream stream, const product *p)
{
    const evener_shape *s = &p->shape;
    evener_box box = {{0, s->m}, {0, s->n}, {0, s->k}};
    evener_range *longest = s->k >= s->m && s->k >= s->n ? &box.k : s->m > s->n ? &box.rows : &box.columns;
    const int64_t size = longest->count, half = (size / 2 + HALF_GRAIN - 1) / HALF_GRAIN * HALF_GRAIN;
    size_t needed = 0;
    cl_int result = scratch_needed(p, &device->queues[stream], &needed);

    if (result != CL_SUCCESS)
        return result;
    if (needed <= device->scratch_bytes || size <= HALF_GRAIN) {
        cl_event *event = opencl_next_event(device, stream);
        return event ? call(p, &device->queues[stream], event, device->scratch[stream]) : CL_OUT_OF_HOST_MEMORY;
    }
    for (int i = 0; i < 2 && result == CL_SUCCESS; i++) {
        *longest = i == 0 ? (evener_range){0, half} : (evener_range){half, size - half};
        const product part = part_of(p, box);
        result = multiply(device, stream, &part);
    }
    return result;
}

cl_int opencl_gemm(opencl_device *device, const evener_operation *operation)
{
    product p = {evener_operation_shape(operation), .buffer = device->workspace};

    for (int i = A; i <= C; i++)
        p.offsets[i] = evener_view_offset(&operation->views[i]) / evener_element_bytes(p.shape.type);
    return multiply(device, operation->stream, &p);
}

/* CLBlast compiles all of a type's kernels in its first product, however small. */
evener_status opencl_compile(void *handle, evener_type type, evener_error *error)
{
    opencl_device *device = handle;
    cl_command_queue *queue = &device->queues[EVENER_COMPUTE];
    cl_double2 zeros[3] = {0};
    cl_int result;

    if (device->compiled >> type & 1)
        return EVENER_OK;
    const product one = {{type, .m = 1, .n = 1, .k = 1, .alpha = {1}, .lda = 1, .ldb = 1, .ldc = 1},
                         clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &result),
                         {A, B, C}};
    if (result == CL_SUCCESS) {
        saved_signals programs;
        opencl_save_signals(&programs, false);
        if ((result = call(&one, queue, NULL, NULL)) == CL_SUCCESS)
            result = clFinish(*queue);
        opencl_restore_signals(&programs);
        clReleaseMemObject(one.buffer);
    }
    device->compiled |= result == CL_SUCCESS ? 1U << type : 0;
    return check(result, "to compile CLBlast's kernels", error);
}
