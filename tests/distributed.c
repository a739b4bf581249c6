/* The distributed call on random layouts against a plain product; distributed.bats starts it on five ranks. */
#include "mpi/distributed.h"
#include "base/words.h"
#include "engine/private.h"
#include "mpi/workload.h"
#include "unit/level3.h"

enum { RANKS = 5, LONGEST = 8000 };

static int me;

typedef struct {
    evener_range ranges[2][LONGEST];
    evener_part part;
} holding;

/* Deals blocks in turn, or at random, or gives each taker one stretch. Some ranges come out empty or touch. */
static size_t deal_axis(unsigned seed, int64_t size, int64_t takers, int64_t taker, evener_range ranges[])
{
    const int64_t style = pick(&seed, 0, 2), block = style == 2 ? size / takers + 1 : pick(&seed, 1, 7);
    size_t count = 0;

    for (int64_t first = 0, turn = pick(&seed, 0, 4); first < size; turn++) {
        const int64_t length = evener_min(style == 1 ? pick(&seed, 0, 9) : block, size - first);
        if ((style == 1 ? pick(&seed, 0, 59) : turn) % takers == taker)
            ranges[count++] = (evener_range){first, length};
        first += length;
    }
    return count;
}

/* Strips of columns, whose rows go to some ranks each: a grid, if all strips cut their rows alike. Other ranks hold
 * nothing or, if there may be `copies`, the same as one of those. */
static void lay_out(unsigned seed, int rank, int64_t rows, int64_t columns, bool copies, holding *h)
{
    const int64_t strips = pick(&seed, 1, 3), takers = pick(&seed, 1, RANKS / strips), grid = pick(&seed, 0, 1);
    const int64_t turned = (rank + pick(&seed, 0, 4)) % RANKS, place = copies ? turned % (strips * takers) : turned;

    h->part = (evener_part){h->ranges[0], h->ranges[1], .ld = 0};
    if (place >= strips * takers)
        return;
    h->part.row_ranges =
        deal_axis(seed + (grid ? 0 : (unsigned)(place % strips)), rows, takers, place / strips, h->ranges[0]);
    h->part.column_ranges = deal_axis(seed + 9, columns, strips, place % strips, h->ranges[1]);
    for (size_t i = 0; i < h->part.row_ranges; i++)
        h->part.ld += h->ranges[0][i].count;
    h->part.ld += pick(&seed, 0, 1);
}

/* Between a whole matrix and a part, which is made if it has no data. Gives the part's bytes. */
static size_t transfer(evener_type type, char *whole, int64_t ld, evener_part *part, bool into_whole)
{
    const int64_t size = evener_element_bytes(type);
    int64_t columns = 0, place = 0;

    for (size_t i = 0; i < part->column_ranges; i++)
        columns += part->columns[i].count;
    if (!part->data && part->ld * columns > 0)
        part->data = calloc((size_t)(part->ld * columns), (size_t)size);
    for (size_t i = 0; part->data && i < part->column_ranges; i++)
        for (int64_t j = part->columns[i].first; j < evener_range_end(part->columns[i]); j++) {
            char *local = (char *)part->data + place++ * part->ld * size;
            for (const evener_range *r = part->rows; r < part->rows + part->row_ranges; local += r++->count * size) {
                char *global = whole + (j * ld + r->first) * size;
                memcpy(into_whole ? global : local, into_whole ? local : global, (size_t)(r->count * size));
            }
        }
    return (size_t)(part->ld * columns * size);
}

static void run_call(evener_distributed *handle, const evener_shape *s, const evener_part parts[3])
{
    const evener_scalar alpha = evener_scalar_of(s->type, s->alpha), beta = evener_scalar_of(s->type, s->beta);
    bool done = true;

    assert_ok(s->routine == EVENER_GEMM
                  ? evener_distributed_gemm(handle, MPI_COMM_WORLD, s->type, s->trans_a, s->trans_b, s->m, s->n, s->k,
                                            &alpha, parts[0].data ? &parts[0] : NULL, &parts[1], &beta, &parts[2],
                                            &error)
                  : evener_distributed_offload(handle, MPI_COMM_WORLD, s, parts, (evener_host_scalapack){0}, true,
                                               &done, &error));
    assert_true(done);
}

