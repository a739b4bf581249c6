/* Numbers from text and to text, and small arithmetic on sizes. */
#ifndef EVENER_BASE_NUMBER_H
#define EVENER_BASE_NUMBER_H

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>

#include <evener/status.h>

/* Files have a decimal point whatever the caller's locale. This gives the thread the C locale, until it calls uselocale
 * with the result. */
locale_t evener_use_c_locale(void);

/* Whether the whole text is a number as C or Fortran writes one: 1.5e3, 1.5D3, 0.25-119, nan. One that is too large
 * becomes infinite. */
bool evener_read_real(const char *text, double *value);

/* `what` names the value in the message. Each takes the whole text or fails. */
evener_status evener_parse_integer(const char *what, const char *text, int64_t least, int64_t most, int64_t *value,
                                   evener_error *error);
/* Finite, and zero or more. */
evener_status evener_parse_real(const char *what, const char *text, double *value, evener_error *error);
evener_status evener_parse_bytes(const char *what, const char *text, int64_t *value, evener_error *error);

typedef struct {
    char text[256];
} evener_label;

/* As printf, for a short text that needs no freeing. A longer one is cut. */
__attribute__((format(printf, 1, 2))) evener_label evener_format(const char *format, ...);

/* Such as "1.5 GiB". */
evener_label evener_bytes_label(double bytes);

static inline int64_t evener_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t evener_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t evener_divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t evener_round_up(int64_t a, int64_t multiple)
{
    return evener_divide_up(a, multiple) * multiple;
}

#endif
