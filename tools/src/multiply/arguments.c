#include "base/number.h"
#include "common/program.h"
#include "multiply/multiply.h"

void multiply_parse(int argc, char **argv, multiply_arguments *given)
{
    const char *memory = NULL;
    const program_option options[] = {
        {"output", 'o', "FILE", "The product: a name that ends in .npy, or in .mtx for Matrix Market",
         .text = &given->output},
        {"host-mem", 0, "SIZE", "The most memory for matrices on each host (default: half of what is free)",
         .text = &memory},
        {"no-check", 0, NULL, "Do not check the result", .is_given = &given->unchecked},
        {"json", 0, NULL, "Print one JSON object", .is_given = &given->json},
        {0}};
    const program_command command = {
        "evener multiply",
        options,
        "Multiplies two matrices in .npy or Matrix Market files, on the CPUs and GPUs of one host or many."
        "\vMatrices that do not fit in memory stream from disk. The output appears whole or not at all, and may "
        "be one of the inputs. Without --type it has the type that NumPy would give, or d for integers.",
        "A B -o C",
        .children = choices_parser_without_block,
        &given->chosen};
    evener_error error;

    *given = (multiply_arguments){0};
    given->factors = program_parse(&command, argc, argv);
    if (memory)
        program_require(evener_parse_bytes("--host-mem", memory, &given->memory, &error), &error);
    /* Tiles that small would take hours. */
    if (memory && given->memory < 1 << 20 && !strpbrk(memory, "bBkKmMgGtT"))
        program_usage("--host-mem is %s bytes; give a unit, as in 512M or 8G", memory);
    if (argv + argc - given->factors > 2)
        program_usage("Too many arguments");
    if (argv + argc - given->factors < 2 || !given->output)
        program_usage("name two matrices and the output, as in A.npy B.npy -o C.npy");
    if (evener_facts_get(&given->chosen.both, "k"))
        program_usage("there is no block size to choose: --host-mem sets that of the tiles");
}
