#include "cli.h"
#include "destination.h"
#include "graph_gprof.h"

struct options {
    struct files files;
    size_t limit;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->files;
    else if (key == 'n')
        options->limit = parse_count(state, "--limit", value);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"limit", 'n', "N", 0, "Show only the first N entries", 0},
            {0},
        },
    .parser = parse_option,
    .doc = "Show the call graph in gprof's layout: each function between its callers above and its "
           "callees below.\v"
           "Example:\n"
           "  arctally graph -n 10",
    .children = (const struct argp_child[]){{.argp = &files_parser}, {0}},
};

static int run(int argc, char **argv)
{
    struct options options = {.limit = SIZE_MAX};
    parse_options(&parser, argc, argv, 0, &options);

    struct profile *profile = profile_open(options.files.input, 0);
    const struct model *model = model_build(profile);
    struct destination destination = destination_open(options.files.output);
    write_gprof_graph(destination.stream, model, options.limit);
    destination_close(&destination);
    print_warnings(profile);
    return 0;
}

const struct command graph_command = {"graph", "Show callers and callees", run};
