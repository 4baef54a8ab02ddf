#include "commands.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/input/source_lines.h"
#include "tool/model/lookup.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/view/annotation_table.h"

#include <stdlib.h>

struct options {
    struct query query;
    const char *wanted, *binary, *sources;
    struct table functions, paths; /* what was found */
    struct failure failure;
};

static const struct option_rule rules[] = {
    {"binary", 0, "FILE", "Read this copy of the executable or library", SETS(binary)},
    {"source-dir", 0, "DIR", "Look for the source file here first", SETS(sources)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(wanted)},
    .most_operands = 1,
    .missing_operand = "name a function or a source file",
    .usage = "FUNCTION|FILE",
    .doc = "Show the source of a function, inlined or not, or of a whole file, with the time spent "
           "on each line and the calls that it made. "
           "In blocks mode, it also shows how often each line ran. Lines need a build with -g.\v"
           "Examples:\n"
           "  arctally annotate parse_line\n"
           "  arctally annotate parser.cc\n"
           "  arctally annotate -i run1 --binary build/app --source-dir ~/app main",
};

static void choose_binary(struct profile *profile, const char *path)
{
    const struct tally *tally = &profile->tally;
    struct binary binary;
    struct failure failure = {.message = "the profile has no module"};

    for (uint32_t number = 1; number <= tally->modules.count; number++)
        if (binary_open(&binary, path, &tally_module(tally, number)->id, &failure)) {
            binary_close(&binary);
            profile_module_source(profile, number)->chosen_binary = path;
            return;
        }
    die("%s", failure.message);
}

static bool finds_own_source(const struct model *model, void *data)
{
    struct options *options = data;

    options->paths.count = 0;
    if (find_functions(model, options->wanted, chosen_module(&options->query), &options->functions,
                       &options->failure))
        return !model->functions[*(uint32_t *)options->functions.records].is_std;
    options->paths = find_files(model, options->wanted, chosen_module(&options->query));
    return options->paths.count && !is_std_header(*(const char **)options->paths.records);
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    parse_query(&options.query, TAKES_VIEW | TAKES_MODULES, &syntax, argc, argv);

    struct profile *profile = open_or_die(options.query.input, &options.query,
                                          (struct profile_request){.needs = NEEDS_STACKS});
    if (options.binary)
        choose_binary(profile, options.binary);
    const struct model *model = build_for_lookup(
        profile, &options.query,
        (struct model_scope){.has_lines = true, .has_unrun_code = true, .omits_arcs = true},
        finds_own_source, &options);
    size_t count = options.functions.count + options.paths.count;
    if (!count)
        die_of(&options.failure);
    struct annotation *annotations = allocate(count, sizeof *annotations);
    EACH (const uint32_t, function, &options.functions)
        if (!annotate_function(model, *function, options.sources,
                               &annotations[table_index(&options.functions, function)],
                               &options.failure))
            die_of(&options.failure);
    EACH (const char *const, path, &options.paths)
        annotations[table_index(&options.paths, path)] =
            annotate_file(model, *path, options.sources);

    struct destination destination = destination_open_paged(options.query.output, true);
    write_annotations(&destination, model, annotations, count);
    destination_close(&destination);
    print_warnings(profile);
    free(annotations);
    return 0;
}

const struct command annotate_command = {"annotate", "Show a function's source with time and calls",
                                         run};
