# Every way in works from the installation alone, on a GPU too.
load common

ALWAYS=backend=$GPU_BACKEND,offload=always

@test "the three steps" {
    run -0 "$MANUAL/examples/laptop/run"
    says "Result = PASS"
}

@test "evener run" {
    run -0 evener run -n 500 --time-limit 2 --backend "$GPU_BACKEND" --gpus 0
    says "Result = PASS"
}

@test "the drop-in BLAS" {
    blas_program
    run -0 evener exec --verbose -o "$ALWAYS" -- ./program
    says "offloaded"
}

@test "the drop-in ScaLAPACK" {
    scalapack_program
    run -0 mpi -np 2 -x EVENER_VERBOSE=1 -x EVENER_OPTIONS="$ALWAYS" -x LD_PRELOAD="$PREFIX/lib/libevener_scalapack.so" ./program
    says "offloaded"
}

@test "the Python package" {
    python=$(python_with numpy) || skip "needs NumPy"
    EVENER_OPTIONS=$ALWAYS PYTHONPATH=$PREFIX/share/evener/python \
        run -0 "$python" -B -c 'import evener; print(evener.matmul([[1.0, 2], [0, 1]], [[3, 0], [4, 1]])[0, 0])'
    [ "$output" = 11.0 ]
}

@test "a program built with pkg-config" {
    "$EXAMPLES" only='c product.c' "$MANUAL/doc/api.md" >product.c
    # shellcheck disable=SC2046 # the flags are words
    cc -o product product.c $(pkg-config --cflags --libs evener)
    run -0 ./product "$ALWAYS"
    says "C(2, 3) = 1200"
}

@test "programs in C and Fortran built with CMake" {
    { command -v cmake && command -v gfortran; } || skip "needs CMake and gfortran"
    "$EXAMPLES" only='c product.c' "$MANUAL/doc/api.md" >product.c
    "$EXAMPLES" only='text CMakeLists.txt' "$MANUAL/doc/api.md" >CMakeLists.txt
    cat >>CMakeLists.txt <<END
enable_language(Fortran)
find_package(MPI REQUIRED)
find_package(Evener REQUIRED COMPONENTS mpi)
add_executable(loop $MANUAL/examples/fortran/loop.f90 \${Evener_FORTRAN_MODULE} \${Evener_FORTRAN_MPI_MODULE})
target_link_libraries(loop Evener::mpi MPI::MPI_Fortran)
END
    cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX"
    cmake --build build
    run -0 build/product "$ALWAYS"
    says "C(2, 3) = 1200"
    run -0 mpi -np 1 build/loop
    says "1200 columns"
}

@test "CMake refuses a version that this one cannot serve" {
    command -v cmake || skip "needs CMake"
    for version in 0.9 1.99 2; do
        printf 'cmake_minimum_required(VERSION 3.19)\nproject(user C)\nfind_package(Evener %s REQUIRED)\n' "$version" >CMakeLists.txt
        run cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX"
        refused "considered but not accepted"
    done
}

@test "the Fortran examples" {
    command -v gfortran || skip "needs gfortran"
    cp "$MANUAL"/examples/fortran/* .
    make
    run -0 ./product "$ALWAYS"
    says "C(2, 3) = 1200"
    run ./product colour=red
    refused colour
    run -0 mpi -np 1 ./loop
    checksum=${output##*; }
    [[ $checksum == "checksum "[1-9]* ]]
    run -0 mpi -np 3 ./loop
    [ "$(grep -c "$checksum$" <<<"$output")" -eq 3 ]
    [[ $output != *"rank 0 ends with 400 columns"* ]]
}

@test "each header stands alone" {
    for header in "$PREFIX"/include/evener/*.h; do
        mpicc -std=c11 -Wall -Werror -fsyntax-only -I"$PREFIX/include" "$header"
    done
}

@test "the example routine is measured and partitioned" {
    cp "$MANUAL"/examples/routine/* .
    make
    mpi -np 2 builder -l ./libsmooth.so -U 40 -s 3 -R 5
    partitioner -l ./libsmooth.so -D 41 --json | jq -e '[.parts[].d] | length == 2 and add == 41'
}

@test "the example loop, balanced, computes what one rank does" {
    cp "$MANUAL"/examples/loop/* .
    make
    run -0 mpi -np 1 ./loop
    checksum=${output##*; }
    [[ $checksum == "checksum "[1-9]* ]]
    run -0 mpi -np 3 ./loop
    [ "$(grep -c "$checksum$" <<<"$output")" -eq 3 ]
    [[ $output != *"rank 0 ends with 400 rows"* ]]
}

@test "man finds the pages through the PATH" {
    command -v man || skip "needs man"
    [[ -d $PREFIX/share/man ]] || skip "built without help2man"
    run -0 man --where evener run
    [ "$output" -ef "$PREFIX/share/man/man1/evener-run.1" ]
}