/* Each rank gets the whole of C, with its own part as it holds it. Operands that are one matrix have one layout. */
static void distribute(evener_distributed *handle, const evener_product *p, unsigned seed)
{
    static holding held[3], other;
    const evener_shape *s = &p->shape;
    const void *const wholes[] = {p->a, p->b, p->c};
    const int64_t lds[] = {s->lda, s->ldb, s->ldc}, sides[3][2] = {{s->m, s->k}, {s->k, s->n}, {s->m, s->n}};
    const bool flipped[] = {s->trans_a, s->trans_b, false};
    evener_part parts[3];

    for (unsigned i = 3; i-- > 0;) {
        const unsigned twin = wholes[i] == p->c ? 2 : wholes[i] == p->b ? 1 : 0;
        lay_out(3 * seed + twin, me, sides[i][flipped[i]], sides[i][!flipped[i]], i == 2 && seed % 4 == 0, &held[i]);
        if (twin == i)
            transfer(s->type, (char *)wholes[i], lds[i], &held[i].part, false);
        parts[i] = held[i].part;
        parts[i].data = held[twin].part.data;
    }
    run_call(handle, s, parts);
    for (int rank = 0; rank < RANKS; rank++) {
        lay_out(3 * seed + 2, rank, s->m, s->n, seed % 4 == 0, &other);
        const size_t bytes = transfer(s->type, p->c, s->ldc, &other.part, false);
        MPI_Bcast(rank == me ? parts[2].data : other.part.data, (int)bytes, MPI_BYTE, rank, MPI_COMM_WORLD);
        transfer(s->type, p->c, s->ldc, &other.part, true);
        free(other.part.data);
    }
    transfer(s->type, p->c, s->ldc, &parts[2], true);
    for (int i = 0; i < 3; i++)
        free(held[i].part.data);
}

static void multiply_and_check(evener_distributed *handle, evener_shape s, unsigned seed)
{
    const sample made = sample_of(s, seed);

    distribute(handle, &made.product, seed);
    assert_product(made, seed);
}

static evener_distributed *open_with(bool gpu, const char *more)
{
    evener_distributed *handle;
    char options[200];

    snprintf(options, sizeof options, "measure=no,%s,%s%s", more, gpu ? "offload=always,mem=8M,backend=" : "gpus=none",
             gpu ? gpu_backend() : "");
    assert_ok(evener_distributed_open(MPI_COMM_WORLD, options, &handle, &error));
    return handle;
}

static int64_t summed(int64_t mine)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return mine;
}

/* The ranks differ in their devices, buffers and largest messages, and two keep their memory to themselves. */
static evener_distributed *open_unlike(void)
{
    static const char *const limits[RANKS] = {"", "message=1000,shared=no", "buffers=20K",
                                              "message=300,buffers=8K,shared=no", "threads=2"};

    return open_with(me % 3 == 1, limits[me]);
}

static void random_layouts_give_the_plain_product(void **state)
{
    evener_distributed *handle = open_unlike();
    int64_t moved = 0, shared = 0;

    (void)state;
    for (unsigned seed = 1; seed <= 80; seed++) {
        unsigned random = seed;
        handle->kept = (evener_kept)(seed / 4 % 6);
        multiply_and_check(handle, random_shape(&random, 0, seed % 5 ? 40 : 2, seed % 5 ? 50 : 2), seed);
        moved += evener_distributed_last(handle)->bytes_moved;
        shared += evener_distributed_last(handle)->bytes_shared;
    }
    assert_true(me == 1 || me == 3 ? shared == 0 : shared > 0 && shared < moved);
    evener_distributed_close(handle);
}

/* A random call of the routine, by columns, that has arithmetic and no side shorter than `least`. */
static void routine_and_check(evener_distributed *handle, evener_level3 routine, unsigned seed, int64_t least,
                              int64_t side)
{
    unsigned random = 1000 * seed, trial;
    evener_product product;

    for (bool fit = false; !fit;) {
        trial = ++random;
        const bool by_rows = pick(&trial, 0, 1);
        const evener_shape s = random_arguments(&trial, side);
        fit = !by_rows && s.routine == routine && s.alpha[0] != 0 && evener_min(s.m, s.n) >= least && s.k > 0 &&
              (least == 1 || routine == EVENER_TRSM || s.k < 30);
    }
    const routine_sample made = random_routine(&random, side);
    assert_ok(evener_call_product(&made.call, &product, &error));
    distribute(handle, &product, seed);
    assert_routine(made, seed);
}

static void random_layouts_give_syrk_herk_and_trsm(void **state)
{
    evener_distributed *handle = open_unlike();

    (void)state;
    for (unsigned seed = 1; seed <= 80; seed++) {
        handle->kept = (evener_kept)(seed / 8 % 6);
        routine_and_check(handle, seed % 8 < 5 ? EVENER_SYRK : EVENER_TRSM, seed, 1, 45);
    }
    evener_distributed_close(handle);
}

/* Wide enough to be cut into strips, and into tiles that overlap. */
static void wide_triangles_are_right(void **state)
{
    evener_distributed *handle = open_with(false, "keep=c");

    (void)state;
    for (unsigned seed = 1; seed <= 4; seed++)
        routine_and_check(handle, EVENER_SYRK, seed, 400, 450);
    evener_distributed_close(handle);
}

