/* The GPUs and cores that an engine takes, of the four simulated ones. */
#include "products.h"

#include "engine/private.h"

/* Sets or unsets variables, given as "A=1 B=2". */
static void set_variables(const char *list, bool set)
{
    char *copy = strdup(list);

    for (char *rest = copy, *item; (item = strsep(&rest, " ")) && *item;) {
        const char *name = strsep(&item, "=");
        assert_int_equal(set ? setenv(name, item, 1) : unsetenv(name), 0);
    }
    free(copy);
}

static void gpus_are_those_granted_and_are_dealt_among_ranks(void **state)
{
    (void)state;
    static const struct {
        const char *variables, *options, *gpus;
        int sharers;
        const char *notice;
    } cases[] = {
        {"", "", "0123", 1, NULL},
        {"SLURM_JOB_ID=7", "", "", 1, NULL},
        {"SLURM_JOB_ID=7", "gpus=all", "0123", 1, NULL},
        {"SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=2,3", "", "01", 1, NULL},
        {"PBS_NODEFILE=/dev/null", "", "", 1, "does not say which are this job's"},
        {"PBS_NODEFILE=/dev/null", "gpus=2", "2", 1, NULL},
        {"OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2", "", "13", 1, NULL},
        {"OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2", "gpus=all", "0123", 1, NULL},
        {"MPI_LOCALRANKID=5 MPI_LOCALNRANKS=6", "", "1", 2, NULL},
        {"MPI_LOCALRANKID=3 MPI_LOCALNRANKS=6", "", "3", 1, NULL},
        {"MPI_LOCALRANKID=9 MPI_LOCALNRANKS=6", "", "0123", 1, NULL},
        {"SLURM_LOCALID=2 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=8(x2),3", "", "2", 1, NULL},
        {"SLURM_LOCALID=2 SLURM_NODEID=1 SLURM_STEP_TASKS_PER_NODE=8(x2),3", "", "2", 2, NULL},
        {"SLURM_LOCALID=1 SLURM_NODEID=0 SLURM_STEP_TASKS_PER_NODE=2 SLURM_GPUS_PER_TASK=4", "", "0123", 1, NULL},
        {"EVENER_SIMULATED_FAULT=busy", "", "123", 1, "GPU 0 is not used: the simulated GPU is busy"},
        {"EVENER_SIMULATED_FAULT=driver", "", "", 1, "no GPU is used: the simulated driver is too old"}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        set_variables(cases[i].variables, true);
        evener_engine *engine = engine_with("simulated", cases[i].options);
        set_variables(cases[i].variables, false);

        char opened[8] = "";
        for (size_t slot = 1; slot < engine->count; slot++)
            opened[slot - 1] = (char)('0' + engine->members[slot].gpu);
        const char *notice = evener_engine_notice(engine);
        if (strcmp(opened, cases[i].gpus) != 0 || evener_engine_sharers(engine) != cases[i].sharers ||
            (notice && cases[i].notice ? !strstr(notice, cases[i].notice) : notice != cases[i].notice))
            fail_msg("%s %s: GPUs '%s', %d sharers, notice '%s'", cases[i].variables, cases[i].options, opened,
                     evener_engine_sharers(engine), notice ? notice : "");
        assert_null(evener_engine_notice(engine));
        evener_engine_close(engine);
    }
}

static void cores_are_dealt_among_ranks(void **state)
{
    (void)state;
    const char *const variables = "HWLOC_SYNTHETIC=pu:12 OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=4";

    set_variables(variables, true);
    evener_engine *dealt = engine_with("cpu", "gpus=none"), *told = engine_with("cpu", "gpus=none,threads=7");
    set_variables(variables, false);
    assert_int_equal(dealt->threads, 3);
    assert_int_equal(told->threads, 7);
    evener_engine_close(dealt);
    evener_engine_close(told);
}

static int forget_this_job(void **state)
{
    (void)state;
    return clearenv();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gpus_are_those_granted_and_are_dealt_among_ranks),
                                       cmocka_unit_test(cores_are_dealt_among_ranks)};
    return cmocka_run_group_tests(tests, forget_this_job, NULL);
}
