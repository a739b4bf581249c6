/* The program's own BLAS or ScaLAPACK: the routine that each caller would have reached without this library. */
#ifndef EVENER_DROPIN_OWN_H
#define EVENER_DROPIN_OWN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void (*any_function)(void);

typedef struct {
    const char *name;
    any_function function;
    any_function gemm;    /* of the same library, type, language and integers; may be NULL */
    void *library;        /* that has it, for dlsym; may be NULL */
    int bits;             /* of its integers: 32, 64, or 0 if there is no telling */
    int (*threads)(void); /* NULL if the library does not say */
    any_function copy;    /* its dcopy, which tells the bits at the first call; may be NULL */
} own_routine;

/* One name, such as dgemm_. Modules of one program may each have their own BLAS, even with different integers. */
typedef struct {
    const char *name, *gemm_name;
    any_function entry; /* this library's for it */
    struct own_guess *_Atomic guesses;
    const own_routine *_Atomic at_start; /* in the global scope, where it comes first for every caller; may be NULL */
} own_symbol;

/* One object's use of a name: a slot of its global offset table, a pointer in its data, or its definition. */
typedef struct {
    _Atomic uintptr_t target;       /* of its stub: the symbol's entry, if the dynamic linker has bound it to that */
    const own_routine *_Atomic own; /* NULL before the first call */
    void *global;                   /* own_global when it was bound, unless it is lazy */
    bool lazy;                      /* it is bound at the first call */
    _Atomic bool contested;         /* a later library may come before the expected one */
    bool defined;                   /* the expected one is the only one */
    const own_symbol *symbol;
    const char *path;                    /* of the object */
    uintptr_t offset;                    /* in that */
    const own_routine *_Atomic expected; /* found as the object was loaded; may be NULL */
} own_reference;

/* The reference whose stub this thread last came through, until an entry takes it. */
extern _Thread_local own_reference *own_arrival __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* The next definition in the global scope, which then stays loaded, or NULL. */
void *own_global(const own_symbol *symbol);

/* Looking takes the dynamic linker's lock, which a constructor holds while it waits for a thread that calls gemm. So
 * the loading thread looks ahead: for each name at the start, and for each reference before its object's constructors.
 * These call nothing in the BLAS, which may not be ready. The last is for each object that is loaded later. */
void own_expect_symbol(own_symbol *symbol);
void own_expect(own_reference *reference);
void own_reconsider(own_reference *reference, const char *path);

/* Makes the reference's stub lead to the symbol's entry, and from there to this routine. False when out of memory. */
bool own_define(own_reference *reference, const own_symbol *symbol, const own_routine *own);

/* Neither gives NULL: with no BLAS at all they end the program, as the dynamic linker would have. The second is for a
 * call that came through no stub, such as one through a pointer from dlsym. */
const own_routine *own_resolve(const own_symbol *symbol, own_reference *reference);
const own_routine *own_guess(own_symbol *symbol, const void *return_address);

static inline const own_routine *own_routine_for(own_symbol *symbol, const void *return_address)
{
    own_reference *reference = own_arrival;

    own_arrival = NULL;
    if (!reference || reference->target != (uintptr_t)symbol->entry)
        return own_guess(symbol, return_address);
    const own_routine *own = reference->own;
    return own ? own : own_resolve(symbol, reference);
}

/* Lists a symbol that this library exports, in a variable of this name. */
#define OWN_LIST(name, symbol) __attribute__((used, section("own_symbols"))) static own_symbol *const name = &(symbol)

/* The functions that tell a BLAS's threads, and NULL. */
extern const char *const own_thread_counters[];

/* Those that the BLAS would use now. */
int own_threads(const own_routine *own);

/* ISO C has no cast from dlsym's result to a function. */
static inline any_function function_at(void *address)
{
    return (union {
               void *object;
               any_function function;
           }){address}
        .function;
}

#endif
