/* Preloaded, this shows PoCL's device as the GPU of each platform in CARDS, and gives sysfs a card of each vendor
 * there. An entry is VENDOR:BUS:DOUBLES, such as 1002:3:1, and spaces part the entries. No buffer may exceed 4 MiB.
 * With CUDA_STAND_IN, the back end in that file stands for CUDA's, and this for NVIDIA's driver.
 * With FAILING_KERNEL=N, the Nth kernel does nothing and its event tells of a failure, but later commands go on. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name)                                                                                                     \
    ((__typeof__(name) *)(union {                                                                                      \
         void *object;                                                                                                 \
         void (*function)(void);                                                                                       \
     }){dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name)}                                                              \
         .function)

enum { MOST_CARDS = 4, LARGEST_BUFFER = 4 << 20 };

typedef struct {
    unsigned long vendor, bus, doubles;
} card;

static card cards[MOST_CARDS];
static cl_uint count;
static const card *listing; /* whose platform was last asked for its GPUs */

__attribute__((constructor)) static void read_cards(void)
{
    for (char *at = getenv("CARDS"); at && *at && count < MOST_CARDS; count++) {
        cards[count].vendor = strtoul(at, &at, 16);
        cards[count].bus = strtoul(at + 1, &at, 16);
        cards[count].doubles = strtoul(at + 1, &at, 16);
    }
}

int glob(const char *pattern, int flags, int (*failed)(const char *, int), glob_t *found)
{
    __typeof__(glob) *next;

    *(void **)&next = dlsym(RTLD_NEXT, "glob");
    return next(strncmp(pattern, "/sys/", 5) == 0 ? getenv("VENDOR_FILES") : pattern, flags, failed, found);
}

void *dlopen(const char *file, int flags)
{
    const char *stand_in = getenv("CUDA_STAND_IN");
    __typeof__(dlopen) *next;
    Dl_info self;

    *(void **)&next = dlsym(RTLD_NEXT, "dlopen");
    if (stand_in && file && strcmp(file, "libcuda.so.1") == 0 && dladdr(cards, &self))
        return next(self.dli_fname, flags);
    return next(stand_in && file && strstr(file, "backend_cuda.so") ? stand_in : file, flags);
}

int cuInit(unsigned flags)
{
    (void)flags;
    return 0;
}

int cuGetErrorString(int result, const char **text)
{
    *text = NULL;
    return result;
}

static cl_platform_id real_platform(void)
{
    cl_platform_id platform = NULL;

    REAL(clGetPlatformIDs)(1, &platform, NULL);
    return platform;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *found)
{
    for (cl_uint i = 0; i < count && i < room; i++)
        platforms[i] = (cl_platform_id)&cards[i];
    if (found)
        *found = count;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t size, void *value, size_t *length)
{
    (void)platform;
    return REAL(clGetPlatformInfo)(real_platform(), what, size, value, length);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids, cl_uint *found)
{
    if (type != CL_DEVICE_TYPE_GPU)
        return CL_DEVICE_NOT_FOUND;
    listing = (const card *)platform;
    return REAL(clGetDeviceIDs)(real_platform(), CL_DEVICE_TYPE_CPU, room, ids, found);
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *value, size_t *length)
{
    if (what == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)value = (cl_uint)listing->vendor;
    else if (what == CL_DEVICE_PCI_BUS_INFO_KHR)
        *(cl_device_pci_bus_info_khr *)value = (cl_device_pci_bus_info_khr){.pci_bus = (cl_uint)listing->bus};
    else if (what == CL_DEVICE_DOUBLE_FP_CONFIG)
        *(cl_device_fp_config *)value = listing->doubles;
    else if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        *(cl_ulong *)value = LARGEST_BUFFER;
    else if (what == CL_DEVICE_UUID_KHR)
        return CL_INVALID_VALUE;
    else
        return REAL(clGetDeviceInfo)(id, what, size, value, length);
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint devices, const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *result)
{
    (void)properties;
    return REAL(clCreateContext)(NULL, devices, ids, notify, data, result);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *result)
{
    if (size > LARGEST_BUFFER && !(flags & CL_MEM_ALLOC_HOST_PTR))
        abort();
    return REAL(clCreateBuffer)(context, flags, size, host, result);
}

static cl_event failed;

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint waits, const cl_event *after,
                              cl_event *event)
{
    static long kernels;
    const char *failing = getenv("FAILING_KERNEL");

    if (!failing || ++kernels != strtol(failing, NULL, 10))
        return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, after, event);
    const cl_int result = REAL(clEnqueueMarkerWithWaitList)(queue, waits, after, event);
    REAL(clRetainEvent)(failed = *event);
    return result;
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *value, size_t *length)
{
    const cl_int result = REAL(clGetEventInfo)(event, what, size, value, length);

    if (event == failed && what == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)value == CL_COMPLETE)
        *(cl_int *)value = CL_OUT_OF_RESOURCES;
    return result;
}