/* Pieces that several threads copy, and that have more streaks than one request holds. */
static void long_pieces_arrive_whole(void **state)
{
    evener_distributed *handle = open_with(false, me % 2 ? "threads=3" : "threads=3,shared=no");

    (void)state;
    for (unsigned seed = 1; seed <= 6; seed++) {
        evener_shape s = evener_plain_shape(EVENER_Z, LONGEST, 1, 50);
        s.trans_a = seed % 2 ? EVENER_PLAIN : EVENER_CONJUGATED;
        s.lda = s.trans_a ? s.k : s.m;
        multiply_and_check(handle, s, seed);
    }
    evener_distributed_close(handle);
}

static double unequal_time(const evener_distributed *handle, const evener_shape *shape)
{
    (void)handle;
    return evener_flops(shape) / (me == 1 || me == 4 ? 1e9 : 1e7);
}

static double equal_time(const evener_distributed *handle, const evener_shape *shape)
{
    (void)handle;
    return evener_flops(shape) / 1e7;
}

static evener_distributed *open_predicting(const char *options,
                                           double predict(const evener_distributed *, const evener_shape *))
{
    evener_distributed *handle = open_with(false, options);

    handle->predict = predict;
    handle->predicts_all = true;
    return handle;
}

static void fast_ranks_take_over_any_layout(void **state)
{
    evener_distributed *handle = open_predicting(me == 4 ? "buffers=30K,message=500" : "", unequal_time);
    int64_t entries = 0;

    (void)state;
    for (unsigned seed = 201; seed <= 220; seed++) {
        unsigned random = seed;
        multiply_and_check(handle, random_shape(&random, 20, 50, 40), seed);
        entries += evener_distributed_last(handle)->entries;
    }
    assert_true(summed(me == 1 || me == 4 ? entries : 0) > summed(entries) * 9 / 10);
    entries = 0;
    for (unsigned seed = 221; seed <= 240; seed++) {
        handle->kept = seed % 3 ? EVENER_KEEPS_C : EVENER_KEEPS_ANY;
        routine_and_check(handle, seed % 3 ? EVENER_SYRK : EVENER_TRSM, seed, 20, 50);
        entries += evener_distributed_last(handle)->entries;
    }
    assert_true(summed(me == 1 || me == 4 ? entries : 0) > summed(entries) * 8 / 10);
    evener_distributed_close(handle);
}

/* Each rank has a fifth of the longer sides of A and B and of the shorter side of C, but all of a side that is no
 * larger than this. */
enum { COPIED_SIDE = 10 };

static evener_distributed_report multiply_shape(evener_distributed *handle, int64_t m, int64_t n, int64_t k,
                                                double **result)
{
    const int64_t sides[3][2] = {{m, k}, {k, n}, {m, n}};
    const evener_shape shape = evener_plain_shape(EVENER_D, m, n, k);
    evener_range ranges[3][2];
    evener_part parts[3];

    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 2; axis++) {
            const bool cut = axis == ((sides[i][1] >= sides[i][0]) != (i == 2)) && sides[i][axis] > COPIED_SIDE;
            ranges[i][axis] = evener_range_slice((evener_range){0, sides[i][axis]}, cut ? me : 0, cut ? RANKS : 1);
        }
        parts[i] = (evener_part){
            &ranges[i][0],
            &ranges[i][1],
            1,
            1,
            random_matrix(EVENER_D, ranges[i][0].count, ranges[i][1].count, false, 3 * (uint64_t)me + (uint64_t)i),
            ranges[i][0].count};
    }
    run_call(handle, &shape, parts);
    free(parts[0].data);
    free(parts[1].data);
    free(*result);
    *result = parts[2].data;
    return *evener_distributed_last(handle);
}

static void the_largest_matrix_stays_in_place(void **state)
{
    evener_distributed *handle = open_predicting("", equal_time);
    double *c = NULL;

    (void)state;
    assert_string_equal(multiply_shape(handle, 200, 200, 20, &c).kept, "c");
    assert_string_equal(multiply_shape(handle, 400, 15, 300, &c).kept, "a");
    assert_string_equal(multiply_shape(handle, 15, 400, 300, &c).kept, "b");

    /* Every rank has its own share of k, so only the terms of C travel. */
    const evener_distributed_report deep = multiply_shape(handle, 20, 20, 5000, &c);
    assert_string_equal(deep.kept, "none");
    assert_int_equal(deep.bytes_moved, sizeof(double) * 20 * 16);
    assert_int_equal(deep.entries, 20 * 20 / RANKS);

    handle->predict = unequal_time;
    const int64_t entries = multiply_shape(handle, 20, 20, 5000, &c).entries;
    assert_true(me == 1 || me == 4 ? entries > 190 : entries < 5);
    free(c);
    evener_distributed_close(handle);
}

