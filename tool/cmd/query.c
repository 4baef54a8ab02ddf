#include "query.h"

#include "lib/base/system.h"
#include "lib/layout/format.h"
#include "tool/symbols/patterns.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPTION_REGION = 1024,
    OPTION_RANK,
    OPTION_FROM,
    OPTION_TO,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_FOLD_STD,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_METRIC,
    OPTION_NO_SOURCE,
    OPTION_SOURCE_DIR,
};

static const struct {
    enum query_part part;
    struct argp_option option;
} all_options[] = {
    {TAKES_FILES,
     {"input", 'i', "PROFILE", 0, "Read PROFILE (default: $ARCTALLY_DIR, or " DEFAULT_PROFILE ")",
      0}},
    {TAKES_FILES, {"output", 'o', "FILE", 0, "Write to FILE", 0}},
    {TAKES_ORIGINS,
     {"thread", 't', "THREAD", 0, "Only threads with this ID, or whose name matches", 0}},
    {TAKES_ORIGINS,
     {"region", OPTION_REGION, "PATTERN", 0,
      "Only what ran in regions whose name matches, and in those inside them", 0}},
    {TAKES_ORIGINS, {"rank", OPTION_RANK, "N", 0, "Only this rank of an MPI job", 0}},
    {TAKES_RANGE, {"from", OPTION_FROM, "N", 0, "In a log, only what came after snapshot N", 0}},
    {TAKES_RANGE, {"to", OPTION_TO, "M", 0, "In a log, only what came up to snapshot M", 0}},
    {TAKES_STRETCH,
     {"since", OPTION_SINCE, "SECONDS", 0,
      "Only the samples and waits from so long after the start", 0}},
    {TAKES_STRETCH,
     {"until", OPTION_UNTIL, "SECONDS", 0, "Only those up to so long after the start", 0}},
    {TAKES_INLINING,
     {"inline", OPTION_INLINE, NULL, 0, "Show all inlined functions, those of std:: too", 0}},
    {TAKES_INLINING,
     {"no-inline", OPTION_NO_INLINE, NULL, 0, "Count inlined code as the function that holds it",
      0}},
    {TAKES_FOLDING,
     {"fold-std", OPTION_FOLD_STD, NULL, 0,
      "Give the time of std:: and __gnu_cxx:: functions to their callers", 0}},
    {TAKES_STACKS,
     {"focus", OPTION_FOCUS, "PATTERN", 0,
      "Only the stacks that have a function whose name matches", 0}},
    {TAKES_STACKS,
     {"ignore", OPTION_IGNORE, "PATTERN", 0, "Leave out the stacks that have such a function", 0}},
    {TAKES_MODULES,
     {"module", 'm', "PATTERN", 0, "Only functions in modules whose file name matches", 0}},
    {TAKES_METRIC,
     {"metric", OPTION_METRIC, "METRIC", 0,
      "Go by calls, time, instructions, library, wait or syscalls; or by the heap's allocations, "
      "bytes, temporaries, peak or leaked",
      0}},
    {TAKES_PAGE_SOURCE,
     {"no-source", OPTION_NO_SOURCE, NULL, 0, "html: leave the text of source files out", 0}},
    {TAKES_PAGE_SOURCE,
     {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "html: look for source files here first", 0}},
};

static enum figure parse_metric(const struct argp_state *state, const char *value)
{
    const char *names[FIGURES + 1] = {0};
    enum figure metrics[FIGURES] = {0};
    size_t count = 0;

    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].own == figure) {
            names[count] = metric_name(figure);
            metrics[count++] = figure;
        }
    return metrics[parse_choice(state, "--metric", value, names)];
}

static uint64_t parse_moment(const struct argp_state *state, const char *option, const char *value)
{
    const double latest = 1e9;
    char *end = NULL;
    double seconds = strtod(value, &end);

    if (end == value || *end || !(seconds >= 0 && seconds <= latest))
        argp_error(state, "%s takes seconds from the start of the run, not '%s'", option, value);
    return (uint64_t)(seconds * NS_PER_SECOND);
}

