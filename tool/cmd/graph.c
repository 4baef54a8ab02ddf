#include "commands.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/model/lookup.h"
#include "tool/view/graph_views.h"

struct options {
    struct query query;
    size_t limit;
    const char *function;
    struct table found;
    struct failure failure;
};

static void check_options(void *data, const struct argp_state *state)
{
    const struct options *options = data;

    if (options->query.modules.count && !options->function)
        argp_error(state, "--module needs a FUNCTION");
}

static const struct option_rule rules[] = {
    {"limit", 'n', "N", "Show only the first N entries", SETS(limit)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(function)},
    .most_operands = 1,
    .finish = check_options,
    .usage = "[FUNCTION]",
    .doc = "Show a function's callers, callees and indirect call sites. With no FUNCTION, show the "
           "call graph in gprof's layout: each function between its callers above and its callees "
           "below.\v"
           "Examples:\n"
           "  arctally graph Parser::next\n"
           "  arctally graph -n 10",
};

static bool finds_own_function(const struct model *model, void *data)
{
    struct options *options = data;

    return find_functions(model, options->function, chosen_module(&options->query), &options->found,
                          &options->failure) &&
           !model->functions[*(uint32_t *)options->found.records].is_std;
}

static int run(int argc, char **argv)
{
    struct options options = {.limit = SIZE_MAX};
    parse_query(&options.query, TAKES_VIEW | TAKES_MODULES, &syntax, argc, argv);

    struct profile *profile =
        open_or_die(options.query.input, &options.query,
                    (struct profile_request){
                        .needs = NEEDS_STACKS,
                        .keeps_times = options.function && !filters_stacks(&options.query.stacks)});
    struct model_scope scope =
        scope_of(&options.query, (struct model_scope){.inlining = INLINED_BUT_STD});
    const struct model *model = options.function ? build_for_lookup(profile, &options.query, scope,
                                                                    finds_own_function, &options)
                                                 : build_with_progress(profile, scope);
    if (options.function && !options.found.count)
        die_of(&options.failure);
    struct destination destination = destination_open_paged(options.query.output, true);
    if (options.function)
        write_function_graphs(&destination, model, &options.found, options.limit);
    else
        write_gprof_graph(destination.stream, model, options.limit);
    destination_close(&destination);
    print_warnings(profile);
    return 0;
}

const struct command graph_command = {"graph", "Show callers and callees", run};
