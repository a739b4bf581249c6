/* Evener against its peers on one GPU and the same random matrices in host memory. Prints a JSON object with each
 * contender's median TFLOP/s over alternating warm runs, and as "first" that of the process's first
 * product. Every result is checked. */
#include "race.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/options.h"
#include "blas3/parts.h"
#include "common/tally.h"

enum { MOST_ROUNDS = 99, MOST_CONTENDERS = 12, SPOT = 8 };

typedef struct {
    race race;
    int rounds, count;
    double pause;
    race_data data;
    evener_level3 routine;
    bool errors;
    const contender *entered[MOST_CONTENDERS];
    evener_engine *referee;
    double *column; /* what the first of C should become, in a routine other than gemm */
} meeting;

evener_error race_error;

void race_require(bool good, const char *what)
{
    if (good)
        return;
    program_say("%s failed %s", what, race_error.message);
    exit(EXIT_FAILURE);
}

double race_speed(race *r, void (*run)(race *))
{
    const double start = evener_now();

    run(r);
    return evener_flops(&r->product.shape) / (evener_now() - start) / 1e12;
}

static void set_up(meeting *m)
{
    race *r = &m->race;
    const evener_shape *s = &r->whole.shape;
    const int64_t elements[] = {s->m * s->k, s->k * s->n, s->m * s->n};
    void *matrices[3];

    race_require(!evener_engine_open(r->options, &r->engine, &race_error) &&
                     !evener_engine_open("gpus=none", &m->referee, &race_error),
                 "opening the engine");
    for (int i = 0; i < 3; i++) {
        r->bytes[i] = (size_t)(elements[i] * evener_element_bytes(s->type));
        matrices[i] = m->race.pinned ? evener_alloc(r->engine, r->bytes[i]) : malloc(r->bytes[i]);
        race_require(matrices[i], "allocation");
    }
    r->whole = (evener_product){*s, matrices[0], matrices[1], matrices[2]};
    race_fill(r, m->data);
    if (s->routine == EVENER_SYRK)
        r->whole.b = r->whole.a;
    if (s->routine < EVENER_TRMM)
        return;

    /* Near the identity, so that C stays in range however often it is multiplied. */
    double *a = matrices[EVENER_A];
    for (int64_t j = 0; j < s->k; j++)
        for (int64_t i = j; i < s->k; i++)
            a[j * s->k + i] = (i == j) + a[j * s->k + i] / (double)s->k;
    r->whole.b = memcpy(r->whole.c, r->whole.b, r->bytes[EVENER_RESULT]);
}

/* Before the run it works the column out on the CPU, and afterwards it compares. */
static void check_column(meeting *m, bool before)
{
    evener_product first = evener_strip(&m->race.product, (evener_range){0, 1});
    const size_t rows = (size_t)first.shape.m;
    double *found = first.c;

    for (size_t i = 0; i < rows && !before; i++)
        race_require(fabs(found[i] - m->column[i]) < 1e-14 * (double)first.shape.k, "the check");
    if (!before)
        return;
    race_require(m->column || (m->column = malloc((rows + 1) * sizeof *found)), "allocation");
    first.c = memcpy(m->column, found, rows * sizeof *found);
    if (first.shape.routine >= EVENER_TRMM)
        first.b = first.c;
    else
        memset(found, 0xff, rows * sizeof *found);
    race_require(!evener_engine_multiply(m->referee, &first, &race_error), "the referee");
}

/* Small blocks along C's diagonal, against the CPU. `spoil` erases them instead. */
static void check_spots(meeting *m, bool spoil)
{
    const evener_shape *s = &m->race.product.shape;
    const int64_t size = evener_element_bytes(s->type), numbers = SPOT * (int64_t)(evener_is_complex(s->type) ? 2 : 1);
    const double tolerance = (evener_is_single(s->type) ? 1e-6 : 1e-14) * (double)s->k;

    for (int64_t at = 0; at < SPOT; at++) {
        const evener_box box = {
            {(s->m - SPOT) * at / (SPOT - 1), SPOT}, {(s->n - SPOT) * at / (SPOT - 1), 1}, {0, s->k}};
        evener_product spot = evener_product_part(&m->race.product, box);
        void *found = spot.c;
        union {
            float single[2 * SPOT];
            double full[2 * SPOT];
        } right;

        if (spoil) {
            memset(found, 0xff, (size_t)(SPOT * size));
            continue;
        }
        spot.c = &right;
        race_require(!evener_engine_multiply(m->referee, &spot, &race_error), "the referee");
        for (int64_t i = 0; i < numbers; i++)
            race_require(fabs(evener_is_single(s->type) ? right.single[i] - ((float *)found)[i]
                                                        : right.full[i] - ((double *)found)[i]) < tolerance,
                         "the check");
    }
}

static void choose_shape(race *r, const contender *who)
{
    r->product = r->whole;
    if (who->reshape)
        who->reshape(&r->product.shape);
}

