#include "commands.h"
#include "tool/input/regions.h"
#include "tool/model/annotation.h"
#include "tool/symbols/lookup.h"
#include "tool/util/memory.h"
#include "tool/util/options.h"
#include "tool/view/text_table.h"

#include <stdlib.h>

enum { OPTION_BINARY = 256, OPTION_SOURCE_DIR };
enum { SAMPLES, SELF, TOTAL, CALLS, LINE, TEXT };

struct options {
    struct files files;
    struct annotation_inputs inputs;
    const char *function, *module;
};

static const struct column columns[] = {
    [SAMPLES] = {"samples", false, 1}, [SELF] = {"self s", false, 3},
    [TOTAL] = {"total s", false, 2},   [CALLS] = {"calls", false, 0},
    [LINE] = {"line", false, 0},       [TEXT] = {"source", true, 0},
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
    .children = (const struct argp_child[]){{.argp = &files_parser}, {.argp = &label_parser}, {0}},
};

static const char *cell(const void *rows, size_t row, size_t column, char buffer[CELL_SIZE])
{
    const struct annotated_line *line = table_at(rows, row);
    const struct figures *figures = &line->figures;

    switch (column) {
    case SAMPLES:
        return figures->self.samples ? format_count(buffer, figures->self.samples) : "";
    case SELF:
        return figures->self.nanoseconds ? format_seconds(buffer, figures->self) : "";
    case TOTAL:
        return figures->total.nanoseconds ? format_seconds(buffer, figures->total) : "";
    case CALLS:
        return figures->has_calls ? format_count(buffer, figures->calls) : "";
    case LINE:
        return line->number ? format_count(buffer, line->number) : "-";
    default:
        return line->text ? line->text : line->number ? "" : "(no line is known)";
    }
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    parse_options(&parser, argc, argv, 0, &options);

    struct profile *profile = profile_open(options.files.input, 0);
    add_uncalled_functions(profile);
    const struct model *model = model_build(profile);
    struct table found = find_functions(model, options.function, options.module);
    struct annotation *annotations = allocate(found.count, sizeof *annotations);
    EACH (const uint32_t, function, &found)
        annotations[table_index(&found, function)] = annotate(model, *function, &options.inputs);

    struct destination destination = destination_open_paged(options.files.output);
    for (size_t i = 0; i < found.count; i++) {
        const struct table *lines = &annotations[i].lines;
        if (i > 0)
            print_line(&destination, "");
        print_heading(&destination, function_title(annotations[i].function));
        print_figures(&destination, &annotations[i].function->figures, model->cpu);
        print_line(&destination, "");
        print_table(&destination, columns, COUNT_OF(columns), lines, lines->count, cell);
    }
    print_legend(&destination);
    destination_close(&destination);
    print_warnings(profile);
    free(annotations);
    return 0;
}

const struct command annotate_command = {"annotate", "Show a function's source with time and calls",
                                         run};
