#include "commands.h"
#include "opening.h"
#include "tool/input/warnings.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/options.h"
#include "tool/util/words.h"
#include "tool/view/diff_views.h"
#include "tool/view/sort_key.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPTION_JSON = 256, OPTION_FAIL_OVER, OPTION_MIN_CALLS, OPTION_ALLOW_INCOMPLETE };

struct options {
    struct files files;
    const char *paths[SIDES];
    enum figure sort;
    size_t limit;
    struct gate gate;
    bool is_json, shows_all, has_gate, allows_incomplete;
};

static double parse_percent(const struct argp_state *state, const char *value)
{
    double percent = read_decimal(value, "%");

    if (!(percent >= 0 && percent <= 1e15))
        argp_error(state, "--fail-over takes a percentage, such as 2.5, not '%s'", value);
    return percent;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    options->has_gate |= key == OPTION_FAIL_OVER;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->files;
    else if (key == OPTION_JSON)
        options->is_json = true;
    else if (key == OPTION_FAIL_OVER)
        options->gate.percent = parse_percent(state, value);
    else if (key == OPTION_MIN_CALLS)
        options->gate.least_calls = parse_count(state, "--min-calls", value);
    else if (key == ARGP_KEY_END && options->gate.least_calls && !options->has_gate)
        argp_error(state, "--min-calls goes with --fail-over");
    else if (key == OPTION_ALLOW_INCOMPLETE)
        options->allows_incomplete = true;
    else if (key == 'a')
        options->shows_all = true;
    else if (key == 's')
        options->sort = parse_sort_key(state, value);
    else if (key == 'n')
        options->limit = parse_count(state, "--limit", value);
    else if (key == ARGP_KEY_ARG && state->arg_num < SIDES)
        options->paths[state->arg_num] = value;
    else if (key == ARGP_KEY_END && options->paths[BEFORE] && !options->paths[AFTER])
        argp_error(state, "name two profiles, or none for the last two runs");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"json", OPTION_JSON, NULL, 0, "Write every function's change as JSON", 0},
            {"all", 'a', NULL, 0, "Show functions that did not change too", 0},
            {"sort", 's', "KEY", 0,
             "Sort by the change in self (default), total or calls, or by name", 0},
            {"limit", 'n', "N", 0, "Show only the first N rows", 0},
            {"fail-over", OPTION_FAIL_OVER, "PERCENT", 0,
             "Fail if all calls together, or those to any one function, grew by more than this", 0},
            {"min-calls", OPTION_MIN_CALLS, "N", 0,
             "With --fail-over, let a growth of fewer than N calls pass", 0},
            {"allow-incomplete", OPTION_ALLOW_INCOMPLETE, NULL, 0,
             "With --fail-over, also judge a run that was cut short or has lost counts", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[BEFORE AFTER]",
    .doc = "Show how calls and time changed between two profiles, which may be of different "
           "builds. With no arguments, compare PROFILE.old with PROFILE: the last two runs.\v"
           "Examples:\n"
           "  ./app; make; ./app; arctally diff\n"
           "  arctally diff --sort calls --json main.data branch.data\n"
           "  arctally diff --fail-over 2 main.data branch.data",
    .children = (const struct argp_child[]){{.argp = &files_parser},
                                            {.argp = &inlining_parser},
                                            {.argp = &selection_parser},
                                            {.argp = &range_parser},
                                            {0}},
};

static int compare_changes(const void *left, const void *right, void *sort)
{
    const struct change *a = left;
    const struct change *b = right;
    struct figures sizes[] = {size_of_change(a), size_of_change(b)};
    enum figure key = *(enum figure *)sort;

    int order = key == BY_NAME ? 0 : compare_figures(&sizes[0], &sizes[1], key);
    if (!order)
        order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->module, b->module);
    return order ? order : strcmp(a->file, b->file);
}

static void select_changes(struct diff *diff, struct options *options)
{
    size_t kept = 0;

    for (size_t i = 0; i < diff->count; i++)
        if (options->shows_all || options->is_json || is_changed(&diff->changes[i]))
            diff->changes[kept++] = diff->changes[i];
    qsort_r(diff->changes, kept, sizeof *diff->changes, compare_changes, &options->sort);
    diff->count = min_of(kept, options->limit);
    diff->left_out = kept - diff->count;
}

static const char *previous_run(const char *path)
{
    const char *old = format_string("%s" OLD_SUFFIX, without_trailing_slashes(path));

    if (access(old, F_OK) != 0)
        die("%s: no earlier run to compare with; run the program again, or name two profiles", old);
    return old;
}

static void refuse_if_incomplete(const struct profile *profile)
{
    const char *reason = why_incomplete(profile);

    if (!reason)
        return;
    print_message("%s: --fail-over can't judge an incomplete run without --allow-incomplete: %s",
                  profile->path, reason);
    exit(STATUS_INCOMPARABLE);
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
                                 const struct options *options)
{
    struct model_scope scope = {
        .inlining = chosen_inlining(options->is_json ? INLINED_NONE : INLINED_BUT_STD),
        .omits_arcs = true};
    struct diff diff = diff_in_scope(before, after, scope);

    if (is_inlining_chosen() ||
        has_own_lines(diff.models[BEFORE]) == has_own_lines(diff.models[AFTER]))
        return diff;
    scope.inlining = INLINED_NONE;
    return diff_in_scope(before, after, scope);
}

/* It judges real calls, whatever is shown. */
static void judge(struct gate *gate, struct profile *before, struct profile *after)
{
    struct diff diff = diff_in_scope(before, after, (struct model_scope){0});
    struct error error;

    if (!gate_judge(gate, &diff, &error))
        die_of(&error);
}

static int run(int argc, char **argv)
{
    struct options options = {.sort = SELF_TIME, .limit = SIZE_MAX};
    parse_options(&parser, argc, argv, 0, &options);

    bool are_named = options.paths[AFTER] != NULL;
    struct profile *after = open_or_die(are_named ? options.paths[AFTER] : options.files.input,
                                        (struct profile_request){0});
    if (has_snapshots(after) && !are_named)
        die("%s: a snapshot log has no earlier run to compare with; name two logs or profiles",
            after->path);
    struct profile *before = open_or_die(
        are_named ? options.paths[BEFORE] : previous_run(after->path), (struct profile_request){0});
    struct diff diff = diff_profiles(before, after, &options);
    if (options.has_gate && !options.allows_incomplete) {
        refuse_if_incomplete(after);
        refuse_if_incomplete(before);
    }
    if (options.has_gate)
        judge(&options.gate, before, after);
    select_changes(&diff, &options);

    struct destination destination = options.is_json ? destination_open(options.files.output)
                                                     : destination_open_paged(options.files.output);
    if (options.is_json)
        write_diff_json(destination.stream, &diff, options.has_gate ? &options.gate : NULL);
    else
        write_diff_table(&destination, &diff);
    destination_close(&destination);
    if (!options.is_json) {
        print_named_warnings(before);
        print_named_warnings(after);
    }
    return options.has_gate && !gate_print_verdict(&options.gate) ? STATUS_FAILURE : 0;
}

const struct command diff_command = {"diff", "Show what changed between two profiles", run};
