#include "int8.h"

#include "guard.h"
#include "moduli.h"

typedef enum { ROWS, COLUMNS } side;

enum { PREVIEWS = 5 };

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int parts_of(const evener_shape *shape)
{
    return evener_is_complex(shape->type) ? 2 : 1;
}

static double *inverses_of(const int8_device *device, const evener_gpu_task *task, side which)
{
    return (double *)(device->workspace + task->int8.inverses) + task->int8.lines[which].note;
}

/* `inverses` has a place for each line of the product. */
static int8_lines lines_in(const evener_product *product, side which, evener_range range, double inverses[])
{
    const evener_shape *s = &product->shape;
    const int parts = parts_of(s);
    const evener_form form = which == ROWS ? s->trans_a : s->trans_b;
    const int64_t ld = parts * (which == ROWS ? s->lda : s->ldb);
    const bool lines_adjoin = (form == EVENER_PLAIN) == (which == ROWS);
    int8_lines lines = {which == ROWS ? product->a : product->b,
                        range.count,
                        s->k,
                        lines_adjoin ? parts : ld,
                        lines_adjoin ? ld : parts,
                        parts,
                        form == EVENER_CONJUGATED ? -1 : 1,
                        inverses + range.first};

    lines.data += range.first * lines.line_step;
    return lines;
}

static int8_lines lines_of(const int8_device *device, const evener_gpu_task *task, side which, evener_range range)
{
    const evener_product operands = {task->shape, device->workspace + task->a, device->workspace + task->b, NULL};

    return lines_in(&operands, which, range, inverses_of(device, task, which));
}

static int8_planes planes_of(const int8_device *device, const evener_gpu_task *task, side which, int64_t line)
{
    const evener_int8 *plan = &task->int8;

    return (int8_planes){(int8_t *)device->workspace + plan->lines[which].residues + line * plan->pitch, plan->pitch,
                         plan->plane_step};
}

/* Only the lines whose residues are missing, or are for other moduli. */
static void convert(const int8_device *device, const evener_gpu_task *task, side which, int moduli)
{
    const evener_lines *all = &task->int8.lines[which];
    const int8_encoding code = int8_make_encoding(parts_of(&task->shape), moduli, which == ROWS);
    int8_note *notes = device->notes + all->note;

    for (int64_t first = 0, end; first < all->count; first = end + 1) {
        for (end = first; end < all->count && notes[end].moduli != moduli; end++)
            notes[end].moduli = moduli;
        if (end == first)
            continue;
        const int8_lines lines = lines_of(device, task, which, (evener_range){first, end - first});
        const int8_planes planes = planes_of(device, task, which, first);
        device->kernels->convert(device->context, &lines, &code, &planes);
    }
}

/* The products take in the shape's padding, for speed. Only the real entries are combined. */
static void multiply_block(const int8_device *device, const evener_gpu_task *task, const int8_decoding *code,
                           int64_t row, int64_t column)
{
    const evener_shape *s = &task->shape;
    const evener_int8 *plan = &task->int8;
    const int parts = parts_of(&task->shape);
    const int64_t rows = least(plan->side, s->m - row), columns = least(plan->side, s->n - column);
    const int8_planes a = planes_of(device, task, ROWS, row), b = planes_of(device, task, COLUMNS, column);
    int32_t *sums = (int32_t *)(device->workspace + plan->sums);
    const int8_block block = {(double *)(device->workspace + task->c) + parts * (column * s->ldc + row),
                              least(rows, plan->lines[ROWS].count - row),
                              least(columns, plan->lines[COLUMNS].count - column),
                              s->ldc,
                              parts,
                              {s->alpha[0], s->alpha[1]},
                              {s->beta[0], s->beta[1]},
                              sums,
                              rows,
                              rows * columns,
                              inverses_of(device, task, ROWS) + row,
                              inverses_of(device, task, COLUMNS) + column};

    device->kernels->multiply(device->context, &a, &b, rows, columns, parts * code->count, sums);
    device->kernels->combine(device->context, &block, code);
}

static bool multiply(const int8_device *device, const evener_gpu_task *task)
{
    const evener_int8 *plan = &task->int8;
    const evener_lines *a = &plan->lines[ROWS], *b = &plan->lines[COLUMNS];
    const int parts = parts_of(&task->shape);
    const int8_note rows = int8_worst_note(device->notes + a->note, a->count);
    const int8_note columns = int8_worst_note(device->notes + b->note, b->count);
    const int moduli = int8_choose_moduli(&rows, &columns, parts, task->shape.k, plan->allowance);
    const double flops = 2.0 * parts * parts * (double)a->count * (double)b->count * (double)task->shape.k;

    *(moduli ? &plan->tally->int8 : &plan->tally->fallback) += flops;
    plan->tally->moduli = moduli > plan->tally->moduli ? moduli : plan->tally->moduli;
    if (moduli == 0)
        return false;

    const int8_decoding code = int8_make_decoding(parts, moduli);
    convert(device, task, ROWS, moduli);
    convert(device, task, COLUMNS, moduli);
    for (int64_t column = 0; column < b->count; column += plan->side)
        for (int64_t row = 0; row < a->count; row += plan->side)
            multiply_block(device, task, &code, row, column);
    return true;
}

bool int8_perform(const int8_device *device, const evener_gpu_task *task)
{
    if (task->kind != EVENER_SURVEY)
        return task->kind == EVENER_INT8_PRODUCT && multiply(device, task);

    const side which = task->int8.lines[ROWS].count > 0 ? ROWS : COLUMNS;
    const int8_lines lines = lines_of(device, task, which, (evener_range){0, task->int8.lines[which].count});
    device->kernels->survey(device->context, &lines, device->notes + task->int8.lines[which].note);
    return true;
}

int64_t int8_notes_needed(const evener_operation operations[], size_t count)
{
    int64_t needed = 0;

    for (const evener_operation *at = operations; at < operations + count; at++)
        for (side which = ROWS; which <= COLUMNS && evener_multiplies(at->lane); which++) {
            const evener_lines *lines = &at->product.int8.lines[which];
            needed = lines->note + lines->count > needed ? lines->note + lines->count : needed;
        }
    return needed;
}

/* Each pair of lines gets the allowance of a panel that is a quarter of its sum. */
bool int8_preview(const evener_product *product, int64_t terms)
{
    const evener_shape *s = &product->shape;
    int fit = 0;

    terms = least(terms, least(s->k, EVENER_DEEPEST_INT8));
    for (int64_t i = 0; i < PREVIEWS; i++) {
        const evener_box box = {{s->m * (2 * i + 1) / PREVIEWS / 2, 1},
                                {s->n * (2 * (2 * i % PREVIEWS) + 1) / PREVIEWS / 2, 1},
                                {(s->k - terms) * (3 * i % PREVIEWS) / (PREVIEWS - 1), terms}};
        const evener_product pair = evener_product_part(product, box);
        int8_note notes[2];
        for (side which = ROWS; which <= COLUMNS; which++) {
            const int8_lines line = lines_in(&pair, which, (evener_range){0, 1}, (double[1]){0});
            int8_reference.survey(NULL, &line, &notes[which]);
        }
        fit += int8_choose_moduli(&notes[ROWS], &notes[COLUMNS], parts_of(s), terms, 2 * sqrt((double)terms)) > 0;
    }
    return 2 * fit > PREVIEWS;
}
