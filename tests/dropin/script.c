/* script VERB:FILE...: loads modules (now, lazy, global, deep), unloads them (close) and calls their `jump` (call). The
 * verb `find` calls what dlsym finds of that name, and `cycle` loads and unloads a module many times. */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

static void call(void *function)
{
    static double z[16];

    ((void (*)(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
               void *, void *, void *, void *, void *, void *))function)(z, z, z, z, z, z, z, z, z, z, z, z, z, z, z, z,
                                                                         z, z, z);
}

static void *load(const char *file, int flags)
{
    void *module = dlopen(file, flags);
    const char *complaint = dlerror();

    if (!module || complaint)
        errx(2, "%s: %s", file, complaint);
    return module;
}

static void *loaded(const char *file)
{
    void *module = load(file, RTLD_LAZY | RTLD_NOLOAD);

    dlclose(module);
    return module;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *verb = strtok(argv[i], ":"), *file = strtok(NULL, "");
        if (strcmp(verb, "call") == 0)
            call(dlsym(loaded(file), "jump"));
        else if (strcmp(verb, "find") == 0)
            call(dlsym(RTLD_DEFAULT, file));
        else if (strcmp(verb, "close") == 0)
            dlclose(loaded(file));
        else if (strcmp(verb, "cycle") == 0)
            for (int round = 0; round < 4200; round++)
                dlclose(load(file, RTLD_NOW));
        else
            load(file, strcmp(verb, "now") == 0      ? RTLD_NOW
                       : strcmp(verb, "global") == 0 ? RTLD_NOW | RTLD_GLOBAL
                       : strcmp(verb, "deep") == 0   ? RTLD_LAZY | RTLD_DEEPBIND
                                                     : RTLD_LAZY);
    }
    return 0;
}
