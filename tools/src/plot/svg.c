#include "plot/svg.h"

#include <jansson.h>
#include <math.h>

static const char style[] =
    "text{font:13px Inter,'Segoe UI',Helvetica,Arial,sans-serif;fill:#1f2328}\n"
    ".page{fill:#fff;stroke:#d8dee4}.grid{stroke:#e4e8ec}\n"
    ".title{font-size:19px}.title,.bold{font-weight:600}.small{font-size:10px}\n"
    ".faint{fill:#59636e}.inverse{fill:#fff}.end{text-anchor:end}.middle{text-anchor:middle}\n"
    ".c0{color:#2a72d4}.c1{color:#d9661f}.c2{color:#17936f}.c3{color:#8b5cd6}\n"
    ".c4{color:#cf4479}.c5{color:#1590ad}.c6{color:#a3830b}.c7{color:#7d8590}\n"
    ".fill{fill:currentColor}.pale{opacity:.8}.edged{stroke:#fff;stroke-width:.7}.band{fill:currentColor;opacity:.18}\n"
    ".curve{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}\n"
    ".bar{stroke:currentColor}.drop{stroke:currentColor;stroke-dasharray:3 3}\n"
    ".border{fill:none;stroke:#1f2328;stroke-width:2;stroke-linecap:square}\n"
    "text.tag{fill:#fff;stroke:#1f2328;stroke-width:2.5;stroke-linejoin:round;paint-order:stroke}\n"
    ".ring{fill:#fff;stroke:currentColor;stroke-width:2.5}\n"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.faint{fill:#9198a1}.page{fill:#0d1117;stroke:#30363d}\n"
    ".grid{stroke:#262c36}.edged{stroke:#0d1117}.ring{fill:#0d1117}.border{stroke:#e6edf3}}\n";

static void write_escaped(FILE *out, const char *text, int most)
{
    json_t *is_utf8 = json_string(text);

    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if ((*at & 0xc0) != 0x80 && most-- == 0) {
            fputs("&#8230;", out);
            break;
        }
        if (*at == '<' || *at == '>' || *at == '&')
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at < ' ' || (*at > '~' && !is_utf8) ? '?' : *at, out);
    }
    json_decref(is_utf8);
}

void svg_begin(FILE *out, double height, const char *title, const char *subtitle)
{
    fprintf(out, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%.0f' viewBox='0 0 %d %.0f' role='img'>\n",
            SVG_WIDTH, height, SVG_WIDTH, height);
    fputs("<title>", out);
    write_escaped(out, title, 200);
    fprintf(out, "</title>\n<style>\n%s</style>\n", style);
    fprintf(out, "<rect class='page' x='.5' y='.5' width='%d' height='%.0f' rx='10'/>\n", SVG_WIDTH - 1, height - 1);
    svg_text(out, SVG_MARGIN, 32, "title", 75, "%s", title);
    svg_text(out, SVG_MARGIN, 56, "faint", 125, "%s", subtitle);
}

void svg_end(FILE *out)
{
    fputs("</svg>\n", out);
}

const char *svg_colour(size_t index)
{
    static const char *const classes[SVG_COLOURS] = {"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"};

    return classes[index < SVG_COLOURS ? index : SVG_COLOURS - 1];
}

void svg_text(FILE *out, double x, double y, const char *classes, int most, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(out, "<text x='%.1f' y='%.1f' dy='.35em' class='%s'>", x, y, classes);
    write_escaped(out, text, most);
    fputs("</text>\n", out);
}

void svg_box(FILE *out, double x, double y, double w, double h, const char *colour, const char *classes,
             const char *tip)
{
    fprintf(out, "<rect x='%.2f' y='%.2f' width='%.2f' height='%.2f' class='fill %s %s'>", x, y, w, h, colour, classes);
    if (tip) {
        fputs("<title>", out);
        write_escaped(out, tip, 200);
        fputs("</title>", out);
    }
    fputs("</rect>\n", out);
}

void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *classes)
{
    fprintf(out, "<path d='M%.1f %.1fL%.1f %.1f' class='%s'/>\n", x1, y1, x2, y2, classes);
}

void svg_key(FILE *out, double x, double y, size_t colour, const char *name)
{
    svg_box(out, x, y - 6, 12, 12, svg_colour(colour), "", name);
    svg_text(out, x + 19, y, "bold", 28, "%s", name);
}

evener_label svg_seconds(double seconds)
{
    int thousands = seconds >= 1 || seconds <= 0 ? 0 : seconds >= 1e-3 ? 1 : 2;

    return evener_format("%.4g %s", seconds * pow(1000, thousands), (const char *[]){"s", "ms", "\u00b5s"}[thousands]);
}

evener_label svg_number(double value)
{
    int thousands = value < 1e4 || value >= 1e15 ? 0 : (int)(log10(value) / 3 + 1e-9);

    return evener_format("%.4g%s", value / pow(1000, thousands),
                         (const char *[]){"", "k", "M", "G", "T", "P"}[thousands]);
}

double svg_place(const svg_axis *axis, double value)
{
    double part = axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                    : (value - axis->low) / (axis->high - axis->low);

    return axis->start + fmin(fmax(part, 0), 1) * (axis->end - axis->start);
}

/* The value at grid line `i`: powers of ten, or multiples of 1, 2 or 5 times one. The first may lie below the axis. */
static double tick(const svg_axis *axis, int i)
{
    if (axis->logarithmic)
        return pow(10, floor(log10(axis->low)) + i * ceil(log10(axis->high / axis->low) / 10));

    double rough = (axis->high - axis->low) / 8, power = pow(10, floor(log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    return (floor(axis->low / step) + i) * step;
}

void svg_grid(FILE *out, const svg_axis *axis, bool horizontal, double near, double far, evener_label (*label)(double))
{
    for (int i = 0; i < 16 && tick(axis, i) <= axis->high; i++) {
        double value = tick(axis, i), at = svg_place(axis, value);
        if (value < axis->low)
            continue;
        if (horizontal) {
            svg_line(out, near, at, far, at, "grid");
            svg_text(out, near - 8, at, "faint end", 12, "%s", label(value).text);
        } else {
            svg_line(out, at, near, at, far, "grid");
            svg_text(out, at, near + 14, "faint middle", 12, "%s", label(value).text);
        }
    }
}
