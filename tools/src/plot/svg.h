/* Drawing in SVG: the page, text, axes and legends that every picture shares. */
#ifndef EVENER_TOOLS_SVG_H
#define EVENER_TOOLS_SVG_H

#include <stdbool.h>
#include <stdio.h>

#include "base/number.h"

enum { SVG_WIDTH = 900, SVG_MARGIN = 28, SVG_TOP = 84, SVG_COLOURS = 8 };

/* The page has its own background and follows the reader's light or dark theme. */
void svg_begin(FILE *out, double height, const char *title, const char *subtitle);
void svg_end(FILE *out);

/* The class whose colour is the index's. The last colour, grey, stands for all that follow. */
const char *svg_colour(size_t index);

/* `y` is the text's middle. Any bytes are safe, and text past `most` characters is cut. The classes: end and middle
 * align it; faint, small, bold and inverse style it. */
__attribute__((format(printf, 6, 7))) void svg_text(FILE *out, double x, double y, const char *classes, int most,
                                                    const char *format, ...);
/* A filled box. `tip`, if not NULL, shows under the pointer. */
void svg_box(FILE *out, double x, double y, double w, double h, const char *colour, const char *classes,
             const char *tip);
void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *classes);
/* A swatch at (x, y), and a name beside it. */
void svg_key(FILE *out, double x, double y, size_t colour, const char *name);

/* Such as "12.5 ms". */
evener_label svg_seconds(double seconds);

/* Maps values from `low` to `high` onto positions from `start` to `end`. */
typedef struct {
    double low, high, start, end;
    bool logarithmic;
} svg_axis;

double svg_place(const svg_axis *axis, double value);
/* Grid lines that reach from `near` to `far`, with their values beside `near`. */
void svg_grid(FILE *out, const svg_axis *axis, bool horizontal, double near, double far, evener_label (*label)(double));
/* Such as "0.5", "2000" or "40k". */
evener_label svg_number(double value);

#endif
