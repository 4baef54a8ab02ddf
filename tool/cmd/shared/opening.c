#include "opening.h"

#include "lib/base/text.h"
#include "tool/compare/lost_work.h"
#include "tool/input/open.h"
#include "tool/model/build.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"

#include <stdlib.h>

static int refusal_status = STATUS_FAILURE;

const char *title_of(const struct profile *profile)
{
    const struct tally *tally = &profile->tally;
    const struct tally_module *program = main_module(tally);
    if (has_snapshots(profile))
        return base_name(profile->path);
    return program ? base_name(program->path) : profile->path;
}

static const char *why_no_heap(const struct model *model)
{
    return is_measured(&model->whole, SELF_ALLOCATIONS) ? "peak, as no snapshot log has"
           : model->profile->tally.summary.losses[LOSS_ALLOCATOR]
               ? "heap, since the program's allocator could not be seen ('man 7 arctally' says "
                 "which can)"
               : "heap; record it with 'arctally record --heap'";
}

void require_figure(const struct model *model, enum figure figure)
{
    if (!is_measured(&model->whole, figure))
        refuse("%s: it has no %s", model->profile->path,
               figure_kinds[figure].own == INSTRUCTIONS
                   ? "instructions or line counts; build with -fplugin-arg-arctally-mode=blocks"
               : figure_kinds[figure].own == LIBRARY_WORK
                   ? "library work; build with -fplugin-arg-arctally-mode=blocks"
               : is_of_heap(figure) ? why_no_heap(model)
               : figure_kinds[figure].own == SELF_SYSCALLS
                   ? "system calls with stacks; record it with 'arctally record --syscalls'"
                   : "waits; record it with 'arctally record --wall'");
}

bool require_same_blocks(const struct model *const models[2], const struct query *query,
                         const char *advice)
{
    bool goes_by_instructions = !query->has_metric || query->metric == INSTRUCTIONS;
    const char *reason = goes_by_instructions ? why_blocks_differ(models) : NULL;

    if (reason)
        refuse("%s, so %s, or use --metric calls", reason, advice);
    return goes_by_instructions;
}

void keep_failure_for_verdict(void)
{
    refusal_status = STATUS_INCOMPARABLE;
}

void die_of(const struct failure *failure)
{
    refuse("%s", failure->message);
}

void refuse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message("%s", format_listed(format, arguments));
    va_end(arguments);
    exit(refusal_status);
}

void protect_inputs(const struct profile *profile)
{
    if (has_snapshots(profile))
        note_input(profile->path);
    else
        note_input_profile(profile->path, profile->tally.directory);
    EACH (const struct tally_module, module, &profile->tally.modules)
        if (!(module->flags & MODULE_OF_NAMES))
            note_input(module->path);
}

struct profile *open_or_die(const char *path, struct query *query, struct profile_request request)
{
    bool has_filter = query && filters_stacks(&query->stacks);
    struct failure failure;

    if (query) {
        struct selection *selection = &query->selection;
        request.range = query->range;
        request.stretch = query->stretch;
        request.needs |= query->has_stretch ? NEEDS_TIMES : 0;
        request.needs |= has_filter || query->folds_std ? NEEDS_STACKS : 0;
        request.selection =
            selection->threads.count || chooses_regions_or_ranks(selection) ? selection : NULL;
    }
    progress_step("reading the profile");
    struct profile *profile = profile_open(path, request, &failure);
    if (!profile || (has_filter && !filter_stacks(profile, &query->stacks, &failure)))
        die_of(&failure);
    protect_inputs(profile);
    return profile;
}

struct model *build_with_progress(struct profile *profile, struct model_scope scope)
{
    progress_step("adding up calls and time");
    return model_build(profile, scope);
}

struct model *build_for_lookup(struct profile *profile, const struct query *query,
                               struct model_scope scope,
                               bool (*is_found)(const struct model *, void *), void *data)
{
    call_graph_add_uncalled(&profile->graph);
    scope.inlining = INLINED_BUT_STD;
    scope = scope_of(query, scope);
    struct model *model = build_with_progress(profile, scope);
    if (is_found(model, data) || query->has_inlining)
        return model;
    scope.inlining = INLINED_ALL;
    model = build_with_progress(profile, scope);
    is_found(model, data);
    return model;
}
