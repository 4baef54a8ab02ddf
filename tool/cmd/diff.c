#include "commands.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/compare/explanation.h"
#include "tool/compare/idle_waits.h"
#include "tool/compare/lost_work.h"
#include "tool/export/export.h"
#include "tool/input/scaling.h"
#include "tool/input/warnings.h"
#include "tool/page/html.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/words.h"
#include "tool/view/diff_views.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum format { AS_TEXT, AS_JSON, AS_MARKDOWN, AS_HTML };

struct options {
    struct query query;
    const char *paths[SIDES];
    enum figure sort;
    size_t limit;
    struct verdict verdict;
    enum format format;
    bool shows_all, has_sort, allows_incomplete;
};

static const char *const formats[] = {"text", "json", "markdown", "html", NULL};

static void set_path(const struct setting *setting)
{
    ((const char **)setting->member)[setting->state->arg_num] = setting->value;
}

static void finish_options(void *data, const struct argp_state *state)
{
    struct options *options = data;
    struct query *query = &options->query;

    options->verdict.metric = query->has_metric ? query->metric : CALL_COUNT;
    if (options->paths[BEFORE] && query->has_input)
        argp_error(state, "name two profiles, or one with -i, but not both");
    if ((query->omits_source || query->source_directory) && options->format != AS_HTML)
        argp_error(state, "--no-source and --source-dir are for html");
    if (options->allows_incomplete && !options->verdict.has_limit)
        argp_error(state, "--allow-incomplete goes with --fail-over");
    if (query->modules.count && (options->verdict.has_limit || options->format >= AS_MARKDOWN))
        argp_error(
            state,
            "--module chooses rows of text or JSON; a verdict and a page take in every module");
    query->stacks.is_for_comparison = true;
    if (filters_stacks(&query->stacks) && options->verdict.has_limit &&
        !is_sampled(options->verdict.metric))
        argp_error(
            state,
            "counts have no stacks, so --focus and --ignore need --metric time, wait or syscalls");
    if (options->verdict.least && !options->verdict.has_limit)
        argp_error(state, "--min-calls goes with --fail-over");
    if (options->verdict.least && options->verdict.metric != CALL_COUNT)
        argp_error(state, "--min-calls is for --metric calls");
    if (options->paths[BEFORE] && !options->paths[AFTER])
        argp_error(state, "name two profiles, or none for the last two runs");
    query->has_metric |= options->verdict.least > 0;
    query->metric = options->verdict.metric;
}

static const struct option_rule rules[] = {
    {"json", 0, NULL, "Write every function's change as JSON", SETS(format), .choices = formats,
     .implied = "json"},
    {"format", 'f', "FORMAT", "text (default), json, markdown for a pull request, or html",
     SETS(format), .choices = formats},
    {"all", 'a', NULL, "Show functions that did not change too", SETS(shows_all)},
    {"sort", 's', "KEY",
     "Sort by the change in self, total, wait, syscalls, calls or instructions, or by name",
     SETS_BY(set_sort_key, sort), MARKS(has_sort)},
    {"limit", 'n', "N", "Show only the first N rows", SETS(limit)},
    {"fail-over", 0, "PERCENT",
     "Exit with 1 if the total or a region (for calls, a function) grew by more than this, "
     "and with 3 if the runs can't be compared",
     SETS(verdict.percent), MARKS(verdict.has_limit),
     .range = {0, 1e15, "%", "a percentage, such as 2.5"}},
    {"min-calls", 0, "N", "With --fail-over, let a growth of fewer than N calls pass",
     SETS(verdict.least)},
    {"allow-incomplete", 0, NULL,
     "With --fail-over, also judge a run that was cut short, or has lost counts or benchmarks",
     SETS(allows_incomplete)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS_BY(set_path, paths)},
    .most_operands = SIDES,
    .finish = finish_options,
    .usage = "[BEFORE AFTER]",
    .doc = "Show how calls, instructions and time changed between two profiles, which may be of "
           "different builds. With no arguments, compare PROFILE.old with PROFILE: the last two "
           "runs. The metric is instructions where both have them, and otherwise calls.\v"
           "Examples:\n"
           "  ./app; make; ./app; arctally diff\n"
           "  arctally diff --sort calls --json main.data branch.data\n"
           "  arctally diff --fail-over 2 --format markdown main.data branch.data",
};

