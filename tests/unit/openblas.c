/* The OpenBLAS back end, built on old_openblas.c. */
#include "unit.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../backends/cblas/library.h"

static evener_error error;
static evener_device_info info;

static evener_status open_with(const char *users_choice, const char *broken)
{
    void *device;

    setenv("BROKEN_KERNELS", broken, 1);
    if (users_choice)
        setenv("OPENBLAS_CORETYPE", users_choice, 1);
    else
        unsetenv("OPENBLAS_CORETYPE");
    evener_status status = evener_backend_table.open(0, 1, &device, &info, &error);
    if (!status) {
        dlclose(((blas_library *)device)->handle);
        evener_backend_table.close(device);
    }
    return status;
}

static void a_slow_or_wrong_kernel_is_replaced(void **state)
{
    (void)state;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2"))
        skip();
    assert_ok(open_with(NULL, ""));
    assert_string_equal(info.kernel, __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell");
    assert_string_equal(info.library, "OpenBLAS 0.0.1");
    assert_ok(open_with(NULL, "SkylakeX Haswell"));
    assert_string_equal(info.kernel, "Sandybridge");
#endif
    assert_refused(open_with(NULL, "Prescott SkylakeX Haswell Sandybridge Nehalem"), "wrong products");
}

static void the_users_kernel_is_kept_but_still_proved(void **state)
{
    (void)state;
    assert_ok(open_with("Core2", ""));
    assert_string_equal(info.kernel, "Core2");
    assert_refused(open_with("Core2", "Core2"), "wrong products with its Core2 kernel");
}

static void in_a_users_process_the_kernel_is_replaced_and_the_environment_kept(void **state)
{
    (void)state;
    void *device;
    setenv("BROKEN_KERNELS", "Prescott", 1);
    setenv("OPENBLAS_CORETYPE", "", 1);
    assert_ok(evener_backend_table.open(0, 0, &device, &info, &error));
    assert_string_not_equal(info.kernel, "Prescott");
    assert_string_equal(getenv("OPENBLAS_CORETYPE"), "");
    dlclose(((blas_library *)device)->handle);
    evener_backend_table.close(device);
}

static void changes_to_the_environment_during_loading_are_kept(void **state)
{
    (void)state;
    setenv("TO_REMOVE", "old", 1);
    setenv("TO_CHANGE", "old", 1);
    assert_ok(open_with(NULL, "Prescott"));
    assert_null(getenv("TO_REMOVE"));
    assert_string_equal(getenv("TO_CHANGE"), "new");
    assert_null(getenv("OPENBLAS_CORETYPE"));
}

static void the_programs_own_copy_is_left_alone_and_gives_no_wrong_product(void **state)
{
    (void)state;
    void *device;
    setenv("BROKEN_KERNELS", "Prescott", 1);
    unsetenv("OPENBLAS_CORETYPE");
    assert_non_null(dlopen(LIBRARY, RTLD_NOW));
    assert_ok(evener_backend_table.open(0, 0, &device, &info, &error));
    assert_string_equal(info.kernel, "Prescott");
    assert_refused(evener_backend_table.multiply(device, &(evener_product){.a = NULL}, &error), "wrong products");
    evener_backend_table.close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_or_wrong_kernel_is_replaced),
        cmocka_unit_test(the_users_kernel_is_kept_but_still_proved),
        cmocka_unit_test(in_a_users_process_the_kernel_is_replaced_and_the_environment_kept),
        cmocka_unit_test(changes_to_the_environment_during_loading_are_kept),
        cmocka_unit_test(the_programs_own_copy_is_left_alone_and_gives_no_wrong_product)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
