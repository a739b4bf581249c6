/* A module whose constructor waits for a thread that calls gemm, as an OpenMP loop there does. With BY_NAME, the thread
 * calls what dlsym has found. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "jumper.c" // NOLINT(bugprone-suspicious-include)

static void *work(void *function)
{
    static double z[16];

    ((gemm *)function)(z, z, z, z, z, z, z, z, z, z, z, z, z, z, z, z, z, z, z);
    return NULL;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t thread;
#ifdef BY_NAME
    void *function = dlsym(RTLD_DEFAULT, "dgemm_");
#else
    void *function = (void *)jump;
#endif

    if (pthread_create(&thread, NULL, work, function) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}
