/* Whatever opens as a .npy or Matrix Market file can be read, and a block of it agrees with the whole. */
#include <assert.h>
#include <string.h>

#include "input.h"
#include "io/matrix.h"

enum { LONGEST = 64 };

static bool read_corner(const char *path, bool only_corner, double corner[2])
{
    static double values[LONGEST * LONGEST][2];
    evener_matrix_file matrix;
    evener_error error;
    bool good = !evener_matrix_open(path, &matrix, &error) && evener_min(matrix.rows, matrix.columns) > 0 &&
                evener_max(matrix.rows, matrix.columns) <= LONGEST;
    const evener_block block =
        only_corner ? (evener_block){{matrix.rows - 1, 1}, {matrix.columns - 1, 1}} : evener_matrix_whole(&matrix);

    if ((good = good && !evener_matrix_prepare(&matrix, block, &error))) {
        const evener_status status = evener_matrix_read(&matrix, block, EVENER_Z, values, 1, &error);
        assert(status == EVENER_OK);
        memcpy(corner, values[evener_block_area(block) - 1], sizeof *values);
    }
    evener_matrix_close(&matrix);
    return good;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_file(data, size);
    uint64_t whole[2], alone[2];
    double corner[2];

    if (!read_corner(path, false, corner))
        return 0;
    memcpy(whole, corner, sizeof whole);
    const bool good = read_corner(path, true, corner);
    memcpy(alone, corner, sizeof alone);
    assert(good && whole[0] == alone[0] && whole[1] == alone[1]);
    return 0;
}
