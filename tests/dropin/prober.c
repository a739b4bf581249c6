/* Looks for routines that only some libraries have, as programs do. Prints each that it finds, and calls it. */
#include <dlfcn.h>
#include <stdio.h>

typedef void routine(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                     void *, void *, void *);
__attribute__((weak)) routine dgemmt_, dgemm_64_, dgemm_batch_;

static void try(const char *how, const char *name, routine *found)
{
    static double z[16];

    if (found) {
        printf("%s %s\n", how, name);
        found(z, z, z, z, z, z, z, z, z, z, z, z, z, z, z);
    }
}

int main(void)
{
    const char *const names[] = {"dgemmt_", "dgemm_64_", "dgemm_batch_"};
    routine *const weak[] = {dgemmt_, dgemm_64_, dgemm_batch_};

    for (int i = 0; i < 3; i++) {
        routine *found;
        *(void **)&found = dlsym(RTLD_DEFAULT, names[i]);
        try("weak", names[i], weak[i]);
        try("dlsym", names[i], found);
        if (found != weak[i])
            puts("the addresses differ");
    }
    return 0;
}