/* Each rank in turn is the last to have its term. */
static void sums_round_alike_in_every_run_and_copy(void **state)
{
    evener_distributed *handle = open_with(false, me == 0 ? "keep=none,shared=no" : me == 3 ? "buffers=2K" : "");
    double *c = NULL, first[COPIED_SIDE * COPIED_SIDE];

    (void)state;
    for (int run = 0; run < RANKS; run++) {
        evener_device *cpu = &handle->engine->members[0].worker.device;
        cpu->throttle = run == me ? 2e6 : 0;
        assert_string_equal(multiply_shape(handle, COPIED_SIDE, COPIED_SIDE, 1000, &c).kept, "none");
        if (run == 0)
            MPI_Bcast(memcpy(first, c, sizeof first), sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
        assert_memory_equal(c, first, sizeof first);
    }
    free(c);
    evener_distributed_close(handle);
}

/* A whole C would take 20 times the limit. */
static void sums_keep_to_the_buffers(void **state)
{
    evener_distributed *handle = open_with(false, "keep=none,buffers=16K");
    double *c = NULL;

    (void)state;
    multiply_shape(handle, 200, 200, 20, &c);
    assert_in_range(evener_rings_bytes(handle->rings), 1, 17 << 10);
    free(c);
    evener_distributed_close(handle);
}

/* A rank lets go of another's memory once that has been replaced. */
static void shared_memory_follows_the_buffers(void **state)
{
    evener_distributed *handle = open_with(false, "keep=c");
    double *c = NULL;

    (void)state;
    for (int64_t side = 100; side < 1000; side += 800) {
        const evener_distributed_report report = multiply_shape(handle, side, side, side, &c);
        assert_true(report.bytes_shared > 0 && report.bytes_shared == report.bytes_moved);
        assert_int_equal(handle->arena.other_count, RANKS - 1);
    }
    assert_true(handle->arena.others[0].memory.key.bytes > EVENER_HUGE_PAGE);

    /* As if another host of the same name had a segment of the same number and creator. */
    evener_arena_key stranger = handle->arena.own.key;
    stranger.token += 2;
    assert_null(evener_arena_map(&handle->arena, &stranger));
    assert_non_null(evener_arena_map(&handle->arena, &handle->arena.own.key));
    free(c);
    evener_distributed_close(handle);
}

/* Each rank has `width` columns of matrices of ones. */
static evener_distributed_report multiply_ones(evener_distributed *handle, int64_t side, int64_t width)
{
    const evener_range rows = {0, side}, columns = evener_range_common(rows, (evener_range){me * width, width});
    const size_t count = (size_t)(side * columns.count);
    double *ones = calloc(2 * count + 1, sizeof *ones), *c = ones + count;
    const evener_part a = {&rows, &columns, 1, 1, ones, side}, result = {&rows, &columns, 1, 1, c, side};

    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        c[i] = NAN;
    }
    assert_ok(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, side, side, side,
                                      &(double){1}, count ? &a : NULL, count ? &a : NULL, &(double){0},
                                      count ? &result : NULL, &error));
    for (size_t i = 0; i < count; i++)
        assert_true(c[i] == (double)side);
    free(ones);
    const evener_distributed_report report = *evener_distributed_last(handle);
    evener_distributed_close(handle);
    return report;
}

/* Ranks 0, 1 and 3 share one GPU, and the others another. Small buffers cut the tiles and their panels. */
static void one_rank_multiplies_for_all_on_its_gpu(void **state)
{
    static const char *const options[RANKS] = {"gpus=0,buffers=20K", "gpus=0", "gpus=1", "gpus=0,shared=no", "gpus=1"};
    const bool second = me == 2 || me == 4, simulated = strcmp(gpu_backend(), "simulated") == 0;
    evener_distributed *handle = open_with(true, second && !simulated ? "gpus=0" : options[me]);

    (void)state;
    handle->kept = EVENER_KEEPS_GPU;
    for (unsigned seed = 1; seed <= 80; seed++) {
        unsigned random = seed;
        if (seed % 3)
            multiply_and_check(handle, random_shape(&random, 1, 40, 90), seed);
        else
            routine_and_check(handle, EVENER_SYRK, seed, 1, 45);
    }

    const evener_distributed_report report = multiply_ones(handle, 100, 20);
    assert_int_equal(report.entries, 100 * 20 * (me == 0 ? (simulated ? 3 : 5) : me == 2 && simulated ? 2 : 0));
}

static void shares_stay_unless_moving_pays(void **state)
{
    const evener_distributed_report equal = multiply_ones(open_predicting("", equal_time), 100, 20);

    (void)state;
    assert_int_equal(equal.entries, 100 * 20);
    assert_int_equal(equal.bytes_moved, sizeof(double) * 100 * 80);
    assert_int_equal(multiply_ones(open_predicting("bandwidth=10K", unequal_time), 100, 20).entries, 100 * 20);
    const int64_t entries = multiply_ones(open_predicting("", unequal_time), 100, 20).entries;
    assert_true(me == 1 || me == 4 ? entries > 4500 : entries <= 200);
}

