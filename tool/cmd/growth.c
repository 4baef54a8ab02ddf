#include "commands.h"
#include "lib/base/hash.h"
#include "shared/opening.h"
#include "shared/output.h"
#include "tool/compare/lost_work.h"
#include "tool/compare/sizes.h"
#include "tool/input/flows.h"
#include "tool/input/scaling.h"
#include "tool/input/warnings.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/view/growth_views.h"

#include <string.h>

struct options {
    struct query query;
    struct table runs; /* struct sized_run */
    struct source_cache *sources;
    enum figure metric; /* FIGURES until it is chosen */
    double exponent;
    size_t limit;
    enum { AS_TEXT, AS_JSON } format;
    bool fails;
};

static void check_runs(void *data, const struct argp_state *state)
{
    struct options *options = data;
    const struct sized_run *runs = options->runs.records;

    options->metric = options->query.has_metric ? options->query.metric : FIGURES;
    if (options->query.has_metric && is_sampled(options->metric))
        argp_error(state, "--metric takes instructions or calls here; time is too noisy to fit");
    if (options->runs.count && options->query.has_input)
        argp_error(state, "name the profiles, or one with -i, but not both");
    if (options->runs.count == 1)
        options->query.input = runs[--options->runs.count].path;
    if (options->runs.count &&
        (options->runs.count < FEWEST_SIZES || options->runs.count > MOST_SIZES))
        argp_error(state, "name %d to %d profiles, or one that has regions", FEWEST_SIZES,
                   MOST_SIZES);
    sort_runs(&options->runs);
    for (size_t i = 0; i < options->runs.count; i++)
        if (runs[i].size <= 0)
            argp_error(state, "%s: give the size of its input, as in 1000=%s", runs[i].path,
                       runs[i].path);
        else if (i > 0 && runs[i].size == runs[i - 1].size)
            argp_error(state, "%s and %s have the same size", runs[i - 1].path, runs[i].path);
}

static void add_run(const struct setting *setting)
{
    struct sized_run run = run_named(setting->value);
    add_record(setting->member, &run);
}

static const char *const formats[] = {"text", "json", NULL};

static const struct option_rule rules[] = {
    {"json", 0, NULL, "Write JSON", SETS(format), .choices = formats, .implied = "json"},
    {"format", 'f', "FORMAT", "text (default) or json", SETS(format), .choices = formats},
    {"over", 0, "EXPONENT",
     "List what grows faster than this power of the size (default: a little above n log n)",
     SETS(exponent), .range = {1, 10, "", "an exponent from 1 to 10"}},
    {"fail", 0, NULL, "Exit with 1 if anything is listed, and with 3 if the runs can't be compared",
     SETS(fails)},
    {"limit", 'n', "N", "Show only the first N rows of each table (default 20)", SETS(limit)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS_BY(add_run, runs)},
    .finish = check_runs,
    .usage = "[SIZE=]PROFILE...",
    .doc = "List the functions and lines whose work grows faster than the input. It takes three or "
           "more profiles, each with its input's size in front or as the last number in its name; "
           "or one profile, whose regions have the sizes in their names. The metric is "
           "instructions where there are any, and otherwise calls.\v"
           "Examples:\n"
           "  arctally growth run-1000.data run-2000.data run-4000.data\n"
           "  arctally growth 100=small.data 300=medium.data 900=large.data\n"
           "  arctally growth --region 'BM_sort/*' bench.data",
};

static struct profile *open_run(const char *path, struct options *options)
{
    struct profile *profile = open_or_die(path, &options->query,
                                          (struct profile_request){.labels = LABEL_REGION,
                                                                   .needs = NEEDS_STACKS,
                                                                   .sources = options->sources});
    const char *reason = options->fails ? why_incomplete(profile, false) : NULL;

    if (reason)
        refuse("%s: --fail can't judge an incomplete run: %s", path, reason);
    const char *failed = options->fails ? failed_benchmark(profile) : NULL;
    if (failed)
        refuse("%s: the benchmark %s ended in an error, so --fail can't judge it", path, failed);
    return profile;
}

static const struct model *model_for(struct profile *profile, struct options *options)
{
    struct model_scope scope = {.inlining = options->metric == INSTRUCTIONS ? INLINED_BUT_STD
                                                                            : INLINED_NONE,
                                .has_lines = true,
                                .omits_arcs = true};

    return build_with_progress(profile, scope_of(&options->query, scope));
}

static void add_model(struct series *series, double size, const struct model *model,
                      uint64_t iterations, const struct query *query)
{
    bool *is_selected = allocate_in(model_zone(model), model->function_count, sizeof *is_selected);

    for (size_t i = 0; i < model->function_count; i++)
        is_selected[i] = is_chosen_module(query, model->functions[i].module);
    series_add(series, size, model, is_selected, iterations);
}

