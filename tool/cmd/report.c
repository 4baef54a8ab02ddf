#include "tool/view/report.h"
#include "commands.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/export/filter_writer.h"
#include "tool/symbols/patterns.h"
#include "tool/util/compare.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/util/word_list.h"

#include <stdlib.h>
#include <string.h>

typedef void report_writer(const struct destination *, const struct report *);

struct options {
    struct query query;
    report_writer *write;
    enum figure sort;
    enum grouping grouping;
    struct filter_options filter;
    size_t limit;
    struct table functions; /* const char *: patterns, of which one must match */
    bool has_sort, lists_uncalled, shows_waits, shows_slow_calls, shows_heap;
};

static void set_format(const struct setting *setting)
{
    static report_writer *const writers[] = {write_report_table, write_report_json,
                                             write_report_csv};
    report_writer **chosen = setting->member;
    size_t format =
        parse_choice(setting->state, "--format", setting->value, WORDS("text", "json", "csv"));

    if (*chosen && *chosen != writers[format])
        argp_error(setting->state, "choose one of --json and --csv, or one --format");
    *chosen = writers[format];
}

static void finish_options(void *data, const struct argp_state *state)
{
    struct options *options = data;
    const struct query *query = &options->query;

    options->write = options->write ? options->write : write_report_table;
    if (options->filter.path && !options->filter.path[0])
        argp_error(state, "--write-filter needs a file");
    if (!options->filter.path && (options->filter.has_min_calls || options->filter.has_max_bytes))
        argp_error(state, "--min-calls and --max-bytes go with --write-filter");
    if (query->has_metric && options->has_sort)
        argp_error(state, "--metric and --sort both choose the order; give one");
    if (query->has_metric)
        options->sort = figure_for_tables(query->metric);
    else if (options->shows_waits && !options->has_sort)
        options->sort = TOTAL_WAIT;
    else if (options->shows_heap && !options->has_sort)
        options->sort = TOTAL_ALLOCATED;
    if (options->shows_heap && (options->shows_waits || options->shows_slow_calls ||
                                options->lists_uncalled || options->filter.path))
        argp_error(state, "--heap can't go with --wall, --slow, --uncalled or --write-filter");
    options->has_sort |= query->has_metric;
    if (options->shows_slow_calls &&
        (options->grouping != BY_FUNCTION || options->has_sort || options->lists_uncalled ||
         options->filter.path || options->write == write_report_csv ||
         filters_stacks(&query->stacks)))
        argp_error(state,
                   "--slow lists single calls as text or JSON, so it can't go with --by, --sort, "
                   "--metric, --uncalled, --csv, --focus, --ignore or --write-filter");
    if (options->lists_uncalled && (options->grouping != BY_FUNCTION || options->shows_waits ||
                                    filters_stacks(&query->stacks)))
        argp_error(state, "--uncalled lists functions that never ran, so it can't go with --by, "
                          "--wall, --focus or --ignore");
}