static struct table *patterns_for(struct query *query, int key)
{
    return key == 'm'             ? &query->modules
           : key == OPTION_REGION ? &query->selection.regions
           : key == OPTION_FOCUS  ? &query->stacks.focus
                                  : &query->stacks.ignore;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct query *query = state->input;

    switch (key) {
    case 'i':
        query->files.input = value;
        query->has_input = true;
        return 0;
    case 'o':
        query->files.output = strcmp(value, "-") == 0 ? NULL : value;
        query->has_output = true;
        return 0;
    case 't':
        checked(table_append(&query->selection.threads, &(struct thread_choice){value, false}, 1));
        return 0;
    case OPTION_RANK:
        checked(table_append(&query->selection.ranks,
                             &(uint64_t){parse_count(state, "--rank", value) + 1}, 1));
        return 0;
    case 'm':
    case OPTION_REGION:
    case OPTION_FOCUS:
    case OPTION_IGNORE:
        checked(table_append(patterns_for(query, key), &value, 1));
        return 0;
    case OPTION_FROM:
        query->range.from = parse_count(state, "--from", value);
        return 0;
    case OPTION_TO:
        query->range.to = parse_count(state, "--to", value);
        if (!query->range.to)
            argp_error(state, "--to takes a snapshot's number, and those start at 1");
        return 0;
    case OPTION_SINCE:
        query->stretch.since = parse_moment(state, "--since", value);
        query->has_stretch = true;
        return 0;
    case OPTION_UNTIL:
        query->stretch.until = parse_moment(state, "--until", value);
        query->has_stretch = true;
        if (!query->stretch.until)
            argp_error(state, "--until 0 leaves nothing");
        return 0;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        query->has_inlining = true;
        query->inlining = key == OPTION_INLINE ? INLINED_ALL : INLINED_NONE;
        return 0;
    case OPTION_FOLD_STD:
        query->folds_std = true;
        return 0;
    case OPTION_METRIC:
        query->has_metric = true;
        query->metric = parse_metric(state, value);
        return 0;
    case OPTION_NO_SOURCE:
        query->omits_source = true;
        return 0;
    case OPTION_SOURCE_DIR:
        query->source_directory = value;
        return 0;
    case ARGP_KEY_END:
        if (query->stretch.until && query->stretch.since >= query->stretch.until)
            argp_error(state, "--since has to be earlier than --until");
        if (query->range.to && query->range.from > query->range.to)
            argp_error(state, "--from names a later snapshot than --to");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp gives the type
static error_t hand_out_inputs(int key, char *value, struct argp_state *state)
{
    (void)value;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    memcpy(state->child_inputs, state->input, 2 * sizeof(void *));
    return 0;
}

void parse_query(struct query *query, unsigned parts, const struct argp *own, void *options,
                 int argc, char **argv)
{
    struct argp_option taken[COUNT_OF(all_options) + 1] = {0};
    const struct argp shared = {.options = taken, .parser = parse_option};
    const struct argp both = {
        .parser = hand_out_inputs,
        .children = (const struct argp_child[]){{.argp = own}, {.argp = &shared}, {0}}};
    struct zone *zone = &query->zone;

    for (size_t i = 0, count = 0; i < COUNT_OF(all_options); i++)
        if (parts & all_options[i].part)
            taken[count++] = all_options[i].option;
    *query = (struct query){.files.input = default_profile(),
                            .selection = empty_selection(zone),
                            .stacks = {LIST(zone, const char *), LIST(zone, const char *), false},
                            .modules = LIST(zone, const char *)};
    parse_options(&both, argc, argv, 0, (void *[]){options, query});
}

struct model_scope scope_of(const struct query *query, struct model_scope scope)
{
    scope.inlining = query->has_inlining ? query->inlining : scope.inlining;
    scope.folds_std = query->folds_std;
    return scope;
}

bool is_chosen_module(const struct query *query, const char *module)
{
    EACH (const char *const, pattern, &query->modules)
        if (text_matches(module, *pattern))
            return true;
    return !query->modules.count;
}

const char *chosen_module(const struct query *query)
{
    return query->modules.count
               ? *(const char **)table_at(&query->modules, query->modules.count - 1)
               : NULL;
}