static void hold(meeting *m, json_t *row)
{
    race *r = &m->race;
    double speeds[MOST_CONTENDERS][MOST_ROUNDS];

    json_t *errors = json_object();
    void (*const check)(meeting *, bool) = r->whole.shape.routine == EVENER_GEMM ? check_spots : check_column;

    r->notes = row;
    for (int i = 0; i < m->count; i++) {
        choose_shape(r, m->entered[i]);
        if (m->entered[i]->prepare)
            m->entered[i]->prepare(r);
        check(m, true);
        const double first = race_speed(r, m->entered[i]->proof ? m->entered[i]->proof : m->entered[i]->run);
        if (i == 0)
            json_object_set_new(row, "first", json_real(first));
        check(m, false);
        if (m->errors)
            json_object_set_new(errors, m->entered[i]->name, json_real(race_largest_error(r)));
    }
    json_object_set_new(row, "errors", errors);
    /* The card's speed depends on what it did just before, so the order turns and reverses. */
    for (int round = 0; round < m->rounds; round++)
        for (int i = 0; i < m->count; i++) {
            const int turn = ((round % 2 ? m->count - 1 - i : i) + round / 2) % m->count;
            choose_shape(r, m->entered[turn]);
            evener_sleep(m->pause);
            speeds[turn][round] = race_speed(r, m->entered[turn]->run);
        }
    for (int i = 0; i < m->count; i++) {
        fprintf(stderr, "%s:", m->entered[i]->name);
        for (int round = 0; round < m->rounds; round++)
            fprintf(stderr, " %.1f", speeds[i][round]);
        fputc('\n', stderr);
        json_object_set_new(row, m->entered[i]->name, json_real(gsl_stats_median(speeds[i], 1, (size_t)m->rounds)));
    }
}

static void enter(meeting *m, const char *name)
{
    const contender *who = race_contenders;

    while (who->name && strcmp(who->name, name) != 0)
        who++;
    if (!who->name || m->count == MOST_CONTENDERS)
        program_usage("cannot enter '%s'", name);
    m->entered[m->count++] = who;
}

static int choice_of(char *flag, char *name, const char *const names[])
{
    int choice;

    program_require(
        evener_options_choice(&(evener_facts){1, &(evener_fact){flag, name}}, flag, names, &choice, &race_error),
        &race_error);
    return choice;
}

static void take(int key, char *text, struct argp_state *state)
{
    meeting *m = state->input;

    if (key == 'r')
        m->rounds = (int)program_integer("--rounds", text, 1, MOST_ROUNDS);
    else if (key == 'd')
        m->data = (race_data)choice_of("--data", text, race_data_names);
    else if (key == 'R')
        m->routine = (evener_level3[]){
            EVENER_GEMM, EVENER_SYRK, EVENER_SYMM, EVENER_TRMM,
            EVENER_TRSM}[choice_of("--routine", text, (const char *[]){"gemm", "syrk", "symm", "trmm", "trsm", NULL})];
    else if (key == 't')
        program_require(
            evener_type_of(&(evener_facts){1, &(evener_fact){"type", text}}, &m->race.whole.shape.type, &race_error),
            &race_error);
}

int main(int argc, char **argv)
{
    static meeting m = {.rounds = 7, .race.options = "gpus=0,arithmetic=native", .race.whole.shape.type = EVENER_D};
    const program_option options[] = {
        {"rounds", 'r', "COUNT", .doc = "timed runs of each (default 7)"},
        {"pause", 'w', "SECONDS", "rest before each run, so that none inherits the heat of the last", .real = &m.pause,
         .what = "--pause"},
        {"pinned", 'p', NULL, "take the matrices from evener_alloc, not malloc", .is_given = &m.race.pinned},
        {"options", 'o', "LIST", "the engine's suboptions (default gpus=0,arithmetic=native)", .text = &m.race.options},
        {"data", 'd', "KIND",
         .doc =
             "uniform or normal; for d also sparse (three quarters zeros), striped (that in every 64th row of A and "
             "column of B), triangular (A), dominant (diagonals), scaled (A D times D^-1 B), outliers, cauchy, kernel "
             "(A is a narrow Gaussian), genotypes (0, 1 or 2) or wild (entries of any size)"},
        {"errors", 'e', NULL, "for d and z: each contender's largest error in a sample of C, in 2^-53 (|A||B|)",
         .is_given = &m.errors},
        {"routine", 'R', "gemm|syrk|symm|trmm|trsm",
         .doc = "all but gemm in d, lower and on the left, for evener, resident, cublasxt and nvblas"},
        {"type", 't', "s|d|c|z", .doc = "the peers but resident and link need d"},
        {0}};
    const program_command command = {
        "race",
        options,
        "Contenders: evener, native (the same without int8), transposed and odd (Evener on variants of the shape), "
        "on_card and pinned (Evener on copies in that memory), resident, copy_multiply_copy, cublasxt, "
        "nvblas (after cublasxt), link. race_opencl has only evener and resident.",
        "M N K CONTENDER...",
        .take = take,
        &m};
    char **words = program_parse(&command, argc, argv);
    evener_shape *s = &m.race.whole.shape;
    json_t *row = json_object();

    if (argv + argc - words < 4)
        program_usage("give M, N, K and a contender");
    for (int i = 0; i < 3; i++)
        *(int64_t *[]){&s->m, &s->n, &s->k}[i] = program_integer("a size", *words++, 16, INT32_MAX);
    while (*words)
        enter(&m, *words++);
    *s = evener_plain_shape(s->type, s->m, s->n, s->k);
    if (m.routine && (s->type != EVENER_D || s->m != (m.routine == EVENER_SYRK ? s->n : s->k)))
        program_usage("that routine needs the type d, and M equal to N for syrk or else to K");
    s->routine = m.routine;
    s->uplo = m.routine ? EVENER_LOWER : s->uplo;
    if (m.routine == EVENER_SYRK)
        s->trans_b = EVENER_TRANSPOSED, s->ldb = s->lda;
    set_up(&m);
    hold(&m, row);
    const evener_tally tally = evener_engine_tally(m.race.engine);
    json_object_set_new(row, "int8", tally_json(tally, tally.int8 + tally.fallback));
    return program_finish(program_print_json(row, &race_error), &race_error);
}
