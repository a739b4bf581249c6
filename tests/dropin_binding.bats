# Each caller reaches the library that it reaches without the drop-ins. The libraries A, B and C print their names.
load common
load dropin/common

BOTH=$DROPIN:${DROPIN/blas.so/scalapack.so}:$RUNTIME
export LD_LIBRARY_PATH=$BATS_FILE_TMPDIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# jumper NAME FLAG...
jumper() {
    compile "$1.so" jumper -O2 -shared -fPIC -DROUTINE="${ROUTINE:-dgemm_}" -L. "${@:2}"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile script script
    for name in A B C; do compile "lib$name.so" named -shared -fPIC -DNAME="\"$name\""; done
    for name in A B; do
        jumper "plt$name" "-l$name" -Wl,-z,lazy
        jumper "relro$name" "-l$name" -Wl,-z,now,-z,relro
        jumper "got$name" "-l$name" -fno-plt
        jumper "data$name" "-l$name" -DBY_POINTER
        jumper "packed$name" "-l$name" -Wl,-z,lazy,-z,noseparate-code
        ROUTINE=pdgemm_ jumper "grid$name" "-l$name"
    done
    jumper bare
    cc -shared -o outerB.so -L. -Wl,--no-as-needed -l:pltA.so -lB
    cc -shared -o outerC.so -L. -Wl,--no-as-needed -l:bare.so -lC
}

# reaches NAMES STEP...
reaches() {
    run -0 timeout 60 "$BATS_FILE_TMPDIR/script" "${@:2}"
    [ "${lines[*]}" = "$1" ]
    LD_PRELOAD=$BOTH run -0 timeout 60 "$BATS_FILE_TMPDIR/script" "${@:2}"
    [ "${lines[*]}" = "$1" ]
}

@test "tail calls, however the modules are linked and loaded" {
    for kind in plt relro got data packed grid; do
        for verb in now lazy; do
            reaches "B A B A" "$verb:$kind"{A,B}.so "call:$kind"{B,A,B,A}.so
        done
    done
}

@test "a global library counts if it came before the reference was bound" {
    for kind in plt relro got data grid; do
        reaches "A C" "now:${kind}A.so" global:libC.so "now:${kind}B.so" "call:$kind"{A,B}.so
    done
    reaches "A A C" lazy:plt{A,B}.so call:pltA.so global:libC.so call:plt{A,B}.so
    reaches "A A" global:pltA.so now:pltB.so call:plt{A,B}.so
}

@test "a global library stays while a module is bound to it" {
    reaches C global:libC.so now:pltA.so close:libC.so call:pltA.so
}

@test "a library gets the first one among all that were loaded with it" {
    for verb in now lazy; do
        reaches "B C" "$verb":outer{B,C}.so call:pltA.so call:bare.so
        reaches A "$verb":{pltA,outerB}.so call:pltA.so
    done
}

@test "RTLD_DEEPBIND is respected, and dlsym finds the global library" {
    # AddressSanitizer refuses the flag.
    [[ $RUNTIME ]] || reaches "A C A C" global:libC.so deep:pltA.so call:pltA.so find:dgemm_ call:pltA.so close:pltA.so find:dgemm_
    reaches "A C" now:pltA.so global:libC.so call:pltA.so find:dgemm_
}

@test "a module can be unloaded, and is bound anew however often it comes back" {
    reaches "A C" now:pltA.so call:pltA.so close:pltA.so global:libC.so now:pltA.so call:pltA.so
    reaches "B A" cycle:pltA.so now:plt{A,B}.so call:plt{B,A}.so
}

@test "with no library at all, the program ends as it would have" {
    cd "$BATS_FILE_TMPDIR"
    ROUTINE=pdgemm_ jumper lost -Wl,-z,lazy
    run -127 ./script lazy:lost.so call:lost.so
    LD_PRELOAD=$BOTH run -127 ./script lazy:lost.so call:lost.so
    says "found no other pdgemm_"
}

@test "a constructor can wait for a thread that makes the first call" {
    cd "$BATS_FILE_TMPDIR"
    for binding in now lazy; do
        compile waiter.so waiter -shared -fPIC -L. -lA "-Wl,-z,$binding"
        reaches A lazy:waiter.so
        reaches "A B" now:pltB.so lazy:waiter.so call:pltB.so
    done
    reaches C global:libC.so now:waiter.so
    compile waiter.so waiter -shared -fPIC -DBY_NAME
    LD_PRELOAD=$BOTH:libC.so run -0 timeout 60 ./script now:waiter.so
    [ "$output" = C ]
}

@test "libraries are constructed in their order, before any is called" {
    cd "$BATS_FILE_TMPDIR"
    echo '__attribute__((constructor)) static void start(void) { puts(NAME); }' >start.c
    echo 'void dcopy_(void) { puts("copy"); }' >copy.c
    cc -shared -fPIC -include stdio.h -DNAME='"first"' -o libfirst.so start.c
    compile libsecond.so named -shared -fPIC -include stdio.h -DNAME='"second"' start.c copy.c -L. -lfirst
    jumper third -include stdio.h -DNAME='"third"' start.c -lsecond
    reaches "first second third" now:third.so
}

@test "a routine that only some libraries have is found just where it was, by any way of looking" {
    cd "$BATS_FILE_TMPDIR"
    for name in dgemm_ dgemmt_ dgemm_64_; do echo "void $name(void) { puts(\"$name\"); }"; done >more.c
    for style in gnu sysv; do
        cc -shared -fPIC -include stdio.h -Wl,--hash-style="$style" -o libmore.so more.c
        for case in A:0 more:8; do
            compile prober prober -L. "-l${case%:*}"
            ./prober >alone
            [ "$(wc -l <alone)" -eq "${case#*:}" ]
            reported --gpus none ./prober | cmp - alone
        done
        report_has '.dgemm.calls == 2 and .dgemmt.calls == 2'
    done
}

@test "a suffixed name reaches its own library through the drop-in, however the modules are linked and loaded" {
    cd "$BATS_FILE_TMPDIR"
    for name in A B; do
        compile "libwide$name.so" named -shared -fPIC -DNAME="\"$name\"" -Ddgemm_=dgemm_64_
        ROUTINE=dgemm_64_ jumper "wideplt$name" "-lwide$name" -Wl,-z,lazy
        ROUTINE=dgemm_64_ jumper "widegot$name" "-lwide$name" -fno-plt
        ROUTINE=dgemm_64_ jumper "widedata$name" "-lwide$name" -DBY_POINTER
    done
    for kind in wide{plt,got,data}; do
        for verb in now lazy; do
            run -0 reported --gpus none ./script "$verb:$kind"{A,B}.so "call:$kind"{B,A}.so \
                {close,"$verb",call}":${kind}A.so"
            [ "${lines[*]}" = "B A A" ]
            report_has '.dgemm.calls == 3'
        done
    done
    [[ $RUNTIME ]] || reaches "A B" global:libwideB.so deep:widepltA.so call:widepltA.so find:dgemm_64_
}
