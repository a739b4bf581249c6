#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The C library has one object for this locale, so there is nothing to free. */
locale_t evener_use_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

#define DIGITS "0123456789"

/* The length of the Fortran exponent that follows a mantissa at `end`, or 0. An exponent of three digits takes the
 * place of its letter, so 0.25-119 has one, and a range such as 1-100 or 0.5-2 has none. */
static size_t fortran_exponent(const char *text, const char *end)
{
    const size_t letter = *end && strchr("dDqQ", *end), sign = end[letter] == '+' || end[letter] == '-';
    const size_t mantissa = (size_t)(end - text), digits = strspn(end + letter + sign, DIGITS);

    if (!mantissa || !digits || strspn(text, " \t+-." DIGITS) < mantissa)
        return 0;
    return letter || (digits == 3 && sign && memchr(text, '.', mantissa)) ? letter + sign + digits : 0;
}

/* strtod, in any locale and with Fortran's exponents. */
static double read_number(const char *text, char **end)
{
    locale_t callers = evener_use_c_locale();
    double number = strtod(text, end);
    const int length = (int)fortran_exponent(text, *end), letter = isalpha((unsigned char)**end) != 0;
    char *spelt;

    if (length && asprintf(&spelt, "%.*se%.*s", (int)(*end - text), text, length - letter, *end + letter) >= 0) {
        number = strtod(spelt, NULL);
        *end += length;
        free(spelt);
    }
    uselocale(callers);
    return number;
}

bool evener_read_real(const char *text, double *value)
{
    char *end;

    *value = read_number(text, &end);
    return end > text && !*end;
}

evener_status evener_parse_integer(const char *what, const char *text, int64_t least, int64_t most, int64_t *value,
                                   evener_error *error)
{
    char *end;

    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || errno || number < least || number > most)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s is '%s'; it must be a whole number from %" PRId64 " to %" PRId64, what, text, least,
                           most);
    *value = number;
    return EVENER_OK;
}

evener_status evener_parse_real(const char *what, const char *text, double *value, evener_error *error)
{
    double number;

    if (!evener_read_real(text, &number) || !isfinite(number))
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s is '%s'; it must be a number such as 1234.5, with no comma, unit or thousands separator",
                           what, text);
    if (number < 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s is %s; it must not be negative", what, text);
    *value = number;
    return EVENER_OK;
}

evener_status evener_parse_bytes(const char *what, const char *text, int64_t *value, evener_error *error)
{
    static const char prefixes[] = "KMGT";
    char *end;
    double number = read_number(text, &end);

    end += strspn(end, " ");
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix) {
        number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
        end += tolower((unsigned char)end[1]) == 'i' ? 2 : 1;
    }
    if ((*end && strcasecmp(end, "B") != 0) || !(number >= 1 && number < 0x1p62))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is '%s'; it must be a size such as 512M or 8G", what, text);
    *value = (int64_t)number;
    return EVENER_OK;
}

evener_label evener_format(const char *format, ...)
{
    evener_label label;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

evener_label evener_bytes_label(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;

    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    return evener_format("%.*f %s", unit ? 1 : 0, bytes, units[unit]);
}
