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

static const struct picture *choose(const char *name, const plot_request *request)
{
    const struct picture *picture = NULL;

    for (size_t i = 0; i < sizeof pictures / sizeof *pictures; i++)
        if (strcmp(name, pictures[i].name) == 0)
            picture = &pictures[i];
    if (!picture)
        program_usage("there is no picture '%s'; choose speed, layout or timeline", name);
    if (request->count < picture->least || request->count > picture->most)
        program_usage("%s takes one file", name);
    if (request->distribution && request->count && picture->draw != plot_speed)
        program_usage("%s takes one file, and no --distribution beside it", name);
    return picture;
}

static evener_status draw_to_file(const struct picture *picture, const plot_request *request, const char *path,
                                  evener_error *error)
{
    evener_output output;
    evener_status status = evener_output_vet(path, "<svg ", "a picture", error);

    if (status || (status = evener_output_open(&output, path, error)))
        return status;
    return evener_output_commit(&output, picture->draw(request, output.stream, error), error);
}

int plot_main(int argc, char **argv)
{
    plot_request request = {0};
    const char *output = NULL;
    const program_option options[] = {
        {"output", 'o', "FILE", "Write the SVG here instead of to standard output", .text = &output},
        {"distribution", 'p', "FILE", "Mark this distribution's shares on the speed curves",
         .text = &request.distribution},
        {"title", 't', "TEXT", "The heading", .text = &request.title},
        {0}};
    const program_command command = {
        "evener plot", options,
        "Draws speed curves, the layout of the matrix or a run's timeline, as SVG.\v"
        "By default, speed reads the latest builder run in this folder, and layout reads partition.dist. "
        "A trace comes from mxm_col --trace.",
        .arguments = "speed [FOLDER | MODEL...]\nlayout [DISTRIBUTION]\ntimeline TRACE"};
    char **words = program_parse(&command, argc, argv);
    evener_error error;

    if (!*words)
        program_usage("choose a picture: speed, layout or timeline");
    request.files = words + 1;
    request.count = (size_t)(argv + argc - request.files);

    const struct picture *picture = choose(*words, &request);
    return program_finish(
        output ? draw_to_file(picture, &request, output, &error) : picture->draw(&request, stdout, &error), &error);
}