static const struct option_rule rules[] = {
    {"json", 0, NULL, "Write functions and arcs as JSON", SETS_BY(set_format, write),
     .implied = "json"},
    {"csv", 0, NULL, "Write the table as CSV", SETS_BY(set_format, write), .implied = "csv"},
    {"format", 0, "FORMAT", "text (default), json or csv", SETS_BY(set_format, write)},
    {"wall", 0, NULL, "Show what threads waited for, and who held it; needs 'record --wall'",
     SETS(shows_waits)},
    {"slow", 0, NULL, "List the single calls that took far longer than their function's usual ones",
     SETS(shows_slow_calls)},
    {"heap", 0, NULL, "Show which lines allocate, hold the peak and leak; needs 'record --heap'",
     SETS(shows_heap)},
    {"by", 'b', "KIND",
     "Add up by function (default), line, module, file, thread, cpu, process, snapshot, region or "
     "rank",
     SETS(grouping), .choices = grouping_names},
    {"sort", 's', "KEY",
     "Sort by self (default), total, wait, syscalls, calls, instructions, total-instructions, "
     "library, total-library, allocations, bytes, temporaries, peak, leaked or name",
     SETS_BY(set_sort_key, sort), MARKS(has_sort)},
    {"limit", 'n', "N", "Show only the first N rows", SETS(limit)},
    {"function", 'f', "PATTERN", "Only functions whose name matches", SETS(functions)},
    {"uncalled", 0, NULL, "List the instrumented functions that were never called",
     SETS(lists_uncalled)},
    {"write-filter", 0, "FILE",
     "Instead of the report, write a filter that excludes tiny hot functions", SETS(filter.path)},
    {"min-calls", 0, "N", "Hot is N calls or more (default: 0.5% of all calls, and at least 1000)",
     SETS(filter.min_calls), MARKS(filter.has_min_calls)},
    {"max-bytes", 0, "N", "Tiny is N bytes of code or fewer, with the hooks (default: 256)",
     SETS(filter.max_bytes), MARKS(filter.has_max_bytes)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .finish = finish_options,
    .doc = "Show calls and measured time for each function. Patterns are the shell's, and each "
           "filter may be repeated.\v"
           "Examples:\n"
           "  arctally report -n 20\n"
           "  arctally report --by line -n 20\n"
           "  arctally report --wall\n"
           "  arctally report --slow\n"
           "  arctally report --heap\n"
           "  arctally report --since 12.5 --until 13\n"
           "  arctally report --focus handle_request --ignore 'log_*'\n"
           "  arctally report --by thread --function 'parse_*'\n"
           "  arctally report --sort calls --csv -o calls.csv\n"
           "  arctally report -i server.log --from 10 --to 20 --by cpu\n"
           "  arctally report --json -i run1 | jq '.functions[0]'",
};

static int compare_by(const struct figures *a, const struct figures *b, enum figure key)
{
    return key == BY_NAME ? 0 : compare_figures(a, b, key);
}

static int compare_rows(const void *left, const void *right, void *sort)
{
    const struct function *a = *(const struct function *const *)left;
    const struct function *b = *(const struct function *const *)right;

    return FIRST_ORDER(compare_by(&a->figures, &b->figures, *(enum figure *)sort),
                       strcmp(a->name, b->name), strcmp(a->module, b->module), (a > b) - (a < b));
}

static int compare_groups(const void *left, const void *right, void *sort)
{
    const struct group *a = left;
    const struct group *b = right;

    return FIRST_ORDER(compare_by(&a->figures, &b->figures, *(enum figure *)sort),
                       strverscmp(a->name, b->name), memcmp(a->key, b->key, sizeof a->key));
}

static bool is_named(const struct table *patterns, const struct function *function)
{
    EACH (const char *const, pattern, patterns)
        if (name_matches(function->name, *pattern) || name_matches(function->source_name, *pattern))
            return true;
    return patterns->count == 0;
}

static const bool *select_functions(const struct model *model, const struct options *options)
{
    bool *is_selected = allocate(model->function_count, sizeof *is_selected);
    bool is_any_selected = false;

    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        is_selected[i] = is_chosen_module(&options->query, function->module) &&
                         is_named(&options->functions, function);
        is_any_selected |= is_selected[i];
    }
    if (!is_any_selected)
        profile_warn(model->profile, "no function matches the filters");
    return is_selected;
}

static bool is_listed(const struct function *function, const struct options *options)
{
    bool is_expected =
        function->is_instrumented && !function->is_folded && place_address(function->place);

    if (options->lists_uncalled)
        return is_expected && !was_seen(&function->figures);
    if (filters_stacks(&options->query.stacks))
        return has_reach(&function->figures, ON_STACK);
    return has_run(function) || (is_expected && !options->query.selection.threads.count);
}

static void add_rows(struct report *report, const bool *is_selected, struct options *options)
{
    const struct model *model = report->model;
    size_t limit =
        options->grouping == BY_FUNCTION && !options->shows_slow_calls ? options->limit : SIZE_MAX;

    report->rows = allocate(model->function_count, sizeof(void *));
    for (size_t i = OUTSIDE + 1; i < model->function_count; i++)
        if (is_selected[i] && is_listed(&model->functions[i], options))
            report->rows[report->row_count++] = &model->functions[i];
    qsort_r(report->rows, report->row_count, sizeof(void *), compare_rows, &options->sort);
    report->rows_left_out = excess_over(report->row_count, limit);
    report->row_count -= report->rows_left_out;
    if (options->write == write_report_json && report->row_count < limit && is_selected[OUTSIDE] &&
        !options->lists_uncalled)
        report->rows[report->row_count++] = &model->functions[OUTSIDE];
}