static double hopeless_time(const evener_distributed *handle, const evener_shape *shape)
{
    (void)handle, (void)shape;
    return me == 0 ? 1e3 : 1e2;
}

static double tiny_time(const evener_distributed *handle, const evener_shape *shape)
{
    return 1e-18 * hopeless_time(handle, shape);
}

/* Rank 0 holds all. Only ScaLAPACK's time is measured, and only there. */
static void offloads_need_a_gain(void **state)
{
    evener_distributed *handle;
    const evener_range one = {0, me == 0};
    const evener_shape shape = evener_plain_shape(EVENER_D, 1, 1, 1);
    double x = 3, c = 1;
    const evener_part a = {&one, &one, 1, 1, &x, 1}, parts[] = {a, a, {&one, &one, 1, 1, &c, 1}};
    bool done;

    (void)state;
    assert_ok(evener_distributed_open(MPI_COMM_WORLD, me ? "gpus=none,measure=no" : "gpus=none", &handle, &error));
    handle->predicts_all = true;
    handle->predict = hopeless_time;
    assert_ok(evener_distributed_offload(handle, MPI_COMM_WORLD, &shape, parts, (evener_host_scalapack){.threads = 1},
                                         false, &done, &error));
    assert_true(!done && c == 1 && strstr(error.message, "against ScaLAPACK's"));
    assert_ok(evener_distributed_offload(handle, MPI_COMM_WORLD, &shape, parts,
                                         (evener_host_scalapack){1, me ? 1e9 : 50}, false, &done, &error));
    assert_true(!done && strstr(error.message, "against ScaLAPACK's 50 s"));
    assert_ok(evener_distributed_offload(handle, MPI_COMM_WORLD, &shape, parts,
                                         (evener_host_scalapack){1, me ? 1e-5 : 50}, false, &done, &error));
    assert_true(!done && strstr(error.message, "against ScaLAPACK's 50 s"));
    handle->predict = tiny_time;
    assert_ok(evener_distributed_offload(handle, MPI_COMM_WORLD, &shape, parts, (evener_host_scalapack){1, 50}, false,
                                         &done, &error));
    assert_true(done && c == (me ? 1 : 9));
    evener_distributed_close(handle);
}

/* Four ranks on a 2 x 2 grid share the H200 of models/h200-xeon, and each copies 20 GB/s. The fifth holds nothing. */
static evener_workload chosen_on_one_card(const char *options, int64_t side, int64_t k)
{
    const evener_range rows = {me / 2 * side / 2, side / 2}, columns = {me % 2 * side / 2, side / 2};
    const evener_range of_a = {me % 2 * k / 2, k / 2}, of_b = {me / 2 * k / 2, k / 2};
    const evener_part a = {&rows, &of_a, 1, 1, &me, side}, b = {&of_b, &columns, 1, 1, &me, k},
                      c = {&rows, &columns, 1, 1, &me, side}; /* no entry is read */
    evener_pool pool = {0};
    evener_matrix_distribution distribution = {
        .rank = me, 4, evener_plain_shape(EVENER_D, side, side, k), {a, b, c}, .pool = &pool};
    evener_workload work = {0};
    evener_distributed *handle;
    evener_model model;

    MPI_Comm_split(MPI_COMM_WORLD, me < 4, me, &distribution.comm);
    if (me < 4) {
        assert_ok(evener_distributed_open(
            distribution.comm, evener_format("backend=simulated,gpus=0,measure=no,buffers=30G,%s", options).text,
            &handle, &error));
        assert_ok(evener_engine_measure(handle->engine, EVENER_D, &error));
        assert_ok(evener_model_read(evener_format("%s/models/h200-xeon/0-nvidia-h200.model", getenv("SOURCE")).text,
                                    &model, &error));
        evener_member *gpu = &handle->engine->members[1];
        assert_ok(evener_rates_load(&model.facts, &gpu->rates[EVENER_D], &error));
        gpu->rates[EVENER_D].memory /= 4;
        gpu->worker.staging.rate = 20e9;
        gpu->counted_at = INFINITY;
        assert_ok(evener_matrix_distribution_gather(&distribution, EVENER_OK, &error));
        assert_ok(evener_workload_choose(handle, &distribution, &work, &error));
        evener_model_free(&model);
        evener_distributed_close(handle);
        evener_pool_free(&pool);
    }
    MPI_Comm_free(&distribution.comm);
    MPI_Bcast(&work, sizeof work, MPI_BYTE, 0, MPI_COMM_WORLD);
    return work;
}

