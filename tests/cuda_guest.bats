load common

# bats test_tags=gpu
@test "the engine leaves a program's own use of CUDA alone, and its precision is not cuBLAS's to lower" {
    "$BUILD/tests/cuda_guest"
}
