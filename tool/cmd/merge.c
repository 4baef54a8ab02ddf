#include "tool/input/merge.h"
#include "commands.h"
#include "lib/store/directory.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "tool/input/new_profile.h"
#include "tool/input/source_lines.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"

#include <stdlib.h>

struct options {
    struct query query;
    const char *output;
    struct table inputs; /* const char * */
};

static void check_options(void *data, const struct argp_state *state)
{
    const struct options *options = data;

    if (!options->output || !options->output[0])
        argp_error(state, "name the new profile with -o");
    if (!options->inputs.count)
        argp_error(state, "name the profiles to merge");
}

static const struct option_rule rules[] = {
    {"output", 'o', "DIR", "Write the sum to DIR, which may be a profile already", SETS(output)},
    {"input", 'i', "PROFILE", "The same as naming PROFILE as an argument", SETS(inputs)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(inputs)},
    .finish = check_options,
    .usage = "-o DIR PROFILE...",
    .doc = "Add up profiles from any runs and hosts. The sum is the same in any order and "
           "grouping, and carries the names of plain libraries' functions.\v"
           "Examples:\n"
           "  arctally merge -o all.data host1.data host2.data\n"
           "  arctally merge -o all.data all.data arctally.data",
};

static void add_loss_marks(struct table *marks, const struct profile *profile)
{
    struct table names = LIST(marks->zone, const char *);

    int error = has_snapshots(profile) ? 0 : list_directory(profile->tally.directory, &names);
    if (error)
        die("%s: cannot list: %s", profile->path, error_text(error));
    EACH (const char *const, name, &names)
        if (has_prefix(*name, LOSS_FILE_PREFIX))
            add_record(marks, name);
}

static int run(int argc, char **argv)
{
    struct zone zone = {0};
    struct options options = {.inputs = LIST(&zone, const char *)};
    struct table marks = LIST(&zone, const char *);
    struct source_cache *sources = source_cache_new();
    struct failure failure;
    parse_query(&options.query, TAKES_RANGE, &syntax, argc, argv);

    struct new_profile target;
    if (!new_profile_claim(&target, options.output, &failure))
        die_of(&failure);
    size_t count = options.inputs.count;
    struct profile **inputs = allocate(count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        struct profile *input =
            open_or_die(*(const char **)table_at(&options.inputs, i), &options.query,
                        (struct profile_request){.labels = LABEL_THREAD,
                                                 .needs = NEEDS_STACKS,
                                                 .keeps_times = true,
                                                 .sources = sources});
        add_loss_marks(&marks, input);
        profile_find_all_sources(input);
        /* There can be more inputs than descriptors. */
        close_file(input->tally.directory);
        input->tally.directory = -1;
        if (input->tally.live_arenas)
            profile_warn(input, "it is still running; the sum has its counts so far");
        inputs[i] = input;
    }
    progress_step("merging");
    struct profile *sum = merge_profiles(inputs, count, &failure);
    if (!sum || !new_profile_write(&target, sum, &marks, &failure))
        die_of(&failure);
    for (size_t i = 0; i < count; i++)
        print_named_warnings(inputs[i]);
    free(inputs);
    return 0;
}

const struct command merge_command = {"merge", "Add up profiles from several runs or hosts", run};
