#include "commands.h"
#include "opening.h"
#include "tool/model/lookup.h"
#include "tool/util/memory.h"
#include "tool/util/options.h"
#include "tool/view/annotation_table.h"

#include <stdlib.h>

enum { OPTION_BINARY = 256, OPTION_SOURCE_DIR };

struct options {
    struct files files;
    struct annotation_inputs inputs;
    const char *function, *module;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->files;
    else if (key == 'm')
        options->module = value;
    else if (key == OPTION_BINARY)
        options->inputs.binary = value;
    else if (key == OPTION_SOURCE_DIR)
        options->inputs.sources = value;
    else if (key == ARGP_KEY_ARG && !options->function)
        options->function = value;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a function");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"module", 'm', "PATTERN", 0, "Look for FUNCTION in these modules only", 0},
            {"binary", OPTION_BINARY, "FILE", 0, "Read this copy of the executable or library", 0},
            {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for the source file here first", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "FUNCTION",
    .doc = "Show a function's source, with the time spent on each line and the calls that it made. "
           "Time by line needs a build with -g.\v"
           "Examples:\n"
           "  arctally annotate parse_line\n"
           "  arctally annotate -i run1 --binary build/app --source-dir ~/app main",
    .children =
        (const struct argp_child[]){
            {.argp = &files_parser}, {.argp = &selection_parser}, {.argp = &range_parser}, {0}},
};

static int run(int argc, char **argv)
{
    struct options options = {0};
    parse_options(&parser, argc, argv, 0, &options);

    struct profile *profile =
        open_or_die(options.files.input, (struct profile_request){.needs = NEEDS_STACKS});
    call_graph_add_uncalled(&profile->graph);
    const struct model *model = build_with_progress(profile, (struct model_scope){0});
    struct table found;
    struct error error;
    if (!find_functions(model, options.function, options.module, &found, &error))
        die_of(&error);
    struct annotation *annotations = allocate(found.count, sizeof *annotations);
    EACH (const uint32_t, function, &found)
        if (!annotate(model, *function, &options.inputs,
                      &annotations[table_index(&found, function)], &error))
            die_of(&error);

    struct destination destination = destination_open_paged(options.files.output);
    write_annotations(&destination, model, annotations, found.count);
    destination_close(&destination);
    print_warnings(profile);
    free(annotations);
    return 0;
}

const struct command annotate_command = {"annotate", "Show a function's source with time and calls",
                                         run};
