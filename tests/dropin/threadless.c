/* Refuses Evener's libraries every thread, as a limit on processes would. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *context)
{
    __typeof__(pthread_create) *next;
    Dl_info caller;

    *(void **)&next = dlsym(RTLD_NEXT, "pthread_create");
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libevener"))
        return EAGAIN;
    return next(thread, how, run, context);
}
