#!/usr/bin/env bats
# What configure refuses, and what it does to an earlier build.
load common

configure() {
    # A tree that was configured in place refuses other builds, so this runs from a copy of what configure reads.
    mkdir -p source/include/evener
    cp -R "$SOURCE/configure" "$SOURCE/build-aux" source
    touch source/include/evener/evener.h
    source/configure --quiet "$@"
}

@test "a library that was asked for and is missing is an error that says how to get it" {
    run configure --with-cblas=blis --with-blis="$PWD"
    refused "blis was not found" "libblis-dev"
    run configure --with-cblas=cuda --with-cuda="$PWD"
    refused "cuda was not found" "CUDA_HOME"
    run configure --with-cblas=opencl --without-opencl
    refused "opencl was not found" "libclblast-dev"
}

@test "a missing ACML names its successor" {
    run configure --with-cblas=acml --with-acml="$PWD"
    refused "AOCL"
}

@test "an unknown back end lists the known ones" {
    run configure --with-cblas=atlas
    refused "openblas, mkl, blis, acml, gsl, cuda or opencl"
}

@test "programs cannot be renamed" {
    run configure --program-prefix=evener-
    refused "cannot be renamed"
}

@test "a build is cleaned when the prefix changes, and only then" {
    printf 'mostlyclean:\n\ttouch cleaned\n' >Makefile
    configure --no-create --without-cuda
    ./config.status --recheck
    [ ! -e cleaned ]
    configure --no-create --without-cuda --prefix="$PWD/elsewhere"
    [ -e cleaned ]
}

@test "NVCC=no, or one that fails, leaves the int8 kernels out" {
    for compiler in no false; do
        run -0 configure --no-create NVCC=$compiler
        says "int8 on cuda      no"
    done
}
