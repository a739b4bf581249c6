/* The contenders of race_opencl. Give it -o backend=opencl,gpus=0, so that both use the first device. */
#include "race.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

static cl_command_queue queue;
static cl_mem card[3], scratch;

static void evener(race *r)
{
    race_require(!evener_engine_multiply_directly(r->engine, &r->product, &race_error), "Evener");
}

static cl_device_id first_device(cl_device_type type)
{
    cl_platform_id platforms[16];
    cl_device_id device = NULL;
    cl_uint count = 0;

    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16 && !device; i++)
        clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
    return device;
}

/* CLBlast gets its scratch beforehand, so that no run pays for allocating it. */
static void prepare_card(race *r)
{
    const size_t m = (size_t)r->product.shape.m, n = (size_t)r->product.shape.n, k = (size_t)r->product.shape.k;
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU), device = gpu ? gpu : first_device(CL_DEVICE_TYPE_ALL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    size_t bytes = 0;

    race_require(r->product.shape.type == EVENER_D && r->product.shape.routine == EVENER_GEMM,
                 "asking for another routine than dgemm");
    race_require(context && (queue = clCreateCommandQueue(context, device, 0, NULL)), "starting OpenCL");
    race_require(!CLBlastDGemmTempBufferSize(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 0,
                                             m, 0, k, 0, m, &queue, &bytes) &&
                     (scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + 1, NULL, NULL)),
                 "allocating scratch");
    for (int i = 0; i < 3; i++)
        race_require((card[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, r->bytes[i], NULL, NULL)), "clCreateBuffer");
}

static void resident(race *r)
{
    const size_t m = (size_t)r->product.shape.m, n = (size_t)r->product.shape.n, k = (size_t)r->product.shape.k;

    race_require(!CLBlastDgemmWithTempBuffer(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 1,
                                             card[0], 0, m, card[1], 0, k, 0, card[2], 0, m, &queue, NULL, scratch) &&
                     !clFinish(queue),
                 "CLBlast");
}

static void copy_multiply_copy(race *r)
{
    race_require(!clEnqueueWriteBuffer(queue, card[0], CL_TRUE, 0, r->bytes[0], r->product.a, 0, NULL, NULL) &&
                     !clEnqueueWriteBuffer(queue, card[1], CL_TRUE, 0, r->bytes[1], r->product.b, 0, NULL, NULL),
                 "an upload");
    resident(r);
    race_require(!clEnqueueReadBuffer(queue, card[2], CL_TRUE, 0, r->bytes[2], r->product.c, 0, NULL, NULL),
                 "a download");
}

const contender race_contenders[] = {
    {.name = "evener", evener}, {.name = "resident", resident, prepare_card, copy_multiply_copy}, {0}};
