#include "stubs.h"

#include <stddef.h>

#define REFERENCE_BYTES 64
#define STUB_BYTES 16
#define QUOTED(text) #text
#define NUMBER(macro) QUOTED(macro)

__attribute__((used)) own_reference stub_references[MOST_REFERENCES];
__attribute__((used)) _Thread_local own_reference *own_arrival;

/* Each starts with a landing pad for indirect branches. Arm's lazy binding needs x16 kept. */
#if defined __x86_64__ && defined __LP64__
#define STUB "endbr64; lea stub_references + stub_offset(%rip), %r11; jmp 1f"
#define ARRIVE "mov own_arrival@gottpoff(%rip), %r10; mov %r11, %fs:(%r10); jmp *(%r11)"
#elif defined __aarch64__ && defined __LP64__
#define STUB "hint 34; adrp x17, stub_references + stub_offset; add x17, x17, :lo12:stub_references + stub_offset; b 1f"
#define ARRIVE                                                                                                         \
    "mrs x9, tpidr_el0; adrp x10, :gottprel:own_arrival; ldr x10, [x10, :gottprel_lo12:own_arrival];"                  \
    "str x17, [x9, x10]; ldr x17, [x17]; br x17"
#endif

#ifdef STUB
_Static_assert(sizeof(own_reference) == REFERENCE_BYTES && offsetof(own_reference, target) == 0, "as the stubs expect");

// clang-format off
__asm__(".pushsection .text\n"
        ".balign " NUMBER(STUB_BYTES) "\n"
        ".globl stubs; .hidden stubs\n"
        "stubs:\n"
        ".set stub_offset, 0\n"
        ".rept " NUMBER(MOST_REFERENCES) "\n"
        STUB "\n"
        ".balign " NUMBER(STUB_BYTES) "\n"
        ".set stub_offset, stub_offset + " NUMBER(REFERENCE_BYTES) "\n"
        ".endr\n"
        "1: " ARRIVE "\n"
        ".popsection");
// clang-format on

extern const char stubs[] __attribute__((visibility("hidden")));

uintptr_t stub_of(const own_reference *reference)
{
    return (uintptr_t)stubs + (uintptr_t)(reference - stub_references) * STUB_BYTES;
}
#else
uintptr_t stub_of(const own_reference *reference)
{
    (void)reference;
    return 0;
}
#endif