/* On the card itself this product took 0.32 s with C in place. Each rank then fetches 1 GiB. */
static void ranks_on_one_host_share_its_card_but_not_their_threads_or_a_network(void **state)
{
    const double seconds = chosen_on_one_card("keep=c", 16384, 16384).seconds;
    const evener_workload best = chosen_on_one_card("", 16384, 16384),
                          slow = chosen_on_one_card("bandwidth=1G", 16384, 16384);

    (void)state;
    assert_true(seconds > 0.32 / 1.5 && seconds < 0.32 * 1.5);
    assert_true(best.kept == EVENER_KEEPS_GPU && best.count == 1 && best.seconds < seconds);
    assert_true(chosen_on_one_card(me == 2 ? "shared=no" : "", 16384, 16384).seconds > 0.5);
    assert_int_equal(chosen_on_one_card("", 8192, 128).kept, EVENER_KEEPS_C);
    assert_true(slow.kept == EVENER_KEEPS_C && slow.seconds > 1);
}

/* Rank 1 is to take over others' columns, but its GPU has no room for any product. */
static void a_failed_engine_fails_the_call_on_all_ranks(void **state)
{
    enum { SIDE = 100, WIDTH = SIDE / RANKS };
    static double factor[SIDE * WIDTH], result[SIDE * WIDTH];
    const evener_range rows = {0, SIDE}, columns = {(int64_t)me * WIDTH, WIDTH};
    const evener_part a = {&rows, &columns, 1, 1, factor, SIDE}, c = {&rows, &columns, 1, 1, result, SIDE};
    evener_distributed *handle = open_with(me == 1, me == 1 ? "buffers=30K,sharers=1000000000" : "");

    (void)state;
    handle->predict = unequal_time;
    handle->predicts_all = true;
    assert_int_not_equal(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, SIDE,
                                                 SIDE, SIDE, &(double){1}, &a, &a, &(double){1}, &c, &error),
                         EVENER_OK);
    assert_non_null(strstr(error.message, "rank 1 on"));
    assert_true(me != 1 || evener_distributed_last(handle)->steps == 1);
    evener_distributed_close(handle);
}

static void ranks_may_hold_nothing(void **state)
{
    (void)state;
    assert_int_equal(multiply_ones(open_with(me == 2, ""), 3, 4).entries, me == 0 ? 9 : 0);
    assert_int_equal(multiply_ones(open_with(false, ""), 2, 1).entries, me < 2 ? 2 : 0);
}

typedef struct {
    evener_type type;
    int64_t k;
    double alpha;
    evener_range rows, columns;
    evener_part a;
} arguments;

/* Each rank has one column of matrices of side RANKS. One rank makes the change. */
#define assert_all_refuse(change, text)                                                                                \
    do {                                                                                                               \
        arguments it = {EVENER_D, RANKS, 1, all, own, {&it.rows, &it.columns, 1, 1, data, RANKS}};                     \
        if (me == 3)                                                                                                   \
            (change);                                                                                                  \
        assert_refused(evener_distributed_gemm(handle, MPI_COMM_WORLD, it.type, EVENER_PLAIN, EVENER_PLAIN, RANKS,     \
                                               RANKS, it.k, &it.alpha, &it.a, &b, &(double){0}, &c, &error),           \
                       text);                                                                                          \
    } while (0)

static void all_ranks_learn_of_bad_arguments(void **state)
{
    evener_distributed *handle = open_with(false, ""), *none;
    const evener_range all = {0, RANKS}, own = {me, 1};
    double data[RANKS] = {0}, result[RANKS] = {7};
    const evener_part b = {&all, &own, 1, 1, data, RANKS}, c = {&all, &own, 1, 1, result, RANKS};

    (void)state;
    assert_all_refuse(it.type = (evener_type)9, "rank 3 on");
    assert_all_refuse(it.k = -1, "negative");
    assert_all_refuse(it.k = RANKS + 1, "k differs");
    assert_all_refuse(it.alpha = 2, "alpha differs");
    assert_all_refuse(it.rows.count = INT64_MAX, "row range 0 of A");
    assert_all_refuse(it.a.columns = NULL, "column ranges of A are NULL");
    assert_all_refuse(it.a.data = NULL, "data of A is NULL");
    assert_all_refuse(it.a.ld = 1, "ld of A is 1");
    assert_all_refuse(it.columns.first = 0, "overlaps that of rank 3");
    assert_all_refuse(it.rows.count = 3, "lack 2 of its entries");
    assert_true(result[0] == 7);
    assert_refused(evener_distributed_open(MPI_COMM_WORLD, me == 2 ? "buffers=lots" : "gpus=none", &none, &error),
                   "rank 2 on");
    assert_null(none);
    multiply_ones(handle, 10, 2);
}

static void a_device_pointer_is_refused_on_all_ranks(void **state)
{
    const evener_range one = {0, me == 1};
    double x = 3;
    const evener_part a = {&one, &one, 1, 1, &x, 1};
    const evener_part c = {&one, &one, 1, 1, me == 1 ? (void *)(1ULL << 56) : NULL,
                           1}; // NOLINT(performance-no-int-to-ptr)
    evener_distributed *handle;

    (void)state;
    assert_ok(evener_distributed_open(MPI_COMM_WORLD, "backend=simulated", &handle, &error));
    assert_refused(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, 1, 1, 1,
                                           &(double){1}, &a, &a, &(double){0}, &c, &error),
                   "C lies in a GPU's memory");
    evener_distributed_close(handle);
}

