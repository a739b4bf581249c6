/* A BLAS and ScaLAPACK whose gemm only prints NAME. */
#include <stdio.h>

#ifndef NAME
#define NAME "BLAS"
#endif

void dgemm_(void)
{
    puts(NAME);
}

void pdgemm_(void)
{
    puts(NAME);
}
