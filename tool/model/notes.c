#include "notes.h"

#include "code.h"
#include "lib/base/system.h"
#include "tool/distro/debian_packages.h"
#include "tool/input/source_lines.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

#include <inttypes.h>
#include <stdlib.h>

/* A smaller share of the time is within the noise of sampling. */
enum { LEAST_PERCENT = 2, LEAST_SAMPLES = 3 };
/* From this share on, a package is worth rebuilding. */
enum { MUCH_PERCENT = 10 };

struct sampled_step {
    uint32_t caller, callee;
    uint64_t nanoseconds;
};

static void note_share(struct table *notes, const struct model *model, uint64_t nanoseconds,
                       const char *what)
{
    double percent = percent_of(min_of(nanoseconds, model->whole.of[SELF_TIME].value),
                                model->whole.of[SELF_TIME].value);

    if (percent >= LEAST_PERCENT &&
        nanoseconds >= LEAST_SAMPLES * model->profile->tally.summary.sample_period_ns)
        add_formatted(notes, "%.0f%% of the time %s", percent, what);
}

static uint64_t time_under(const struct model *model, enum function_kind kind)
{
    uint64_t nanoseconds = 0;

    for (size_t i = 0; i < model->function_count; i++)
        if (model->functions[i].kind == kind)
            nanoseconds += model->functions[i].figures.of[TOTAL_TIME].value;
    return nanoseconds;
}

/* The most that lies under one step of a stack which no counted call explains. */
static uint64_t time_past_tail_calls(const struct model *model)
{
    struct zone zone = {0};
    struct table steps = KEYED_TABLE(&zone, struct sampled_step, nanoseconds);
    uint64_t most = 0;

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        if (node->parent == NO_INDEX || node->is_folded || node->is_inlined)
            continue;
        const struct stack_node *parent = &model->nodes[node->parent];
        while (parent->is_inlined)
            parent = &model->nodes[parent->parent];
        if (parent->is_folded)
            continue;
        uint32_t key[] = {parent->function, node->function};
        if (key[0] != key[1] && model->functions[key[0]].is_instrumented &&
            model->functions[key[1]].is_instrumented)
            ((struct sampled_step *)record_for(&steps, key))->nanoseconds +=
                node->figures.of[TOTAL_TIME].value;
    }
    EACH (const struct call, call, &model->profile->graph.calls) {
        struct sampled_step *step = table_find(&steps, (uint32_t[]){call->caller, call->callee});
        if (step)
            step->nanoseconds = 0;
    }
    EACH (const struct sampled_step, step, &steps)
        most = max_of(most, step->nanoseconds);
    zone_release(&zone);
    return most;
}

/* One note for all the instrumented modules that ran and have no lines at all, or else for the
   units that have none. */
static void note_missing_debug_data(struct table *notes, const struct model *model)
{
    static const char remedy[] = "-g or -g1 would add inlined functions and lines";
    const struct tally *tally = &model->profile->tally;
    bool *is_named = allocate(tally->modules.count + 1, sizeof *is_named);
    const char *first = NULL;
    size_t count = 0;
    uint64_t nanoseconds = 0;

    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        uint32_t number = place_module(function->place);
        const struct module_source *source = profile_module_source(model->profile, number);
        if (!function->is_instrumented || !was_seen(&function->figures) || !source ||
            source->fault || function->last_line || is_named[number])
            continue;
        nanoseconds += function->figures.of[SELF_TIME].value;
        is_named[number] = !source_map_has_lines(source->map);
        count += is_named[number];
        first = !first && is_named[number] ? function->module : first;
    }
    if (count)
        add_formatted(notes, "no debug data for %s%s: %s", first,
                      count > 1 ? format_string(" and %zu more", count - 1) : "", remedy);
    else
        note_share(notes, model, nanoseconds,
                   format_string("is in code without debug data: %s", remedy));
    free(is_named);
}

/* Debian's packages put their code only under these folders. */
static bool may_be_rebuilt(const struct tally_module *module)
{
    const char *path = module->path;

    return !(module->flags & (MODULE_INSTRUMENTED | MODULE_UNWOKEN | MODULE_RUNTIME)) &&
           (has_prefix(path, "/usr/") || has_prefix(path, "/lib") || has_prefix(path, "/bin/") ||
            has_prefix(path, "/sbin/")) &&
           !is_toolchain_library(path);
}

const char *rebuilding_advice(const struct tally_module *module)
{
    const char *source = may_be_rebuilt(module) ? source_package_of(module->path) : NULL;
    return source && !must_stay_plain(source)
               ? format_string("arctally rebuild %s", quoted_for_shell(source))
               : NULL;
}

static void note_plain_packages(struct table *notes, const struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    uint64_t *nanoseconds = allocate(tally->modules.count + 1, sizeof *nanoseconds);

    for (size_t i = 0; i < model->function_count; i++) {
        uint32_t number = place_module(model->functions[i].place);
        if (number <= tally->modules.count)
            nanoseconds[number] += model->functions[i].figures.of[SELF_TIME].value;
    }
    for (uint32_t number = 1; number <= tally->modules.count; number++) {
        const struct tally_module *module = tally_module(tally, number);
        const char *command =
            percent_of(nanoseconds[number], model->whole.of[SELF_TIME].value) < MUCH_PERCENT
                ? NULL
                : rebuilding_advice(module);
        if (command)
            note_share(notes, model, nanoseconds[number],
                       format_string("is in %s, which is plain; for its calls, run: %s",
                                     base_name(module->path), command));
    }
    free(nanoseconds);
}