static int compare_changes(const void *left, const void *right, void *sort)
{
    const struct change *a = left;
    const struct change *b = right;
    struct figures sizes[] = {size_of_change(a), size_of_change(b)};
    enum figure key = *(enum figure *)sort;

    return FIRST_ORDER(key == BY_NAME ? 0 : compare_figures(&sizes[0], &sizes[1], key),
                       strcmp(a->name, b->name), strcmp(a->module, b->module),
                       strcmp(a->file, b->file));
}

static void select_changes(struct diff *diff, struct options *options)
{
    size_t kept = 0;

    for (size_t i = 0; i < diff->count; i++)
        if ((options->shows_all || options->format == AS_JSON || is_changed(&diff->changes[i])) &&
            is_chosen_module(&options->query, diff->changes[i].module))
            diff->changes[kept++] = diff->changes[i];
    qsort_r(diff->changes, kept, sizeof *diff->changes, compare_changes, &options->sort);
    diff->count = min_of(kept, options->limit);
    diff->left_out = kept - diff->count;
}

static const char *previous_run(const struct profile *after)
{
    const char *old = format_string("%s" OLD_SUFFIX, without_trailing_slashes(after->path));

    if (has_snapshots(after))
        refuse("%s: a snapshot log has no earlier run to compare with; name two logs or profiles",
               after->path);
    if (access(old, F_OK) != 0)
        refuse("%s: no earlier run to compare with; run the program again, or name two profiles",
               old);
    return old;
}

static void refuse_if_unfit(const struct profile *profile, const struct options *options)
{
    const struct selection *selection = profile->request.selection;
    const char *reason = options->allows_incomplete
                             ? NULL
                             : why_incomplete(profile, options->verdict.metric == SELF_SYSCALLS);
    const char *pattern = selection ? unmatched_region(selection, &profile->tally) : NULL;

    if (reason)
        refuse("%s: --fail-over can't judge an incomplete run without --allow-incomplete: %s",
               profile->path, reason);
    if (pattern)
        refuse("%s: no region matches '%s'; 'arctally report --by region' lists them",
               profile->path, pattern);
}

static void refuse_lost_benchmarks(const struct profile *before, const struct profile *after)
{
    const char *name = failed_benchmark(after);

    if (name)
        refuse("%s: the benchmark %s ended in an error; --allow-incomplete judges the others",
               after->path, name);
    if ((name = vanished_benchmark(before, after)))
        refuse("%s: it has not measured %s, as %s has; --allow-incomplete judges the others",
               after->path, name, before->path);
}

static struct diff diff_in_scope(struct profile *before, struct profile *after,
                                 struct model_scope scope)
{
    return diff_models(build_with_progress(before, scope), build_with_progress(after, scope));
}

static bool has_own_lines(const struct model *model)
{
    for (size_t i = 0; i < model->function_count; i++)
        if (model->functions[i].is_instrumented && model->functions[i].last_line)
            return true;
    return false;
}

/* With debug data on one side alone, every inlined function would seem new or gone. */
static struct diff diff_profiles(struct profile *before, struct profile *after,
                                 const struct query *query, struct model_scope scope)
{
    scope = scope_of(query, scope);
    struct diff diff = diff_in_scope(before, after, scope);

    if (query->has_inlining ||
        has_own_lines(diff.models[BEFORE]) == has_own_lines(diff.models[AFTER]))
        return diff;
    scope.inlining = INLINED_NONE;
    return diff_in_scope(before, after, scope);
}

/* It judges real functions, whatever is shown. */
static void reach_verdict(struct verdict *verdict, const struct query *query,
                          struct profile *before, struct profile *after)
{
    struct diff diff = diff_in_scope(
        before, after, (struct model_scope){.omits_arcs = !judges_functions(verdict)});
    struct failure failure;

    if (!judge(verdict, &diff, &failure))
        die_of(&failure);
    if (verdict->is_passed || judges_functions(verdict))
        return;
    diff = diff_profiles(
        narrowed_to_failure(verdict, before), narrowed_to_failure(verdict, after), query,
        (struct model_scope){.inlining = INLINED_BUT_STD, .has_lines = true, .omits_arcs = true});
    explain(verdict, &diff);
    copy_warnings(before, diff.models[BEFORE]->profile);
    copy_warnings(after, diff.models[AFTER]->profile);
}

