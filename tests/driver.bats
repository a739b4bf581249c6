#!/usr/bin/env bats
# Which tests the driver selects, and what it makes of a skipped one.
load common

# bats puts its own parts first on the PATH, and they do not start a new run.
drive() {
    env -i PATH="${PATH#"$BATS_LIBEXEC":}" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" BATS="$BATS_ROOT/bin/bats" \
        GPU_BACKEND=simulated "${@:2}" "$SOURCE/tests/driver" "$1" >log 2>&1 3>&-
}

# one_test COMMAND
one_test() {
    echo "@test one { $1; }" >one.bats
}

fails_only_on_request() {
    drive "$1"
    run -1 drive "$1" TEST_SKIPS=fail
    grep -q "were skipped" log
}

@test "TEST_SKIPS=fail changes nothing for tests that pass or fail" {
    one_test true
    drive one.bats TEST_SKIPS=fail
    one_test false
    run -1 drive one.bats TEST_SKIPS=fail
    grep -q '^not ok 1 one' log
}

@test "a skip by bats, cmocka or unittest fails on request" {
    one_test skip
    fails_only_on_request one.bats

    cat >unit.c <<END
#include "$SOURCE/tests/unit/unit.h"
static void one(void **state) { skip(); }
int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
END
    # shellcheck disable=SC2046 # the flags are words
    cc -I"$SOURCE/include" -o unit unit.c $(pkg-config --cflags --libs cmocka)
    fails_only_on_request ./unit

    printf '%s\n' 'import unittest' 'class One(unittest.TestCase):' '    def test(self): self.skipTest("")' >test_one.py
    one_test 'run python3 -B -m unittest test_one'
    fails_only_on_request one.bats
}

@test "a test with the tag gpu runs on a real card, and else is not selected" {
    printf '%s\n' '@test anywhere { true; }' '# bats test_tags=gpu' '@test card { true; }' >two.bats
    drive two.bats TEST_SKIPS=fail
    [ "$(awk '/^ok/ { print $3 }' log)" = anywhere ]
    drive two.bats GPU_BACKEND=cuda
    [ "$(awk '/^ok/ { print $3 }' log | xargs)" = "anywhere card" ]
}
