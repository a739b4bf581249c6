#include "launch/script.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"

#define MEBIBYTE (INT64_C(1) << 20)

/* srun's limits, in bytes. */
enum { LONGEST_MULTI_PROG = 60000, LONGEST_LINE = 16000 };

static bool made_of(const char *text, const char *signs)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(signs, *c))
            return false;
    return *text;
}

/* A line break could start a directive, and neither scheduler documents the quoting of one. */
static evener_status check_text(const char *text, bool in_directive, evener_error *error)
{
    for (const char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            return evener_fail(error, EVENER_BAD_INPUT, "'%s' holds a control character, which a scheduler misreads",
                               text);
    if (in_directive && (!*text || strpbrk(text, "'\"\\#")))
        return evener_fail(error, EVENER_BAD_INPUT, "'%s' cannot be a directive, which takes no quotes, \\ or #", text);
    return EVENER_OK;
}

static evener_status check_site(const evener_site *site, const evener_needs *needs, evener_error *error)
{
    const char *const names[] = {site->account, site->queue, site->parallel_environment, site->gpu_resource,
                                 site->memory_resource};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i] && (!made_of(names[i], "-_.,:=@+*/") || *names[i] == '-'))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "'%s' cannot be a name in a directive, which takes letters, digits and _.,:=@+*/-",
                               names[i]);
    if (site->scheduler == EVENER_SLURM && (site->parallel_environment || site->memory_resource))
        return evener_fail(error, EVENER_BAD_INPUT, "--pe and --memory-resource are for Grid Engine");
    if (site->scheduler == EVENER_GRID_ENGINE && !site->parallel_environment && needs->nodes * needs->cores > 1)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "the plan needs %" PRId64 " slots; name a parallel environment with --pe (qconf -spl lists "
                           "them)",
                           needs->nodes * needs->cores);
    for (size_t i = 0; i < site->directives.count && !status; i++)
        status = check_text(site->directives.items[i], true, error);
    return status;
}

static evener_label clock_time(int64_t seconds)
{
    return evener_format("%" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60), (int)(seconds % 60));
}

static void print_slurm(FILE *stream, const evener_site *site, const evener_needs *needs)
{
    const char *gpus = site->gpu_resource ? site->gpu_resource : "gpus-per-node";

    fprintf(stream,
            "#SBATCH --job-name=evener\n#SBATCH --output=evener-%%j.out\n#SBATCH --nodes=%" PRId64
            "\n#SBATCH --ntasks-per-node=1\n#SBATCH --cpus-per-task=%" PRId64 "\n#SBATCH --threads-per-core=1\n"
            "#SBATCH --mem=%" PRId64 "M\n#SBATCH --time=%s\n",
            needs->nodes, needs->cores, evener_divide_up(needs->bytes, MEBIBYTE), clock_time(needs->seconds).text);
    if (needs->gpus)
        fprintf(stream, "#SBATCH --%s%c%" PRId64 "\n", gpus, strchr(gpus, '=') ? ':' : '=', needs->gpus);
    if (site->account)
        fprintf(stream, "#SBATCH --account=%s\n", site->account);
    if (site->queue)
        fprintf(stream, "#SBATCH --partition=%s\n", site->queue);
}

/* Grid Engine counts memory by the slot. */
static void print_grid_engine(FILE *stream, const evener_site *site, const evener_needs *needs)
{
    fprintf(stream, "#$ -N evener\n#$ -S /bin/bash\n#$ -cwd\n#$ -j y\n#$ -l h_rt=%s\n#$ -l %s=%" PRId64 "M\n",
            clock_time(needs->seconds).text, site->memory_resource ? site->memory_resource : "mem_free",
            evener_divide_up(needs->bytes, needs->cores * MEBIBYTE));
    if (site->parallel_environment)
        fprintf(stream, "#$ -pe %s %" PRId64 "\n", site->parallel_environment, needs->nodes * needs->cores);
    if (needs->gpus)
        fprintf(stream, "#$ -l %s=%" PRId64 "\n", site->gpu_resource ? site->gpu_resource : "gpu", needs->gpus);
    if (site->account)
        fprintf(stream, "#$ -A %s\n", site->account);
    if (site->queue)
        fprintf(stream, "#$ -q %s\n", site->queue);
}

