/* The readers on files as people write them, and the sharing of C. tests/files.py compares with NumPy and SciPy. */
#include "scratch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "io/share.h"
#include "io/stamp.h"

#define ARRAY "%%MatrixMarket matrix array real general\n"
#define COORDINATE "%%MatrixMarket matrix coordinate real "

static evener_status read_small(const char *path, evener_type type, double values[8], evener_error *error)
{
    evener_matrix_file matrix;
    evener_status status = evener_matrix_open(path, &matrix, error);

    if (!status && !(status = evener_matrix_prepare(&matrix, evener_matrix_whole(&matrix), error)))
        status = evener_matrix_read(&matrix, (evener_block){{0, 2}, {0, 2}}, type, values, 1, error);
    evener_matrix_close(&matrix);
    return status;
}

static void text_is_read_however_it_was_saved(void **state)
{
    static const char *const texts[] = {
        ARRAY "% a comment\n\n2 2\n1\n\n3\n \t\n2\n\n4\n\n",
        "\xEF\xBB\xBF%%matrixmarket MATRIX Array REAL General\r\n2\t2\r\n1\r\n3.\r\n+2\r\n0.4D1",
        "My matrix\r\r" ARRAY "2,2\r1\r3\r% more\r2\r4\r",
        COORDINATE "general\n2 2 5\n2;2;3\n1 2 2\n2 1 3\n1 1 1\n2 2 1\n"};
    double values[8];
    evener_error error;

    (void)state;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        assert_ok(read_small(put("a.mtx", texts[i]), EVENER_D, values, &error));
        assert_memory_equal(values, ((double[]){1, 3, 2, 4}), 4 * sizeof(double));
    }
    assert_ok(read_small(put("a.mtx", COORDINATE "symmetric\n2 2 1\n1 2 7\n"), EVENER_D, values, &error));
    assert_memory_equal(values, ((double[]){0, 7, 7, 0}), 4 * sizeof(double));
    assert_ok(read_small(put("a.mtx", ARRAY "2 2\n0.25-119\n1e-400\n-0.1+101\n-Inf\n"), EVENER_D, values, &error));
    assert_memory_equal(values, ((double[]){0.25e-119, 0, -1e100, -INFINITY}), 4 * sizeof(double));
    put("a.mtx", "%%MatrixMarket matrix array complex skew-symmetric\n2 2\n1 2\n");
    assert_ok(read_small("a.mtx", EVENER_Z, values, &error));
    assert_memory_equal(values, ((double[]){0, 0, 1, 2, -1, -2, 0, 0}), sizeof values);
}

static void bad_text_is_refused_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"1,2\n3,4\n", "neither a .npy file nor"},
        {"\x1f\x8b...", "compressed"},
        {"%%MatrixMarket vector array real general\n", "a.mtx:1: the banner has 'vector'"},
        {"%%MatrixMarket matrix array pattern general\n2 2\n", "a pattern must be"},
        {ARRAY "% only this\n", "ends before the line of sizes"},
        {ARRAY "-2 2\n", "a.mtx:2: the number of rows is '-2'"},
        {ARRAY "100000 100000\n1\n", "too short for its 10000000000 entries"},
        {ARRAY "2 2\n1.0\n2.0\n3.0\n", "ends after 3 of its 4"},
        {ARRAY "2 2\n1\n2\n3\n4\n5\n", "a.mtx:7: there is more"},
        {ARRAY "2 2\r\n1\r\n2,5\r\n3\r\n4\r\n", "a.mtx:4: an entry must have 1 field, not 2"},
        {ARRAY "2 2\n1\n1e400\n3\n4\n", "a.mtx:4: 1e400 is too large"},
        {COORDINATE "general\n2 2 2\n1 1 1e308\n1 1 1e308\n", "a.mtx:4: the entries with these coordinates"},
        {"%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 9007199254740993\n1 1 -9007199254740992\n",
         "a.mtx:4: the entries with these coordinates"},
        {COORDINATE "general\n2 2 1\n0 1 5\n", "a.mtx:3: the row is '0'"},
        {COORDINATE "general\n2 2 1\n1 3 5\n", "the column is '3'"},
        {COORDINATE "symmetric\n2 3 0\n", "must be square"},
        {COORDINATE "symmetric\n2 2 2\n1 2 5\n2 1 5\n", "a.mtx:4: there are entries on both sides"},
        {COORDINATE "skew-symmetric\n2 2 1\n1 1 5\n", "zeros on its diagonal"}};
    double values[8];
    evener_error error;

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(read_small(put("a.mtx", cases[i][0]), EVENER_D, values, &error), cases[i][1]);
}

static const char *put_npy(int version, const char *dict)
{
    FILE *stream = fopen("a.npy", "w");

    assert_non_null(stream);
    fprintf(stream, "\x93NUMPY%c%c%c%c%s\1\3\2\4", version, 0, (int)strlen(dict), 0, dict);
    assert_int_equal(fclose(stream), 0);
    return "a.npy";
}