static void ranks_divide_the_gpus_even_in_communicators_of_their_own(void **state)
{
    evener_distributed *handle;

    (void)state;
    assert_ok(evener_distributed_open(MPI_COMM_SELF, "backend=simulated", &handle, &error));
    assert_true(evener_engine_gpus(handle->engine) == 1 && handle->engine->members[1].gpu == me % 4);
    evener_distributed_close(handle);
}

/* Free memory changes meanwhile, but not twofold. */
static void ranks_divide_the_memory_even_in_communicators_of_their_own(void **state)
{
    evener_distributed *together = open_with(false, ""), *alone;

    (void)state;
    assert_ok(evener_distributed_open(MPI_COMM_SELF, "gpus=none", &alone, &error));
    assert_in_range(alone->budget, together->budget / 2, together->budget * 2);
    evener_distributed_close(alone);
    evener_distributed_close(together);
}

static void ranks_divide_a_gpu(void **state)
{
    evener_distributed *handle = open_with(me > 1, me > 1 ? "gpus=0" : "");

    (void)state;
    assert_true(me <= 1 || evener_engine_sharers(handle->engine) == RANKS - 2);
    multiply_ones(handle, 64, 13);
}

/* GPUs that fail at different moments, one of them while it works on another rank's C. */
static void failing_gpus_leave_a_right_sum(void **state)
{
    enum { SIDE = 100, WIDTH = SIDE / RANKS };
    static double factor[SIDE * WIDTH], result[SIDE * WIDTH];
    const evener_range rows = {0, SIDE}, columns = {(int64_t)me * WIDTH, WIDTH};
    const evener_part a = {&rows, &columns, 1, 1, factor, SIDE}, c = {&rows, &columns, 1, 1, result, SIDE};
    evener_distributed *handle;

    (void)state;
    for (int first = 1; first < 100; first += 7) {
        setenv("EVENER_SIMULATED_FAULT", (char[]){(char)('0' + first / 10), (char)('0' + first % 10), '\0'}, 1);
        assert_ok(evener_distributed_open(
            MPI_COMM_WORLD, "backend=simulated,gpus=0,offload=always,measure=no,mem=20K,buffers=30K", &handle, &error));
        unsetenv("EVENER_SIMULATED_FAULT");
        handle->predict = unequal_time;
        handle->predicts_all = true;
        for (int i = 0; i < SIDE * WIDTH; i++)
            factor[i] = result[i] = 1;
        assert_ok(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, SIDE, SIDE,
                                          SIDE, &(double){1}, &a, &a, &(double){2}, &c, &error));
        for (int i = 0; i < SIDE * WIDTH; i++)
            assert_true(result[i] == SIDE + 2);
        assert_true(me != 1 || evener_distributed_notice(handle));
        evener_distributed_close(handle);
    }
}

/* Each rank's C stays on its GPU over five steps, until that fails. Then its panels come a second time. */
static void a_sum_that_is_lost_on_a_gpu_is_made_again(void **state)
{
    enum { SIDE = 100, WIDTH = SIDE / RANKS, ONCE = sizeof(double) * SIDE * (SIDE - WIDTH) };
    static double factor[SIDE * WIDTH], result[SIDE * WIDTH];
    const evener_range rows = {0, SIDE}, columns = {(int64_t)me * WIDTH, WIDTH};
    const evener_part a = {&rows, &columns, 1, 1, factor, SIDE}, c = {&rows, &columns, 1, 1, result, SIDE};
    evener_distributed *handle;
    int again = 0, once = 0;

    (void)state;
    for (int first = 0; first < 100; first += 20) {
        setenv("EVENER_SIMULATED_FAULT", evener_format("%d", first + 4 * me).text, 1);
        assert_ok(evener_distributed_open(
            MPI_COMM_WORLD, "backend=simulated,gpus=0,offload=always,measure=no,buffers=60K,keep=c", &handle, &error));
        unsetenv("EVENER_SIMULATED_FAULT");
        for (int i = 0; i < SIDE * WIDTH; i++)
            factor[i] = 1, result[i] = i;
        assert_ok(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, SIDE, SIDE,
                                          SIDE, &(double){1}, &a, &a, &(double){2}, &c, &error));
        for (int i = 0; i < SIDE * WIDTH; i++)
            assert_true(result[i] == SIDE + 2 * i);
        again += evener_distributed_last(handle)->bytes_moved > ONCE;
        once += evener_distributed_last(handle)->bytes_moved == ONCE;
        evener_distributed_close(handle);
    }
    assert_true(summed(again) > 0 && summed(once) > 0);
}

