/* A routine that only predicts, and always says one second. */
#include <evener/routine.h>

static evener_status prepare(void *device, int64_t d, evener_work *work, evener_error *error)
{
    (void)device, (void)d, (void)work;
    return evener_fail(error, EVENER_NO_DEVICE, "this routine only predicts");
}

static evener_status execute(void *data, evener_error *error)
{
    return prepare(data, 0, NULL, error);
}

static evener_status predict(const evener_model *model, const evener_curve *curve, int64_t side, int64_t width,
                             int64_t height, double *seconds, evener_error *error)
{
    (void)model, (void)curve, (void)side, (void)width, (void)height, (void)error;
    *seconds = 1;
    return EVENER_OK;
}

/* In the old table, is_gemm stands for whatever follows it in memory. */
const evener_routine evener_routine_table = {
#ifdef OLD_ABI
    .abi = 1,
    .name = "mxm",
#else
    .abi = EVENER_ROUTINE_ABI,
    .name = "mine",
#endif
    .prepare = prepare,
    .execute = execute,
    .predict = predict,
    .is_gemm = true};
