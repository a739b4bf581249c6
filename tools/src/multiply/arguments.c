#include "base/number.h"
#include "common/program.h"
#include "multiply/multiply.h"

enum { HOST_MEM = 256, NO_CHECK, JSON };

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "The product: a name that ends in .npy, or in .mtx for Matrix Market", 0},
    {"host-mem", HOST_MEM, "SIZE", 0, "The most memory for matrices on each host (default: half of what is free)", 0},
    {"no-check", NO_CHECK, NULL, 0, "Do not check the result", 0},
    {"json", JSON, NULL, 0, "Print one JSON object", 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    multiply_arguments *given = state->input;
    evener_error error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &given->chosen;
        break;
    case 'o':
        given->output = text;
        break;
    case HOST_MEM:
        program_require(state, evener_parse_bytes("--host-mem", text, &given->memory, &error), &error);
        /* Tiles that small would take hours. */
        if (given->memory < 1 << 20 && !strpbrk(text, "bBkKmMgGtT"))
            argp_error(state, "--host-mem is %s bytes; give a unit, as in 512M or 8G", text);
        break;
    case NO_CHECK:
        given->unchecked = true;
        break;
    case JSON:
        given->json = true;
        break;
    case ARGP_KEY_ARG:
        if (state->arg_num >= 2)
            return ARGP_ERR_UNKNOWN;
        given->factors[state->arg_num] = text;
        break;
    case ARGP_KEY_END:
        if (!given->factors[1] || !given->output)
            argp_error(state, "name two matrices and the output, as in A.npy B.npy -o C.npy");
        if (evener_facts_get(&given->chosen.both, "k"))
            argp_error(state, "there is no block size to choose: --host-mem sets that of the tiles");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void multiply_parse(int argc, char **argv, multiply_arguments *given)
{
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .children = choices_parser_without_block,
        .args_doc = "A B -o C",
        .doc = "Multiplies two matrices in .npy or Matrix Market files, on the CPUs and GPUs of one host or many."
               "\vMatrices that do not fit in memory stream from disk. The output appears whole or not at all, and may "
               "be one of the inputs. Without --type it has the type that NumPy would give, or d for integers."};

    *given = (multiply_arguments){0};
    program_parse("evener multiply", &argp, 0, argc, argv, given);
}