/* The same where C stays on the GPU in a buffer, as a term of a sum or as the result of all the sharers. */
static void a_term_that_is_lost_on_a_gpu_is_made_again(void **state)
{
    evener_distributed *handle;
    int64_t failures = 0;

    (void)state;
    for (unsigned seed = 1; seed <= 48; seed++) {
        unsigned random = seed;
        setenv("EVENER_SIMULATED_FAULT", evener_format("%u", 1 + (7 * seed + 5 * (unsigned)me) % 60).text, 1);
        assert_ok(evener_distributed_open(
            MPI_COMM_WORLD, "backend=simulated,gpus=0,offload=always,measure=no,buffers=100K", &handle, &error));
        unsetenv("EVENER_SIMULATED_FAULT");
        handle->kept = seed % 2 ? EVENER_KEEPS_GPU : (evener_kept)(EVENER_KEEPS_NONE + seed / 2 % 3);
        evener_shape s = evener_plain_shape(EVENER_D, pick(&random, 20, 40), pick(&random, 20, 40), 600);
        s.beta[0] = seed % 3 ? 0.5 : 0;
        multiply_and_check(handle, s, seed);
        failures += evener_distributed_notice(handle) != NULL;
        evener_distributed_close(handle);
    }
    assert_true(summed(failures) > 24);
}

/* A tuning serves all forms of one size, whether it was made for an earlier product or for a prediction. */
static void steps_follow_the_forms_of_their_own_product(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 3; trial++) {
        evener_distributed *handle =
            open_with(true, trial ? "gpus=0,buffers=200K,keep=gpu" : "gpus=0,buffers=60K,keep=c");
        handle->predicts_all = trial == 2;
        for (unsigned forms = 1; forms <= 4; forms++) {
            evener_shape s = evener_plain_shape(EVENER_D, 50, 40, 600);
            s.trans_a = forms & 1 ? EVENER_TRANSPOSED : EVENER_PLAIN;
            s.trans_b = forms & 2 ? EVENER_TRANSPOSED : EVENER_PLAIN;
            s.lda = s.trans_a ? s.k : s.m;
            s.ldb = s.trans_b ? s.n : s.k;
            multiply_and_check(handle, s, 1 + trial);
        }
        evener_distributed_close(handle);
    }
}

static void a_ranks_blas_keeps_to_its_cores_during_a_call_only(void **state)
{
    evener_distributed *handle = open_with(false, "threads=1");
    const evener_device *cpu = &handle->engine->members[0].worker.device;
    const evener_part none = {0};

    (void)state;
    if (cpu->backend->set_threads) {
        const int programs = cpu->backend->set_threads(cpu->handle, 2);
        assert_ok(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, 0, 0, 0,
                                          &(double){1}, &none, &none, &(double){0}, &none, &error));
        assert_int_equal(evener_engine_limit_blas(handle->engine), 2);
        assert_int_equal(cpu->backend->set_threads(cpu->handle, programs), 1);
    }
    multiply_ones(handle, 10, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_layouts_give_the_plain_product),
        cmocka_unit_test(random_layouts_give_syrk_herk_and_trsm),
        cmocka_unit_test(wide_triangles_are_right),
        cmocka_unit_test(the_largest_matrix_stays_in_place),
        cmocka_unit_test(sums_round_alike_in_every_run_and_copy),
        cmocka_unit_test(sums_keep_to_the_buffers),
        cmocka_unit_test(shared_memory_follows_the_buffers),
        cmocka_unit_test(long_pieces_arrive_whole),
        cmocka_unit_test(a_device_pointer_is_refused_on_all_ranks),
        cmocka_unit_test(ranks_divide_the_gpus_even_in_communicators_of_their_own),
        cmocka_unit_test(ranks_divide_the_memory_even_in_communicators_of_their_own),
        cmocka_unit_test(failing_gpus_leave_a_right_sum),
        cmocka_unit_test(a_sum_that_is_lost_on_a_gpu_is_made_again),
        cmocka_unit_test(a_term_that_is_lost_on_a_gpu_is_made_again),
        cmocka_unit_test(one_rank_multiplies_for_all_on_its_gpu),
        cmocka_unit_test(steps_follow_the_forms_of_their_own_product),
        cmocka_unit_test(a_ranks_blas_keeps_to_its_cores_during_a_call_only),
        cmocka_unit_test(fast_ranks_take_over_any_layout),
        cmocka_unit_test(shares_stay_unless_moving_pays),
        cmocka_unit_test(offloads_need_a_gain),
        cmocka_unit_test(ranks_on_one_host_share_its_card_but_not_their_threads_or_a_network),
        cmocka_unit_test(a_failed_engine_fails_the_call_on_all_ranks),
        cmocka_unit_test(ranks_may_hold_nothing),
        cmocka_unit_test(all_ranks_learn_of_bad_arguments),
        cmocka_unit_test(ranks_divide_a_gpu)};

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