static void refuse_if_unlike(const struct model *smaller, const struct model *larger,
                             const struct query *query)
{
    if (require_same_blocks((const struct model *[]){smaller, larger}, query,
                            "--fail can't fit instructions; build all alike") &&
        is_measured(&smaller->whole, LIBRARY_WORK) != is_measured(&larger->whole, LIBRARY_WORK))
        refuse("only one of %s and %s has library work, so --fail can't fit instructions; record "
               "all alike",
               smaller->profile->path, larger->profile->path);
}

static void add_profiles(struct series *series, const struct sized_run *runs, size_t count,
                         struct options *options)
{
    const struct model *previous = NULL;

    for (const struct sized_run *run = runs; run < runs + count; run++) {
        struct profile *profile = open_run(run->path, options);
        const struct model *model = model_for(profile, options);
        if (previous && options->fails)
            refuse_if_unlike(previous, model, &options->query);
        previous = model;
        require_figure(model, series->metric);
        add_model(series, run->size, model, 1, &options->query);
        print_named_warnings(profile);
    }
}

static void add_regions(struct series *series, const struct sized_run *runs, size_t count,
                        struct profile *whole, const struct table *regions,
                        const struct table *blocks, struct options *options)
{
    for (const struct sized_run *run = runs; run < runs + count; run++) {
        const struct region_entry *own = table_find(regions, &(uint64_t){hash_string(run->region)});
        const struct region_entry *around = iterations_around(regions, run->region);
        struct profile *part = profile_of_shares(whole, &own->counts);
        part->block_index = blocks;
        add_model(series, run->size, model_for(part, options), around ? around->iterations : 1,
                  &options->query);
        close_derived(part);
    }
}

/* Of a series that has too many sizes, the largest are kept. The runs are the regions of `whole`,
 * unless that is NULL. */
static struct table judge_all(struct options *options, struct profile *whole)
{
    const struct sized_run *runs = options->runs.records;
    struct table all = LIST(options->runs.zone, struct series);
    struct table regions = whole ? list_region_counts(whole, all.zone) : (struct table){0};
    struct table blocks = whole ? index_blocks(&whole->tally, all.zone) : (struct table){0};

    for (size_t first = 0, end = 0; first < options->runs.count; first = end) {
        while (end < options->runs.count && strcmp(runs[end].series, runs[first].series) == 0)
            end++;
        if (end - first < FEWEST_SIZES)
            continue;
        struct zone scratch = {0};
        struct series series = series_in(&scratch, runs[first].series, options->metric);
        size_t count = min_of(end - first, MOST_SIZES);
        if (whole)
            add_regions(&series, &runs[end - count], count, whole, &regions, &blocks, options);
        else
            add_profiles(&series, &runs[end - count], count, options);
        series_judge(&series, options->exponent, all.zone);
        zone_release(&scratch);
        add_record(&all, &series);
    }
    return all;
}

static int run(int argc, char **argv)
{
    struct zone zone = {0};
    struct options options = {
        .runs = LIST(&zone, struct sized_run), .sources = source_cache_new(), .limit = 20};
    parse_query(&options.query,
                TAKES_FILES | TAKES_ORIGINS | TAKES_INLINING | TAKES_MODULES | TAKES_METRIC,
                &syntax, argc, argv);

    if (options.fails)
        keep_failure_for_verdict();
    const struct sized_run *named = options.runs.count ? options.runs.records : NULL;
    struct profile *first = open_run(named ? named->path : options.query.input, &options);
    if (options.metric == FIGURES)
        options.metric = has_blocks(&first->tally) ? INSTRUCTIONS : CALL_COUNT;
    if (!named) {
        add_sized_regions(&options.runs, &first->tally, first->path);
        sort_runs(&options.runs);
        /* This model also reads the debug data, once for all the regions. */
        require_figure(model_for(first, &options), options.metric);
        print_warnings(first);
        struct table unfitted = unfitted_families(&options.runs, FEWEST_SIZES);
        EACH (const char *const, family, &unfitted)
            print_message("warning: %s is not judged, since no %d of its regions differ in just "
                          "one number",
                          *family, FEWEST_SIZES);
    }

    struct table all = judge_all(&options, named ? NULL : first);
    if (!all.count)
        refuse("%s: no %d regions differ only in a number, as sort/100 and sort/200 do; name a "
               "profile for each size",
               first->path, FEWEST_SIZES);
    struct destination destination =
        destination_open_paged(options.query.output, options.format != AS_JSON);
    if (options.format == AS_JSON)
        write_growth_json(destination.stream, &all);
    else
        write_growth_tables(&destination, &all, options.limit);
    destination_close(&destination);

    EACH (const struct series, series, &all)
        if (options.fails && (series->functions.count || series->lines.count))
            return STATUS_FAILURE;
    return 0;
}

const struct command growth_command = {"growth", "Find work that grows faster than the input", run};
