/* The devices of all OpenCL platforms: the GPUs first, and each card once. */
#include "opencl.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 64 };

typedef struct {
    cl_platform_id platform;
    cl_device_id id;
    evener_device_info info;
    unsigned vendor;
    /* CLBlast keeps a context's programs, and so the context, for ever. A new one for each opening would pile up. */
    cl_context context;
} listed_device;

static listed_device devices[MOST_DEVICES];
static int device_count, gpu_count;
static pthread_once_t listed = PTHREAD_ONCE_INIT;
static _Atomic pid_t starter; /* the process that loaded the drivers */
static pthread_mutex_t context_lock = PTHREAD_MUTEX_INITIALIZER;

static bool ask(cl_device_id id, cl_device_info what, void *value, size_t size)
{
    return clGetDeviceInfo(id, what, size, value, NULL) == CL_SUCCESS;
}

/* AMD's driver has only an extension of its own, whose last three bytes are the address within the domain. */
static void describe_bus(cl_device_id id, evener_device_info *info)
{
    cl_device_pci_bus_info_khr pci;
    unsigned char amd[24];

    if (!ask(id, CL_DEVICE_PCI_BUS_INFO_KHR, &pci, sizeof pci)) {
        if (!ask(id, CL_DEVICE_TOPOLOGY_AMD, amd, sizeof amd))
            return;
        pci = (cl_device_pci_bus_info_khr){0, amd[21], amd[22], amd[23]};
    }
    snprintf(info->bus, sizeof info->bus, "%04x:%02x:%02x.%x", pci.pci_domain, pci.pci_bus & 0xff,
             pci.pci_device & 0xff, pci.pci_function & 0xf);
}

static evener_device_info describe(cl_platform_id platform, cl_device_id id)
{
    evener_device_info info = {.no_int8 = "the OpenCL back end has no int8 arithmetic"};
    char name[1024] = "", driver[1024] = "", version[1024] = "";
    unsigned char uuid[CL_UUID_SIZE_KHR];
    cl_device_fp_config doubles = 0;

    if (!ask(id, CL_DEVICE_BOARD_NAME_AMD, name, sizeof name) || !*name)
        ask(id, CL_DEVICE_NAME, name, sizeof name);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof driver, driver, NULL);
    ask(id, CL_DRIVER_VERSION, version, sizeof version);
    ask(id, CL_DEVICE_DOUBLE_FP_CONFIG, &doubles, sizeof doubles);
    info.no_doubles = doubles == 0;
    snprintf(info.name, sizeof info.name, "%.127s", name);
    snprintf(info.library, sizeof info.library, "CLBlast %d.%d.%d", CLBLAST_VERSION_MAJOR, CLBLAST_VERSION_MINOR,
             CLBLAST_VERSION_PATCH);
    snprintf(info.kernel, sizeof info.kernel, "%.38s %.24s", driver, version);
    describe_bus(id, &info);
    if (ask(id, CL_DEVICE_UUID_KHR, uuid, sizeof uuid))
        for (size_t i = 0; i < sizeof uuid; i++)
            snprintf(info.id + 2 * i, 3, "%02x", uuid[i]);
    /* Some drivers give zeros for the UUID. */
    if (!info.id[strspn(info.id, "0")])
        snprintf(info.id, sizeof info.id, "%s", info.bus);
    if (!*info.id)
        snprintf(info.id, sizeof info.id, "opencl-%d", device_count);
    return info;
}

static bool is_usable(cl_device_id id)
{
    char version[1024] = "";
    cl_bool available = CL_FALSE;

    ask(id, CL_DEVICE_VERSION, version, sizeof version);
    ask(id, CL_DEVICE_AVAILABLE, &available, sizeof available);
    return available && strverscmp(version, "OpenCL 1.2") >= 0;
}

/* Within one platform, devices with the same address are tiles of a card. */
static bool is_same_card(const listed_device *a, const listed_device *b)
{
    return a->platform != b->platform &&
           (strcmp(a->info.id, b->info.id) == 0 || (*a->info.bus && strcmp(a->info.bus, b->info.bus) == 0));
}

/* Of two drivers for a card the first is taken, unless only the second has doubles. */
static void add(cl_platform_id platform, cl_device_id id, bool gpu)
{
    listed_device fresh = {platform, id, .info = describe(platform, id)}, *old = devices;

    if (gpu)
        ask(id, CL_DEVICE_VENDOR_ID, &fresh.vendor, sizeof fresh.vendor);
    while (old < devices + device_count && !is_same_card(old, &fresh))
        old++;
    if (old == devices + device_count)
        devices[device_count++] = fresh;
    else if (old->info.no_doubles && !fresh.info.no_doubles)
        *old = fresh;
}

static void add_platform(cl_platform_id platform, bool gpus)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;

    if (clGetDeviceIDs(platform, gpus ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR,
                       MOST_DEVICES, ids, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MOST_DEVICES && device_count < MOST_DEVICES; i++)
        if (is_usable(ids[i]))
            add(platform, ids[i], gpus);
}

static void list_devices(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;

    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
        add_platform(platforms[i], true);
    gpu_count = device_count;
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
        add_platform(platforms[i], false);
}

/* A child of fork has the drivers' state but not their threads, and would wait for ever for its first command. */
static evener_status start(evener_error *error)
{
    pid_t earlier = 0;

    if (!atomic_compare_exchange_strong(&starter, &earlier, getpid()) && earlier != getpid())
        return evener_fail(error, EVENER_NO_DEVICE,
                           "OpenCL was started before a fork, and does not survive it; start this process with exec "
                           "or spawn");
    pthread_once(&listed, list_devices);
    return EVENER_OK;
}

/* Beside GPUs, a CPU device would take the cores that feed them. It can still be opened by its number. */
int opencl_count(evener_error *why)
{
    saved_signals programs;

    opencl_save_signals(&programs, true);
    const evener_status status = start(why);
    opencl_restore_signals(&programs);
    return status ? 0 : gpu_count ? gpu_count : device_count;
}

unsigned opencl_vendor(int index)
{
    return devices[index].vendor;
}

evener_status opencl_find(int index, cl_device_id *id, cl_context *context, evener_device_info *info,
                          evener_error *error)
{
    const evener_status status = start(error);
    cl_int result = CL_SUCCESS;

    if (status)
        return status;
    if (device_count == 0)
        return evener_fail(error, EVENER_NO_DEVICE,
                           "there is no GPU %d: OpenCL has no device; install the OpenCL driver of the card's maker",
                           index);
    if (index >= device_count)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: OpenCL sees %d, numbered from 0", index,
                           device_count);

    listed_device *device = &devices[index];
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    pthread_mutex_lock(&context_lock);
    if (!device->context)
        device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &result);
    *context = device->context;
    pthread_mutex_unlock(&context_lock);
    *id = device->id;
    *info = device->info;
    return check(result, "to start", error);
}
