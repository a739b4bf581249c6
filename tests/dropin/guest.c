/* guest STEP...: a program that links libevener. `engine:SUBOPTIONS` opens one, `product` multiplies with it, `mkl64`
 * switches MKL to 64-bit integers, `call:MODULE` loads a module and calls its `call`, `bindings` lists the threads'
 * CPUs, `signals` shows how signals are handled, `notices` prints the engine's, `child` leaves the remaining steps to a
 * child of fork, and any other step is one of caller.c's. */
#include <dlfcn.h>
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evener/gemm.h>

void step(const char *name);

static void multiply(evener_engine *engine)
{
    enum { SIDE = 300, AREA = SIDE * SIDE };
    static double ones[AREA], c[AREA];
    evener_error error;

    for (int i = 0; i < AREA; i++)
        ones[i] = 1, c[i] = 0;
    if (evener_dgemm(engine, EVENER_COLUMN_MAJOR, EVENER_PLAIN, EVENER_PLAIN, SIDE, SIDE, SIDE, 1, ones, SIDE, ones,
                     SIDE, 0, c, SIDE, &error))
        errx(1, "%s", error.message);
    for (int i = 0; i < AREA; i++)
        if (c[i] != SIDE)
            errx(1, "evener_dgemm: number %d of C is %g", i, c[i]);
}

/* A signal that this thread blocks stays pending, unless some other thread takes it and so ends the process. */
static void show_signals(void)
{
    sigset_t one, before;
    stack_t stack;

    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        putchar(action.sa_handler == SIG_DFL ? '-' : 'h');
    }
    sigemptyset(&one);
    sigaddset(&one, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &one, &before);
    kill(getpid(), SIGALRM);
    sigwait(&one, &(int){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sigaltstack(NULL, &stack);
    printf(" stack %p, SIGINT blocked %d\n", stack.ss_sp, sigismember(&before, SIGINT));
}

static void go_on_in_child(void)
{
    int status = 1;

    fflush(stdout);
    if (fork() == 0) {
        alarm(60);
        return;
    }
    wait(&status);
    exit(status != 0);
}

int main(int argc, char **argv)
{
    evener_engine *engine = NULL;
    evener_error error;

    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "engine:", 7) == 0) {
            if (evener_engine_open(argv[i] + 7, &engine, &error))
                errx(1, "%s", error.message);
        } else if (strcmp(argv[i], "product") == 0) {
            multiply(engine);
        } else if (strcmp(argv[i], "signals") == 0) {
            show_signals();
        } else if (strcmp(argv[i], "notices") == 0) {
            for (const char *notice; (notice = evener_engine_notice(engine));)
                puts(notice);
        } else if (strcmp(argv[i], "child") == 0) {
            go_on_in_child();
        } else if (strcmp(argv[i], "mkl64") == 0) {
            if (((int (*)(int))dlsym(RTLD_DEFAULT, "MKL_Set_Interface_Layer"))(1) != 1)
                errx(1, "MKL keeps its 32-bit integers");
        } else if (strcmp(argv[i], "bindings") == 0) {
            if (system("grep -h Cpus_allowed_list /proc/$PPID/task/*/status")) // NOLINT(cert-env33-c)
                errx(1, "the threads cannot be listed");
        } else if (strncmp(argv[i], "call:", 5) == 0) {
            void *module = dlopen(argv[i] + 5, RTLD_NOW);
            if (!module)
                errx(1, "%s", dlerror());
            ((void (*)(void))dlsym(module, "call"))();
        } else {
            step(argv[i]);
        }
    }
    evener_engine_close(engine);
    return 0;
}
