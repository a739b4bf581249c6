#include "device/driver.h"

#include <dlfcn.h>

/* The driver's results, so that this builds without its header. */
enum { SUCCESS = 0, STUB_LIBRARY = 34, NO_DEVICE = 100 };

bool evener_driver_has_gpus(evener_error *why)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*start)(unsigned flags), (*explain)(int result, const char **text);
    const char *text = NULL;

    if (!driver || !(*(void **)&start = dlsym(driver, "cuInit")) ||
        !(*(void **)&explain = dlsym(driver, "cuGetErrorString")))
        return false;

    const int result = start(0);
    if (result == STUB_LIBRARY || result == NO_DEVICE) {
        dlclose(driver);
    } else if (result != SUCCESS) {
        explain(result, &text);
        evener_describe(why, "NVIDIA's driver cannot start: %s", text ? text : "unknown error");
    }
    return result == SUCCESS;
}
