# These tests know only PREFIX, with PATH and PKG_CONFIG_PATH set as doc/install.md says, and GPU_BACKEND.
# shellcheck disable=SC2034 # the tests use the paths
load ../common

MANUAL=$PREFIX/share/doc/evener
EXAMPLES=$BATS_TEST_DIRNAME/examples
unset MAKEFLAGS

# Each leaves a user's program in program.c and program.
blas_program() {
    pkg-config --exists openblas || skip "needs OpenBLAS"
    cp "$BATS_TEST_DIRNAME/blas.c" program.c
    cc -o program program.c -lopenblas
}

scalapack_program() {
    pkg-config --exists scalapack-openmpi || skip "needs Debian's ScaLAPACK"
    cp "$BATS_TEST_DIRNAME/scalapack.c" program.c
    mpicc -o program program.c -lscalapack-openmpi
}

needs_numpy() {
    python3 -c 'import numpy' || skip "needs a python3 with NumPy"
}
