#include "int8.h"

#include "guard.h"
#include "moduli.h"

typedef enum { ROWS, COLUMNS } side;

enum { PREVIEWS = 5 };

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int parts_of(evener_type type)
{
    return evener_is_complex(type) ? 2 : 1;
}

static int64_t count_of(const evener_operation *operation, side which)
{
    return which == ROWS ? evener_view_rows(&operation->views[0]) : evener_view_columns(&operation->views[1]);
}

static char *address_of(const int8_device *device, const evener_view *view)
{
    return device->workspace + evener_view_offset(view);
}

static int8_summary *summaries_of(const int8_device *device, const evener_operation *operation, side which)
{
    return device->summaries + operation->int8.operands[which].summary;
}

static double *inverses_of(const int8_device *device, const evener_operation *operation, side which)
{
    return (double *)(device->workspace + operation->int8.inverses) + operation->int8.operands[which].summary;
}

/* `inverses` has a place for each vector of the product. */
static int8_vectors vectors_in(const evener_product *product, side which, evener_range range, double inverses[])
{
    const evener_shape *s = &product->shape;
    const int parts = parts_of(s->type);
    const evener_form form = which == ROWS ? s->trans_a : s->trans_b;
    const int64_t ld = parts * (which == ROWS ? s->lda : s->ldb);
    const bool vectors_adjoin = (form == EVENER_PLAIN) == (which == ROWS);
    int8_vectors vectors = {which == ROWS ? product->a : product->b,
                            range.count,
                            s->k,
                            vectors_adjoin ? parts : ld,
                            vectors_adjoin ? ld : parts,
                            parts,
                            form == EVENER_CONJUGATED ? -1 : 1,
                            inverses + range.first};

    vectors.data += range.first * vectors.vector_step;
    return vectors;
}

static int8_vectors vectors_of(const int8_device *device, const evener_operation *operation, side which,
                               evener_range range)
{
    const evener_product operands = {evener_operation_shape(operation), address_of(device, &operation->views[0]),
                                     address_of(device, &operation->views[1]), NULL};

    return vectors_in(&operands, which, range, inverses_of(device, operation, which));
}

static int8_planes planes_of(const int8_device *device, const evener_operation *operation, side which, int64_t vector)
{
    const evener_int8 *plan = &operation->int8;

    return (int8_planes){(int8_t *)device->workspace + plan->operands[which].residues + vector * plan->pitch,
                         plan->pitch, plan->plane_step};
}

/* Only the vectors whose residues are missing, or are for other moduli. */
static void convert(const int8_device *device, const evener_operation *operation, side which, int moduli)
{
    const int64_t count = count_of(operation, which);
    const int8_encoding code = int8_make_encoding(parts_of(operation->views[0].type), moduli, which == ROWS);
    int8_summary *summaries = summaries_of(device, operation, which);

    for (int64_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && summaries[end].moduli != moduli; end++)
            summaries[end].moduli = moduli;
        if (end == first)
            continue;
        const int8_vectors vectors = vectors_of(device, operation, which, (evener_range){first, end - first});
        const int8_planes planes = planes_of(device, operation, which, first);
        device->kernels->convert(device->context, &vectors, &code, &planes);
    }
}

static int64_t padded(const evener_int8 *plan, int64_t count)
{
    return (count + plan->multiple - 1) / plan->multiple * plan->multiple;
}

