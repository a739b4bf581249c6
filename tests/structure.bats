#!/usr/bin/env bats
# The rules of doc/architecture.md, checked on the sources and on the built libraries.
load common

# "FOLDER HEADER" for each include of the product, with the headers of this tree as paths from its top.
includes() {
    cd "$SOURCE" || return
    grep -rE '^#include [<"]' --include='*.[ch]' backends dropin include lib routines tools |
        sed -E 's|/[^/]*:#include [<"]| |; s|[>"].*||' | sort -u | while read -r folder header; do
        for top in "$folder" include lib tools/src; do
            [[ ! -e $top/$header ]] || { header=$(realpath -s --relative-to=. "$top/$header") && break; }
        done
        echo "$folder $header"
    done
}

setup_file() {
    (includes) >"$BATS_FILE_TMPDIR/includes"
    grep -qx 'lib/mpi mpi.h' "$BATS_FILE_TMPDIR/includes"
    grep -qx 'lib/planner lib/base/number.h' "$BATS_FILE_TMPDIR/includes"
}

# Fails, and shows them, if folders that match $1 include headers that match $2 and not $3.
never_includes() {
    ! grep -E "^($1) ($2)" "$BATS_FILE_TMPDIR/includes" | grep -vE " (${3:-\$})"
}

@test "no folders include each other in a cycle" {
    sed -n 's|\( .*\)/.*|\1|p' "$BATS_FILE_TMPDIR/includes" | tsort
}

@test "in lib, only lib/mpi includes MPI" {
    [[ $(grep -E '^lib/\w* (mpi\.h|lib/mpi/|include/evener/(mpi|distributed)\.h)' "$BATS_FILE_TMPDIR/includes" |
        cut -d' ' -f1 | sort -u) == lib/mpi ]]
}

@test "the library includes nothing of the programs, and back ends include only their contract" {
    never_includes 'lib/\w*|include/evener' '(tools|routines|dropin|backends)/'
    never_includes 'backends.*' '(include|lib|tools|routines|dropin)/' include/evener/backend.h
}

@test "measuring, models and partitioning know nothing of devices or matrices" {
    never_includes 'lib/(base|platform|launch|measure|model|partition)' \
        'lib/(device|runtime|blas3|worker|summa|engine|io|planner)/|include/evener/(gemm|backend)\.h'
}

@test "the libraries export only evener_ names, never print or exit, and keep no variables" {
    for library in "$BUILD"/lib/.libs/libevener{,_mpi}.so; do
        nm -D "$library" >symbols
        grep -q ' T evener_' symbols
        run -1 grep -E ' U (_?exit|abort|stdout|stderr|(__)?v?printf(_chk)?|puts|putchar|perror|MPI_Abort)(@|$)' symbols
        run -1 grep -vE '^ | evener_| A EVENER_' symbols
        # Names with _ or . in front, or `completed', are the compiler's and its sanitizers'.
        objdump -t "$library" >symbols
        run -1 grep -P ' O \.t?(data|bss)\s+\w+\s+(\.hidden )?(?!completed)[a-z]' symbols
    done
}