static void npy_headers_are_parsed_not_matched(void **state)
{
    static const char *const cases[][2] = {
        {"{'descr': '<f2', 'fortran_order': True, 'shape': (2, 1)}", "the dtype is '<f2'"},
        {"{'descr': '|O', 'fortran_order': True, 'shape': (2, 2)}", "the dtype is '|O'"},
        {"{'descr': [('x', '|u1')], 'fortran_order': True, 'shape': (2, 2)}", "records"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 1)}", "3 dimensions"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': ()}", "0 dimensions"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': (-2, -2)}", "not a list of sizes"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': (4294967298, 2)}", "too short"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': (99999999999999999999, 0)}", "more than 10^15"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': (3,)}", "too long"},
        {"{'descr': '|u1', 'shape': (2, 2)}", "not a dict"},
        {"{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2)", "not a dict"}};
    static const char unusual[] = "{ \"shape\":(2L,2L,) ,\"fortran_order\" : True,'descr':'u1'}";
    double values[8];
    evener_error error;

    (void)state;
    assert_ok(read_small(put_npy(1, unusual), EVENER_D, values, &error));
    assert_memory_equal(values, ((double[]){1, 3, 2, 4}), 4 * sizeof(double));
    assert_refused(read_small(put_npy(2, unusual), EVENER_D, values, &error), "the header claims");
    assert_refused(read_small(put_npy(4, unusual), EVENER_D, values, &error), "version is 4.0");
    assert_refused(read_small(put("a.npy", "\x93NUMPY\1"), EVENER_D, values, &error), "ends inside its header");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(read_small(put_npy(1, cases[i][0]), EVENER_D, values, &error), cases[i][1]);
}

/* Not every file system records writes through a mapping; on the others this makes an ordinary one. */
static void a_write_through_an_old_mapping_is_a_change(void **state)
{
    const int file = open(put("mapped", "1"), O_RDWR);
    volatile char *mapped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    struct statfs disk;

    (void)state;
    assert_true(mapped != MAP_FAILED);
    *mapped = '2';
    assert_int_equal(futimens(file, (struct timespec[2]){{0}}), 0);
    assert_int_equal(fstatfs(file, &disk), 0);

    const evener_stamp stamp = evener_stamp_of("mapped");
    assert_false(evener_changed_since("mapped", &stamp));
    if (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC)
        *mapped = '3';
    else
        put("mapped", "3");
    assert_true(evener_changed_since("mapped", &stamp));
    munmap((void *)mapped, 1);
    close(file);
}

static void elements_past_four_gigabytes_are_found(void **state)
{
    evener_matrix_file matrix;
    evener_error error;
    double last = 0;
    FILE *stream = fopen(put_npy(1, "{'descr': '|u1', 'fortran_order': False, 'shape': (3000000000, 2)}"), "r+");

    (void)state;
    assert_true(stream && fseeko(stream, 6000000000 - 5, SEEK_END) == 0 && fputc(9, stream) == 9 && !fclose(stream));
    assert_ok(evener_matrix_open("a.npy", &matrix, &error));
    assert_ok(evener_matrix_read(&matrix, (evener_block){{2999999999, 1}, {1, 1}}, EVENER_D, &last, 1, &error));
    assert_true(last == 9);
    assert_int_equal(truncate("a.npy", 100), 0);
    assert_refused(evener_matrix_read(&matrix, (evener_block){{99, 1}, {1, 1}}, EVENER_D, &last, 1, &error), "shorter");
    evener_matrix_close(&matrix);
}

static void blocks_tile_c_in_proportion_to_speed(void **state)
{
    enum { NODES = 5, SUM = NODES * (NODES + 1) / 2 };
    static const int64_t shapes[][2] = {{3000, 2000}, {3, 1000000}, {1000000, 1}};
    evener_node_times quotes[NODES];
    evener_block blocks[NODES];
    evener_error error;

    (void)state;
    for (int node = 0; node < NODES; node++)
        for (int i = 0; i < EVENER_PREDICTED_SIZES; i++)
            quotes[node].points[i] = (evener_point){.d = 1 << 2 * i, .time = (1 << 2 * i) / (node + 1.0)};
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        const evener_block whole = {{0, shapes[s][0]}, {0, shapes[s][1]}};
        int64_t covered = 0;
        assert_ok(evener_share_blocks(whole, quotes, NODES, blocks, &error));
        for (int node = 0; node < NODES; node++) {
            const int64_t area = evener_block_area(evener_block_common(blocks[node], whole));
            const int64_t fair = evener_block_area(whole) * (node + 1) / SUM;
            assert_in_range(area, fair - fair / 100, fair + fair / 100);
            for (int other = 0; other < node; other++)
                assert_int_equal(evener_block_area(evener_block_common(blocks[node], blocks[other])), 0);
            covered += area;
        }
        assert_int_equal(covered, evener_block_area(whole));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(text_is_read_however_it_was_saved),
                                       cmocka_unit_test(bad_text_is_refused_with_its_line),
                                       cmocka_unit_test(npy_headers_are_parsed_not_matched),
                                       cmocka_unit_test(a_write_through_an_old_mapping_is_a_change),
                                       cmocka_unit_test(elements_past_four_gigabytes_are_found),
                                       cmocka_unit_test(blocks_tile_c_in_proportion_to_speed)};

    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
