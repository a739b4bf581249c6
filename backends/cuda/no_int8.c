/* Stands for int8.c in a build without nvcc, which gets no int8 operations. */
#include "card.h"

const char *cuda_lacks_int8(const struct cudaDeviceProp *properties)
{
    (void)properties;
    return "configure found no working nvcc, of CUDA 11.5 or later; set NVCC and build again";
}

evener_status cuda_prepare_int8(card *gpu, const evener_operation operations[], size_t count, evener_error *error)
{
    (void)gpu, (void)operations, (void)count, (void)error;
    return EVENER_OK;
}

evener_status cuda_perform_int8(const card *gpu, const evener_operation *operation, bool *done, evener_error *error)
{
    (void)gpu, (void)operation, (void)error;
    *done = false;
    return EVENER_OK;
}