static void choose_metric(struct options *options, const struct diff *diff)
{
    if (!options->query.has_metric && is_measured(&diff->measured, INSTRUCTIONS))
        options->verdict.metric = INSTRUCTIONS;
    if (!options->has_sort &&
        (figure_kinds[options->verdict.metric].is_optional || options->format == AS_MARKDOWN))
        options->sort = figure_for_tables(options->verdict.metric);
    for (enum side side = BEFORE; side < SIDES; side++) {
        require_figure(diff->models[side], options->verdict.metric);
        if (options->sort != BY_NAME)
            require_figure(diff->models[side], options->sort);
    }
}

static void write_diff(const struct diff *diff, const struct options *options)
{
    struct destination destination =
        destination_open_paged(options->query.output, options->format == AS_TEXT);

    if (options->format == AS_JSON)
        write_diff_json(destination.stream, diff,
                        options->verdict.has_limit ? &options->verdict : NULL);
    else if (options->format == AS_MARKDOWN)
        write_diff_markdown(destination.stream, diff, &options->verdict);
    else if (options->format == AS_HTML)
        export_html(destination.stream,
                    &(struct export_request){.model = diff->models[AFTER],
                                             .title = title_of(diff->models[AFTER]->profile),
                                             .diff = diff,
                                             .source_directory = options->query.source_directory,
                                             .omits_source = options->query.omits_source});
    else
        write_diff_table(&destination, diff);
    destination_close(&destination);
    for (enum side side = BEFORE; options->format != AS_JSON && side < SIDES; side++)
        print_named_warnings(diff->models[side]->profile);
}

/* Only a thread's own figures tell whether it is idle. */
static struct profile *open_side(const char *path, struct query *query)
{
    struct profile *profile =
        open_or_die(path, query, (struct profile_request){.labels = LABEL_REGION});

    if (!tally_has_causes(&profile->tally, FRAME_OF_WAIT))
        return profile;
    profile_close(profile);
    return open_or_die(path, query,
                       (struct profile_request){.labels = LABEL_REGION | LABEL_THREAD});
}

static int run(int argc, char **argv)
{
    struct options options = {.sort = SELF_TIME, .limit = SIZE_MAX};
    struct verdict *verdict = &options.verdict;
    parse_query(&options.query, TAKES_VIEW | TAKES_MODULES | TAKES_METRIC | TAKES_PAGE_SOURCE,
                &syntax, argc, argv);

    if (verdict->has_limit)
        keep_failure_for_verdict();
    struct profile *after = open_side(
        options.paths[AFTER] ? options.paths[AFTER] : options.query.input, &options.query);
    struct profile *before = open_side(
        options.paths[BEFORE] ? options.paths[BEFORE] : previous_run(after), &options.query);
    if (verdict->has_limit) {
        refuse_if_unfit(after, &options);
        refuse_if_unfit(before, &options);
    }
    bool wants_all = verdict->has_limit && !options.allows_incomplete;
    if (wants_all)
        refuse_lost_benchmarks(before, after);
    verdict->omits_idle = drop_idle_waits(&before, &after);
    if (verdict->omits_idle)
        profile_warn(
            after,
            "other waits hold work up, so those of threads that seem idle are left out of both");
    verdict->is_per_iteration = match_iterations(&before, &after);
    if (verdict->is_per_iteration)
        profile_warn(after,
                     "its regions are scaled to the iterations of %s; what ran around them is left "
                     "out of both",
                     before->path);

    struct diff diff = diff_profiles(
        before, after, &options.query,
        (struct model_scope){.inlining = options.format == AS_JSON ? INLINED_NONE : INLINED_BUT_STD,
                             .has_lines = options.format == AS_HTML,
                             .omits_arcs = options.format != AS_HTML});
    if (wants_all)
        require_same_blocks(diff.models, &options.query,
                            "instructions can't be compared; build both alike");
    choose_metric(&options, &diff);
    if (verdict->has_limit || options.format == AS_MARKDOWN)
        reach_verdict(verdict, &options.query, before, after);
    if (options.format != AS_HTML)
        select_changes(&diff, &options);
    write_diff(&diff, &options);
    if (!verdict->has_limit)
        return 0;
    print_verdict(verdict);
    return verdict->is_passed ? 0 : STATUS_FAILURE;
}

const struct command diff_command = {"diff", "Show what changed between two profiles", run};
