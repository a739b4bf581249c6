#include "int8.h"

#include "guard.h"
#include "moduli.h"
#include "survey.h"

static int64_t count_of(const evener_operation *operation, int side)
{
    return side == INT8_ROWS ? evener_view_rows(&operation->views[0]) : evener_view_columns(&operation->views[1]);
}

static char *address_of(const int8_device *device, const evener_view *view)
{
    return device->workspace + evener_view_offset(view);
}

static int8_target target_of(const int8_device *device, const evener_operation *operation)
{
    const evener_int8 *plan = &operation->int8;
    const bool lower = operation->uplo == EVENER_LOWER;

    return (int8_target){(double *)address_of(device, &operation->views[2]),
                         operation->views[2].ld,
                         {operation->alpha[0], operation->alpha[1]},
                         {operation->beta[0], operation->beta[1]},
                         plan->triangular && !lower ? plan->diagonal : -count_of(operation, INT8_ROWS),
                         plan->triangular && lower ? plan->diagonal : count_of(operation, INT8_COLUMNS)};
}

static int8_job job_of(const int8_device *device, const evener_operation *operation)
{
    const evener_int8 *plan = &operation->int8;
    const evener_product operands = {evener_operation_shape(operation), address_of(device, &operation->views[0]),
                                     address_of(device, &operation->views[1]), NULL};
    int8_job job = {.kernels = device->kernels,
                    .context = device->context,
                    .notes = device->notes,
                    .target = target_of(device, operation),
                    .scratch = (int8_scratch *)(device->workspace + plan->scratch),
                    .sums = (int32_t *)(device->workspace + plan->sums),
                    .side = plan->side,
                    .multiple = plan->multiple,
                    .allowance = plan->allowance,
                    .credit = plan->credit,
                    .gain = plan->gain,
                    .shared = plan->shared};

    for (int side = 0; side < 2; side++) {
        const evener_int8_operand *place = &plan->operands[side];
        int8_operand *operand = &job.operands[side];
        *operand = (int8_operand){int8_vectors_of(&operands, side),
                                  device->notes->summaries + place->summary,
                                  {(int8_t *)device->workspace + place->residues, plan->pitch, plan->plane_step}};
        operand->vectors.norms = (int8_norm *)(device->workspace + plan->norms) + place->summary;
        operand->vectors.profiles = (int8_profile *)(device->workspace + place->profile);
        operand->vectors.shifts = (const int16_t *)job.scratch->shifts;
    }
    return job;
}

/* Notes the residues that the vector is to have. False if it has them. */
static bool needs_converting(int8_summary *summary, const int8_choice *choice, int side)
{
    const float limit = choice->limits.of[side];
    const float own = int8_is_exact(choice->balance ? summary->rest : summary->norm, limit) ? 0 : limit;
    const bool has = summary->residues.moduli == choice->moduli && summary->residues.limit == own &&
                     summary->residues.balance == choice->balance;

    summary->residues.moduli = choice->moduli;
    summary->residues.limit = own;
    summary->residues.balance = choice->balance;
    return !has;
}

/* One launch for all from the first vector that needs it to the last. */
static void convert(const int8_job *job, const int8_choice *choice, int side)
{
    const int8_operand *operand = &job->operands[side];
    int64_t first = operand->vectors.count, end = 0;

    for (int64_t i = 0; i < operand->vectors.count; i++)
        if (needs_converting(&operand->summaries[i], choice, side))
            first = int8_least(first, i), end = i + 1;
    if (end == 0)
        return;

    const int8_operand run = int8_operand_part(operand, (evener_range){first, end - first});
    const int8_encoding code =
        int8_make_encoding(int8_parts(job), choice->moduli, choice->balance > 0, choice->limits.of[side]);
    job->kernels->convert(job->context, &run.vectors, &code, &run.planes);
}

static evener_operation operation_part(const evener_operation *operation, evener_block block)
{
    const evener_range depth = {0, evener_view_columns(&operation->views[0])};
    evener_operation part = *operation;

    part.views[0] = evener_view_part(&operation->views[0], block.rows, depth);
    part.views[1] = evener_view_part(&operation->views[1], depth, block.columns);
    part.views[2] = evener_view_part(&operation->views[2], block.rows, block.columns);
    return part;
}

static int conjugated(const int8_vectors *vectors)
{
    return vectors->parts == 2 && vectors->sign < 0;
}

/* Returns the residues of the block's sums, or NULL if it has left the sums themselves. */
static const uint8_t *multiply_planes(const int8_job *own, const int8_decoding *code)
{
    const int8_operand *rows = &own->operands[INT8_ROWS], *columns = &own->operands[INT8_COLUMNS];
    const int8_products all = {{rows->planes, columns->planes},
                               {int8_padded(own, INT8_ROWS), int8_padded(own, INT8_COLUMNS)},
                               int8_parts(own),
                               {conjugated(&rows->vectors), conjugated(&columns->vectors)},
                               (uint8_t *)own->sums};

    if (code->count > 0 && own->kernels->multiply_and_reduce &&
        own->kernels->multiply_and_reduce(own->context, &all, code))
        return all.residues;
    for (int plane = 0; plane < all.parts * code->count; plane++)
        int8_multiply_planes(own, plane ^ all.swaps[INT8_ROWS], plane ^ all.swaps[INT8_COLUMNS], plane);
    return NULL;
}

