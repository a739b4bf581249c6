/* loader STEP MODULE...: loads the modules as Python does, each with its libraries hidden from the others, and then
 * takes the step in each. In between it loads the library that GLOBAL names, for all to see. */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        if (!dlopen(argv[i], RTLD_NOW | RTLD_LOCAL))
            errx(2, "%s", dlerror());
    if (getenv("GLOBAL") && !dlopen(getenv("GLOBAL"), RTLD_NOW | RTLD_GLOBAL))
        errx(2, "%s", dlerror());
    for (int i = 2; i < argc; i++)
        ((void (*)(const char *))dlsym(dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD), "step"))(argv[1]);
    return 0;
}
