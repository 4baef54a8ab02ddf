#include "query.h"

#include "lib/base/system.h"
#include "lib/layout/format.h"
#include "tool/symbols/patterns.h"
#include "tool/util/memory.h"

#include <string.h>

/* SETS and MARKS take their offsets in a type of this name. */
struct options {
    struct query query;
};

/* `name_of` gives NULL for a figure that the option does not take. */
static void set_figure(const struct setting *setting, const char *(*name_of)(enum figure))
{
    const char *names[BY_NAME + 2] = {0};
    enum figure figures[BY_NAME + 1] = {0};
    size_t count = 0;

    for (enum figure figure = 0; figure <= BY_NAME; figure++)
        if ((names[count] = name_of(figure)))
            figures[count++] = figure;
    *(enum figure *)setting->member = figures[parse_choice(
        setting->state, format_string("--%s", setting->rule->name), setting->value, names)];
}

static const char *name_as_metric(enum figure figure)
{
    return figure != BY_NAME && figure_kinds[figure].own == figure ? metric_name(figure) : NULL;
}

static const char *name_as_sort_key(enum figure figure)
{
    if (figure == BY_NAME)
        return "name";
    return figure_kinds[figure].is_for_exports ? NULL : figure_kinds[figure].name;
}

static void set_metric(const struct setting *setting)
{
    set_figure(setting, name_as_metric);
}

void set_sort_key(const struct setting *setting)
{
    set_figure(setting, name_as_sort_key);
}

static void set_output(const struct setting *setting)
{
    *(const char **)setting->member = strcmp(setting->value, "-") == 0 ? NULL : setting->value;
}

static void add_thread(const struct setting *setting)
{
    add_record(setting->member, &(struct thread_choice){setting->value, false});
}

static void add_rank(const struct setting *setting)
{
    add_record(setting->member,
               &(uint64_t){parse_count(setting->state, "--rank", setting->value) + 1});
}

static void set_last_snapshot(const struct setting *setting)
{
    set_count(setting);
    if (!*(uint64_t *)setting->member)
        argp_error(setting->state, "--to takes a snapshot's number, and those start at 1");
}

static void set_moment(const struct setting *setting)
{
    const double latest = 1e9;
    double seconds = read_decimal(setting->value, "");

    if (!(seconds >= 0 && seconds <= latest))
        argp_error(setting->state, "--%s takes seconds from the start of the run, not '%s'",
                   setting->rule->name, setting->value);
    *(uint64_t *)setting->member = (uint64_t)(seconds * NS_PER_SECOND);
}

static void set_last_moment(const struct setting *setting)
{
    set_moment(setting);
    if (!*(uint64_t *)setting->member)
        argp_error(setting->state, "--until 0 leaves nothing");
}

/* By enum inlining, for the options that imply one. */
static const char *const inlinings[] = {"none", "but std", "all", NULL};

static const struct {
    enum query_part part;
    struct option_rule rule;
} all_rules[] = {
    {TAKES_FILES,
     {"input", 'i', "PROFILE", "Read PROFILE (default: $ARCTALLY_DIR, or " DEFAULT_PROFILE ")",
      SETS(query.input), MARKS(query.has_input)}},
    {TAKES_FILES,
     {"output", 'o', "FILE", "Write to FILE", SETS_BY(set_output, query.output),
      MARKS(query.has_output)}},
    {TAKES_ORIGINS,
     {"thread", 't', "THREAD", "Only threads with this ID, or whose name matches",
      SETS_BY(add_thread, query.selection.threads)}},
    {TAKES_ORIGINS,
     {"region", 0, "PATTERN",
      "Only what ran in regions whose name matches, and in those inside them",
      SETS(query.selection.regions)}},
    {TAKES_ORIGINS,
     {"rank", 0, "N", "Only this rank of an MPI job", SETS_BY(add_rank, query.selection.ranks)}},
    {TAKES_RANGE,
     {"from", 0, "N", "In a log, only what came after snapshot N", SETS(query.range.from)}},
    {TAKES_RANGE,
     {"to", 0, "M", "In a log, only what came up to snapshot M",
      SETS_BY(set_last_snapshot, query.range.to)}},
    {TAKES_STRETCH,
     {"since", 0, "SECONDS", "Only the samples and waits from so long after the start",
      SETS_BY(set_moment, query.stretch.since), MARKS(query.has_stretch)}},
    {TAKES_STRETCH,
     {"until", 0, "SECONDS", "Only those up to so long after the start",
      SETS_BY(set_last_moment, query.stretch.until), MARKS(query.has_stretch)}},
    {TAKES_INLINING,
     {"inline", 0, NULL, "Show all inlined functions, those of std:: too", SETS(query.inlining),
      MARKS(query.has_inlining), .choices = inlinings, .implied = "all"}},
    {TAKES_INLINING,
     {"no-inline", 0, NULL, "Count inlined code as the function that holds it",
      SETS(query.inlining), MARKS(query.has_inlining), .choices = inlinings, .implied = "none"}},
    {TAKES_FOLDING,
     {"fold-std", 0, NULL, "Give the time of std:: and __gnu_cxx:: functions to their callers",
      SETS(query.folds_std)}},
    {TAKES_STACKS,
     {"focus", 0, "PATTERN", "Only the stacks that have a function whose name matches",
      SETS(query.stacks.focus)}},
    {TAKES_STACKS,
     {"ignore", 0, "PATTERN", "Leave out the stacks that have such a function",
      SETS(query.stacks.ignore)}},
    {TAKES_MODULES,
     {"module", 'm', "PATTERN", "Only functions in modules whose file name matches",
      SETS(query.modules)}},
    {TAKES_METRIC,
     {"metric", 0, "METRIC",
      "Go by calls, time, instructions, library, wait or syscalls; or by the heap's allocations, "
      "bytes, temporaries, peak or leaked",
      SETS_BY(set_metric, query.metric), MARKS(query.has_metric)}},
    {TAKES_PAGE_SOURCE,
     {"no-source", 0, NULL, "html: leave the text of source files out", SETS(query.omits_source)}},
    {TAKES_PAGE_SOURCE,
     {"source-dir", 0, "DIR", "html: look for source files here first",
      SETS(query.source_directory)}},
};

static void check_query(void *data, const struct argp_state *state)
{
    const struct query *query = data;

    if (query->stretch.until && query->stretch.since >= query->stretch.until)
        argp_error(state, "--since has to be earlier than --until");
    if (query->range.to && query->range.from > query->range.to)
        argp_error(state, "--from names a later snapshot than --to");
}

void parse_query(struct query *query, unsigned parts, const struct syntax *syntax, int argc,
                 char **argv)
{
    struct option_rule taken[COUNT_OF(all_rules) + 1] = {0};
    struct zone *zone = &query->zone;

    for (size_t i = 0, count = 0; i < COUNT_OF(all_rules); i++)
        if (parts & all_rules[i].part)
            taken[count++] = all_rules[i].rule;
    *query = (struct query){.input = default_profile(),
                            .selection = empty_selection(zone),
                            .stacks = {LIST(zone, const char *), LIST(zone, const char *), false},
                            .modules = LIST(zone, const char *)};
    parse_command(&(struct syntax){taken, .finish = check_query, .child = syntax}, query, argc,
                  argv);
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