/* Each word after a space. The shell and srun both read single quotes, but only the shell can escape one. */
static evener_status print_words(FILE *stream, const evener_words *words, bool for_shell, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (char **word = words->items; *word && !(status = check_text(*word, false, error)); word++) {
        const char *quote = made_of(*word, "-_.,:=@+/") ? "" : "'";
        if (!for_shell && (!**word || strpbrk(*word, "'\\")))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "\"%s\" cannot be written for srun --multi-prog, which takes no ', \\ or empty word",
                               *word);
        fprintf(stream, " %s", quote);
        for (const char *c = *word; *c; c++)
            *c == '\'' ? fputs("'\\''", stream) : fputc(*c, stream);
        fputs(quote, stream);
    }
    fputc('\n', stream);
    return status;
}

evener_status evener_job_script(const evener_site *site, const evener_needs *needs, const evener_words *command,
                                char **text, evener_error *error)
{
    bool slurm = site->scheduler == EVENER_SLURM;
    size_t length;
    FILE *stream = NULL;
    evener_status status = check_site(site, needs, error);

    *text = NULL;
    if (status || !(stream = open_memstream(text, &length)))
        return status ? status : evener_no_memory(error);
    /* A login shell, since that is where sites define `module`. */
    fputs("#!/bin/bash -l\n", stream);
    (slurm ? print_slurm : print_grid_engine)(stream, site, needs);
    for (size_t i = 0; i < site->directives.count; i++)
        fprintf(stream, "%s %s\n", slurm ? "#SBATCH" : "#$", site->directives.items[i]);
    fputs("\nset -e\n", stream);
    for (size_t i = 0; i < site->preamble.count; i++)
        fprintf(stream, "%s\n", site->preamble.items[i]);
    fputs("exec", stream);
    status = print_words(stream, command, true, error);
    return fclose(stream) == 0 ? status : evener_no_memory(error);
}

static void print_ranks(FILE *stream, const evener_words commands[], size_t count, size_t first, bool printed[])
{
    for (size_t rank = first; rank < count; rank++) {
        size_t end = rank;
        while (end < count && !printed[end] && evener_words_equal(&commands[first], &commands[end]))
            printed[end++] = true;
        if (end > rank)
            fprintf(stream, "%s%zu", rank == first ? "" : ",", rank);
        if (end > rank + 1)
            fprintf(stream, "-%zu", end - 1);
        rank = end;
    }
}

evener_status evener_multi_prog(const evener_words commands[], size_t count, char **text, evener_error *error)
{
    size_t length;
    bool *printed = calloc(count, sizeof *printed);

    *text = NULL;
    FILE *stream = printed ? open_memstream(text, &length) : NULL;
    evener_status status = stream ? EVENER_OK : evener_no_memory(error);
    for (size_t rank = 0; rank < count && !status; rank++) {
        if (printed[rank])
            continue;
        long start = ftell(stream);
        print_ranks(stream, commands, count, rank, printed);
        status = print_words(stream, &commands[rank], false, error);
        if (!status && (ftell(stream) > LONGEST_MULTI_PROG || ftell(stream) - start > LONGEST_LINE))
            status = evener_fail(error, EVENER_BAD_INPUT,
                                 "the ranks' commands are too long for srun --multi-prog, which reads %d bytes and %d "
                                 "a line; launch with --mpirun",
                                 LONGEST_MULTI_PROG, LONGEST_LINE);
    }
    free(printed);
    return !stream || fclose(stream) == 0 ? status : evener_no_memory(error);
}