static void multiply_block(const int8_job *own, const int8_choice *choice, const int8_decoding *code, bool repairs)
{
    const int64_t step = int8_sums_step(own);
    int32_t *needs = own->sums + int8_first_magnitudes(own) * step;
    int8_block block = {.target = own->target,
                        .vectors = {own->operands[INT8_ROWS].vectors, own->operands[INT8_COLUMNS].vectors},
                        .limits = choice->limits,
                        .surveyed = choice->balance > 0,
                        .sums = own->sums,
                        .ld = int8_padded(own, INT8_ROWS),
                        .plane_step = step,
                        .needs = repairs ? needs : NULL,
                        .repairs = (uint32_t *)needs + step,
                        .repair_count = &own->scratch->repair_count};

    if (repairs)
        int8_find_needs(own);
    block.residues = multiply_planes(own, code);
    own->kernels->combine(own->context, &block, code);
    if (repairs)
        own->kernels->repair(own->context, &block);
}

static void scan(const int8_job *job, int side)
{
    job->kernels->scan(job->context, &job->operands[side].vectors, job->operands[side].summaries);
}

/* Those of a block of the operation's C, as BLAS counts them. */
static double flops_of(const evener_operation *operation, evener_block block)
{
    evener_shape s = evener_operation_shape(operation);

    s.routine = operation->int8.triangular ? EVENER_GEMMT : EVENER_GEMM;
    s.diagonal = operation->int8.diagonal;
    s = evener_shape_part(&s, (evener_box){block.rows, block.columns, {0, s.k}});
    return evener_flops(&s);
}

static bool multiply(const int8_device *device, const evener_operation *operation)
{
    int8_job job = job_of(device, operation);
    const int8_vectors *rows = &job.operands[INT8_ROWS].vectors, *columns = &job.operands[INT8_COLUMNS].vectors;
    evener_tally *tally = operation->int8.tally;

    if (operation->int8.scans) {
        scan(&job, INT8_ROWS);
        scan(&job, INT8_COLUMNS);
        job.kernels->wait(job.context);
    }

    int8_choice choice = int8_guard(&job);
    choice = choice.moduli ? choice : int8_survey_job(&job);
    if (choice.moduli == 0) {
        tally->fallback += flops_of(operation, (evener_block){{0, rows->count}, {0, columns->count}});
        return false;
    }

    const int8_decoding code = int8_make_decoding(int8_parts(&job), choice.moduli), none = {0};
    convert(&job, &choice, INT8_ROWS);
    convert(&job, &choice, INT8_COLUMNS);
    for (int64_t number = 0; number < int8_block_count(&job); number++) {
        const evener_block block = int8_block_at(&job, number);
        const evener_operation part = operation_part(operation, block);
        const int8_job own = int8_job_part(&job, block);
        const int8_verdict verdict =
            choice.balance ? int8_judge_block(&job, number, choice.moduli) : (int8_verdict){.moduli = choice.moduli};
        if (verdict.native)
            device->multiply_natively(device->context, &part);
        else
            multiply_block(&own, &choice, verdict.moduli ? &code : &none, verdict.repairs > 0);

        const double flops = flops_of(operation, block), each = (double)(2 * rows->k * rows->parts * rows->parts);
        const double native = verdict.native ? flops : each * (double)verdict.repairs;
        tally->int8 += flops - native;
        tally->fallback += native;
    }
    tally->moduli = choice.moduli > tally->moduli ? choice.moduli : tally->moduli;
    return true;
}

bool int8_perform(const int8_device *device, const evener_operation *operation)
{
    if (operation->opcode != EVENER_INT8_SCAN)
        return operation->opcode == EVENER_INT8_GEMM && multiply(device, operation);

    const int8_job job = job_of(device, operation);
    scan(&job, count_of(operation, INT8_ROWS) > 0 ? INT8_ROWS : INT8_COLUMNS);
    return true;
}

int64_t int8_notes_needed(const evener_operation operations[], size_t count)
{
    int64_t summaries = 0;

    for (const evener_operation *at = operations; at < operations + count; at++)
        for (int side = 0; side < 2 && (at->opcode == EVENER_INT8_SCAN || at->int8.scans); side++) {
            const int64_t end = at->int8.operands[side].summary + count_of(at, side);
            summaries = end > summaries ? end : summaries;
        }
    return summaries ? (int64_t)sizeof(int8_notes) + summaries * (int64_t)sizeof(int8_summary) : 0;
}