/* The int8 products take in the planes' padding, for speed. Only the real entries are combined into C. */
static void multiply_block(const int8_device *device, const evener_operation *operation, const int8_decoding *code,
                           int64_t row, int64_t column)
{
    const evener_shape s = evener_operation_shape(operation);
    const evener_int8 *plan = &operation->int8;
    const int parts = parts_of(s.type);
    const int64_t rows = least(plan->side, padded(plan, s.m) - row),
                  columns = least(plan->side, padded(plan, s.n) - column);
    const int8_planes a = planes_of(device, operation, ROWS, row), b = planes_of(device, operation, COLUMNS, column);
    int32_t *sums = (int32_t *)(device->workspace + plan->sums);
    const int8_block block = {(double *)address_of(device, &operation->views[2]) + parts * (column * s.ldc + row),
                              least(rows, s.m - row),
                              least(columns, s.n - column),
                              s.ldc,
                              parts,
                              {s.alpha[0], s.alpha[1]},
                              {s.beta[0], s.beta[1]},
                              sums,
                              rows,
                              rows * columns,
                              inverses_of(device, operation, ROWS) + row,
                              inverses_of(device, operation, COLUMNS) + column};

    device->kernels->multiply(device->context, &a, &b, rows, columns, parts * code->count, sums);
    device->kernels->combine(device->context, &block, code);
}

static bool multiply(const int8_device *device, const evener_operation *operation)
{
    const evener_shape s = evener_operation_shape(operation);
    const evener_int8 *plan = &operation->int8;
    const int8_summary rows = int8_worst_summary(summaries_of(device, operation, ROWS), s.m);
    const int8_summary columns = int8_worst_summary(summaries_of(device, operation, COLUMNS), s.n);
    const int moduli = int8_choose_moduli(&rows, &columns, parts_of(s.type), s.k, plan->allowance);

    *(moduli ? &plan->tally->int8 : &plan->tally->fallback) += evener_flops(&s);
    plan->tally->moduli = moduli > plan->tally->moduli ? moduli : plan->tally->moduli;
    if (moduli == 0)
        return false;

    const int8_decoding code = int8_make_decoding(parts_of(s.type), moduli);
    convert(device, operation, ROWS, moduli);
    convert(device, operation, COLUMNS, moduli);
    for (int64_t column = 0; column < s.n; column += plan->side)
        for (int64_t row = 0; row < s.m; row += plan->side)
            multiply_block(device, operation, &code, row, column);
    return true;
}

bool int8_perform(const int8_device *device, const evener_operation *operation)
{
    if (operation->opcode != EVENER_INT8_SCAN)
        return operation->opcode == EVENER_INT8_GEMM && multiply(device, operation);

    const side which = count_of(operation, ROWS) > 0 ? ROWS : COLUMNS;
    const int8_vectors vectors = vectors_of(device, operation, which, (evener_range){0, count_of(operation, which)});
    device->kernels->scan(device->context, &vectors, summaries_of(device, operation, which));
    return true;
}

int64_t int8_summaries_needed(const evener_operation operations[], size_t count)
{
    int64_t needed = 0;

    for (const evener_operation *at = operations; at < operations + count; at++)
        for (side which = ROWS; which <= COLUMNS && at->opcode == EVENER_INT8_SCAN; which++) {
            const int64_t end = at->int8.operands[which].summary + count_of(at, which);
            needed = end > needed ? end : needed;
        }
    return needed;
}

/* Each pair of vectors gets the allowance of a panel that is a quarter of its sum. */
bool int8_preview(const evener_product *product, int64_t depth)
{
    const evener_shape *s = &product->shape;
    int fit = 0;

    depth = least(depth, least(s->k, EVENER_DEEPEST_INT8));
    for (int64_t i = 0; i < PREVIEWS; i++) {
        const evener_box box = {{s->m * (2 * i + 1) / PREVIEWS / 2, 1},
                                {s->n * (2 * (2 * i % PREVIEWS) + 1) / PREVIEWS / 2, 1},
                                {(s->k - depth) * (3 * i % PREVIEWS) / (PREVIEWS - 1), depth}};
        const evener_product pair = evener_product_part(product, box);
        int8_summary summaries[2];
        for (side which = ROWS; which <= COLUMNS; which++) {
            const int8_vectors vector = vectors_in(&pair, which, (evener_range){0, 1}, (double[1]){0});
            int8_reference.scan(NULL, &vector, &summaries[which]);
        }
        fit += int8_choose_moduli(&summaries[ROWS], &summaries[COLUMNS], parts_of(s->type), depth,
                                  2 * sqrt((double)depth)) > 0;
    }
    return 2 * fit > PREVIEWS;
}
