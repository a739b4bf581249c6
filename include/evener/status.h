/* How calls fail. The library never prints or exits: it returns a status and fills in an error.
 *
 * A caller that wants no message may pass NULL for the error. Plug-ins and callbacks are never given NULL. */
#ifndef EVENER_STATUS_H
#define EVENER_STATUS_H

#include <stdarg.h>
#include <stdio.h>

typedef enum {
    EVENER_OK,
    EVENER_BAD_INPUT,   /* an argument, option or file is wrong */
    EVENER_NO_ROOM,     /* the problem does not fit in memory */
    EVENER_NO_DEVICE,   /* a device or its library is missing or has failed */
    EVENER_SYSTEM,      /* the operating system refused */
    EVENER_NUMERICAL,   /* the arguments are valid, but the method fails on these numbers, as on a singular matrix */
    EVENER_CHECK_FAILED /* a result was computed, checked and found wrong */
} evener_status;

typedef struct {
    char message[1024];
} evener_error;

/* Inline, so that a plug-in can report errors without linking the library. The arguments may include the message. */
__attribute__((format(printf, 2, 3))) static inline void evener_describe(evener_error *error, const char *format, ...)
{
    evener_error next;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *error = next;
}

/* Sets the message as printf would, and has the value `status`. */
#define evener_fail(error, status, ...) (evener_describe((error), __VA_ARGS__), (evener_status)(status))
#define evener_no_memory(error) evener_fail((error), EVENER_NO_ROOM, "out of memory")

#endif
