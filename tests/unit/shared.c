#include "unit.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shared.h"

enum { BYTES = 5 << 20 };

static evener_error error;

static void assert_child_succeeds(pid_t child)
{
    int result = -1;

    assert_int_equal(waitpid(child, &result, 0), child);
    assert_int_equal(result, 0);
}

static void the_limit_on_files_does_not_apply(void **state)
{
    (void)state;
    struct rlimit usual;
    evener_shared both[2];

    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max}), 0);
    assert_ok(evener_shared_create(BYTES, &both[0], &error));
    assert_ok(evener_private_create(BYTES, &both[1], &error));
    for (evener_shared *each = both; each < both + 2; each++) {
        evener_shared_populate(each, 0, 1);
        assert_int_equal((uintptr_t)each->memory % EVENER_HUGE_PAGE, 0);
        assert_int_equal(each->memory[BYTES - 1]++, 0);
        evener_shared_close(each);
    }
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
}

static void shared_memory_is_shared_while_it_is_mapped(void **state)
{
    (void)state;
    evener_shared mine, other;

    assert_ok(evener_shared_create(BYTES, &mine, &error));
    const evener_shared_key key = mine.key;
    const pid_t child = fork();
    if (child == 0) {
        if (evener_shared_attach(key, &other, &error) == EVENER_OK)
            other.memory[BYTES - 1] = 7;
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_int_equal(mine.memory[BYTES - 1], 7);
    assert_refused(evener_shared_attach((evener_shared_key){child, key.segment, key.bytes}, &other, &error),
                   "one container");
    evener_shared_close(&mine);
    assert_refused(evener_shared_attach(key, &other, &error), "cannot share");
}

static void a_forked_child_has_the_addresses_to_itself(void **state)
{
    (void)state;
    evener_shared memory;

    assert_ok(evener_private_create(BYTES, &memory, &error));
    const pid_t child = fork();
    if (child == 0) {
        char *page = mmap(memory.memory, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        evener_shared_close(&memory);
        _exit(page == MAP_FAILED || msync(page, 1, MS_ASYNC) != 0);
    }
    assert_child_succeeds(child);
    evener_shared_close(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_limit_on_files_does_not_apply),
                                       cmocka_unit_test(shared_memory_is_shared_while_it_is_mapped),
                                       cmocka_unit_test(a_forked_child_has_the_addresses_to_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