static void note_unseen_instructions(struct table *notes, const struct model *model)
{
    const struct total_summary *summary = &model->profile->tally.summary;
    uint64_t plain = calls_without_instructions(model, false);
    uint64_t blockless = calls_without_instructions(model, true);

    if (summary->processes > summary->exited_processes + summary->losses[LOSS_LEFT] ||
        model->profile->tally.live_arenas)
        add_formatted(notes,
                      "instructions and line counts were read while code ran, and may be off by "
                      "the pass that each thread had under way; calls are exact");
    else if (summary->losses[LOSS_SWITCHES])
        add_formatted(notes, "where a region, a switch or a snapshot cuts the run, instructions "
                             "and line counts may be off by the pass that each thread had under "
                             "way; calls are exact");
    if (summary->losses[LOSS_ABANDONED])
        add_formatted(notes, "the program jumped out of a signal handler; instructions "
                             "and line counts may be off by each pass that was cut short");
    if (plain)
        add_formatted(notes,
                      "instructions leave out plain code, such as the C library, "
                      "which got %" PRIu64 " of the calls%s",
                      plain,
                      model->whole.is_counted[LIBRARY_WORK]
                          ? "; 'library' stands for its string, memory and allocation functions"
                          : "");
    if (blockless)
        add_formatted(notes,
                      "instructions leave out code that was not built with "
                      "mode=blocks, which got %" PRIu64 " of the calls",
                      blockless);
    if (model->opaque_runs)
        add_formatted(notes,
                      "asm statements and rep instructions count as one each; they ran %" PRIu64
                      " times",
                      model->opaque_runs);
}

static void note_few_samples(struct table *notes, const struct model *model)
{
    enum { FEW_SAMPLES = 20 };
    const struct profile_request *request = &model->profile->request;
    const struct total_summary *summary = &model->profile->tally.summary;
    struct amount time = model->whole.of[SELF_TIME];
    uint64_t due = time.value / max_of(summary->sample_period_ns, 1);

    if (summary->sample_period_ns && summary->sample_period_ns < NS_PER_SECOND / DEFAULT_RATE &&
        !summary->losses[LOSS_RATE] && due >= FEW_SAMPLES && time.samples < due / 2)
        add_formatted(notes,
                      "the true rate was %.0f samples a second: the kernel, deep stacks and plain "
                      "threads are sampled less often",
                      (double)time.samples / in_seconds(time.value));
    if (summary->losses[LOSS_FAST_START] && model->whole.of[SELF_TIME].samples < FEW_SAMPLES &&
        !request->selection && !(request->needs & NEEDS_TIMES))
        add_formatted(notes,
                      "the run has few samples, since no perf event could be used; 'arctally "
                      "record --repeat N' adds up runs");
}

struct table model_notes(const struct model *model)
{
    const struct total_summary *summary = &model->profile->tally.summary;
    const struct selection *selection = model->profile->request.selection;
    struct table notes = LIST(model_zone(model), const char *);

    if (!model->profile->has_stacks)
        return notes;
    note_share(
        &notes, model, model->unsampled_ns,
        "is <unsampled>: in plain threads, in brief ones, in a sandbox or in a signal handler");
    note_share(
        &notes, model, time_under(model, KIND_CUT_OFF),
        "is under <cut-off>: callers without unwind data, or too deep, lack it in their totals");
    note_share(&notes, model, time_under(model, KIND_UNKNOWN),
               "is in <unknown> code: generated with no /tmp/perf-PID.map, or in a library that "
               "the loader would not name");
    /* A call from before a switch, a waking or a region's start is on the stack without being
     * counted. */
    if (!summary->losses[LOSS_SWITCHES] && !summary->losses[LOSS_UNWOKEN] &&
        !(selection && chooses_regions_or_ranks(selection)))
        note_share(&notes, model, time_past_tail_calls(model),
                   "or more came by tail calls that can't be followed, and is missing from the "
                   "totals of those that made them");
    if (model->scope.inlining != INLINED_NONE || model->scope.has_lines)
        note_missing_debug_data(&notes, model);
    note_plain_packages(&notes, model);
    note_few_samples(&notes, model);
    if (model->whole.is_counted[INSTRUCTIONS])
        note_unseen_instructions(&notes, model);
    if (model->whole.is_counted[SELF_ALLOCATIONS])
        add_formatted(&notes, "the sums of allocations and of their bytes are exact; all other "
                              "figures of the heap are estimates from a weighed sample");
    if (summary->losses[LOSS_COMMON] && summary->threads > 1)
        add_formatted(&notes,
                      "%" PRIu64 " calls were made by threads without counters of their own; "
                      "if several ran at once, some are lost",
                      summary->losses[LOSS_COMMON]);
    return notes;
}