static void add_groups(struct report *report, const bool *is_selected, struct options *options)
{
    struct table groups = make_groups(report->model, options->grouping, is_selected);

    if (options->has_sort || options->grouping != BY_SNAPSHOT)
        sort_records_with(&groups, compare_groups, &options->sort);
    report->groups = groups.records;
    report->group_count = min_of(groups.count, options->limit);
    report->groups_left_out = groups.count - report->group_count;
}

static struct report make_report(struct profile *profile, struct options *options)
{
    bool shows_inlined = options->write == write_report_table || options->grouping == BY_LINE;
    struct model_scope scope =
        scope_of(&options->query,
                 (struct model_scope){.inlining = shows_inlined ? INLINED_BUT_STD : INLINED_NONE,
                                      .has_lines = options->grouping == BY_LINE ||
                                                   options->shows_waits || options->shows_heap,
                                      .omits_arcs = options->write != write_report_json});

    /* Filters and the list of what was not called are about real calls. */
    if (options->lists_uncalled || options->filter.path) {
        scope.inlining = INLINED_NONE;
        call_graph_add_uncalled(&profile->graph);
    }
    struct report report = {.model = build_with_progress(profile, scope),
                            .grouping = options->grouping,
                            .lists_uncalled = options->lists_uncalled,
                            .chooses_threads = options->query.selection.threads.count > 0,
                            .is_by_syscalls = options->sort == TOTAL_SYSCALLS,
                            .is_by_self_time = options->sort == SELF_TIME &&
                                               !options->functions.count &&
                                               !options->query.modules.count,
                            .limit = options->limit};
    if (options->sort != BY_NAME)
        require_figure(report.model, options->sort);
    const bool *is_selected = select_functions(report.model, options);
    if (options->shows_waits) {
        require_figure(report.model, TOTAL_WAIT);
        report.waits = find_waits(report.model, is_selected, true);
        report.whole_waits = options->write == write_report_json
                                 ? find_waits(report.model, is_selected, false)
                                 : NULL;
    }
    if (options->shows_slow_calls) {
        struct table calls = find_single_calls(report.model);
        report.slow = (struct slow_report){
            report.model, calls, leading_calls(report.model, &calls, is_selected), options->limit};
    }
    if (options->shows_heap) {
        require_figure(report.model, TOTAL_ALLOCATED);
        enum figure order = options->has_sort && options->sort != BY_NAME
                                ? figure_kinds[options->sort].own
                            : shows_heap_growth(report.model) ? SELF_LEAKED
                                                              : SELF_PEAK;
        report.heap = (struct heap_report){
            report.model, allocating_lines(report.model, is_selected, order), options->limit};
    }
    report.syscalls = find_syscalls(report.model, is_selected);
    add_rows(&report, is_selected, options);
    if (options->grouping != BY_FUNCTION)
        add_groups(&report, is_selected, options);
    return report;
}

/* Returns what there is to say of it. */
static const char *save_filter(const struct report *report, const struct filter_options *options)
{
    struct destination filter = destination_open(options->path);
    const char *summary = write_filter(filter.stream, report, options);

    destination_close(&filter);
    note_input(options->path);
    return summary;
}

static int run(int argc, char **argv)
{
    struct zone zone = {0};
    struct options options = {
        .sort = SELF_TIME, .limit = SIZE_MAX, .functions = LIST(&zone, const char *)};
    parse_query(&options.query, TAKES_VIEW | TAKES_MODULES | TAKES_METRIC, &syntax, argc, argv);

    struct profile_request request = {
        .labels = options.shows_waits || options.shows_slow_calls ? LABEL_THREAD : 0,
        .needs = options.filter.path        ? NEEDS_STACKS
                 : options.shows_slow_calls ? NEEDS_TIMES
                                            : 0};
    request_grouping(&request, options.grouping);
    struct profile *profile = open_or_die(options.query.input, &options.query, request);
    struct report report = make_report(profile, &options);
    const char *summary = options.filter.path ? save_filter(&report, &options.filter) : NULL;

    struct destination destination = destination_open_paged(
        options.query.output, !summary && options.write == write_report_table);
    if (summary)
        fputs(summary, destination.stream);
    else
        options.write(&destination, &report);
    destination_close(&destination);
    if (summary || options.write != write_report_json)
        print_warnings(profile);
    return 0;
}

const struct command report_command = {"report", "Show calls and time for each function", run};
