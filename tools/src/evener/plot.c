/* evener plot: pictures of models, layouts and runs. */
#include <string.h>

#include "base/file.h"
#include "common/program.h"
#include "evener/commands.h"
#include "plot/plot.h"

static const struct picture {
    const char *name;
    evener_status (*draw)(const plot_request *request, FILE *out, evener_error *error);
    size_t least, most; /* files */
} pictures[] = {{"speed", plot_speed, 0, SIZE_MAX}, {"layout", plot_layout, 0, 1}, {"timeline", plot_timeline, 1, 1}};

typedef struct {
    const struct picture *picture;
    const char *output;
    plot_request request;
} settings;

static void take_arguments(struct argp_state *state, settings *chosen)
{
    const char *name = state->argv[state->next];
    plot_request *request = &chosen->request;

    request->files = state->argv + state->next + 1;
    request->count = (size_t)(state->argc - state->next - 1);
    for (size_t i = 0; i < sizeof pictures / sizeof *pictures; i++)
        if (strcmp(name, pictures[i].name) == 0)
            chosen->picture = &pictures[i];

    if (!chosen->picture)
        argp_error(state, "there is no picture '%s'; choose speed, layout or timeline", name);
    else if (request->count < chosen->picture->least || request->count > chosen->picture->most)
        argp_error(state, "%s takes one file", name);
    else if (request->distribution && request->count && chosen->picture->draw != plot_speed)
        argp_error(state, "%s takes one file, and no --distribution beside it", name);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    settings *chosen = state->input;

    switch (key) {
    case 'o':
        chosen->output = text;
        break;
    case 'p':
        chosen->request.distribution = text;
        break;
    case 't':
        chosen->request.title = text;
        break;
    case ARGP_KEY_ARGS:
        take_arguments(state, chosen);
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "choose a picture: speed, layout or timeline");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static evener_status draw_to_file(const settings *chosen, evener_error *error)
{
    evener_output output;
    evener_status status = evener_output_vet(chosen->output, "<svg ", "a picture", error);

    if (status || (status = evener_output_open(&output, chosen->output, error)))
        return status;
    if ((status = chosen->picture->draw(&chosen->request, output.stream, error))) {
        evener_output_discard(&output);
        return status;
    }
    return evener_output_commit(&output, error);
}

int plot_main(int argc, char **argv)
{
    static const struct argp_option flags[] = {
        {"output", 'o', "FILE", 0, "Write the SVG here instead of to standard output", 0},
        {"distribution", 'p', "FILE", 0, "Mark this distribution's shares on the speed curves", 0},
        {"title", 't', "TEXT", 0, "The heading", 0},
        {0}};
    static const struct argp argp = {
        .options = flags,
        .parser = parse,
        .args_doc = "speed [FOLDER | MODEL...]\nlayout [DISTRIBUTION]\ntimeline TRACE",
        .doc = "Draws speed curves, the layout of the matrix or a run's timeline, as SVG.\v"
               "By default, speed reads the latest builder run in this folder, and layout reads partition.dist. "
               "A trace comes from mxm_col --trace."};
    settings chosen = {0};
    evener_error error;

    program_parse("evener plot", &argp, 0, argc, argv, &chosen);
    return program_finish(
        chosen.output ? draw_to_file(&chosen, &error) : chosen.picture->draw(&chosen.request, stdout, &error), &error);
}
