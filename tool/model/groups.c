#include "groups.h"

#include "code.h"
#include "lib/base/hash.h"
#include "locations.h"
#include "origins.h"
#include "tool/input/flows.h"
#include "tool/input/threads.h"
#include "tool/util/memory.h"
#include "tool/util/utc_time.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const grouping_names[] = {"function", "module", "file", "thread", "cpu", "process",
                                      "snapshot", "region", "rank", "line",   NULL};

static const char unknown[] = "<unknown>";

void request_grouping(struct profile_request *request, enum grouping grouping)
{
    if (grouping == BY_THREAD || grouping == BY_PROCESS)
        request->needed_labels |= LABEL_THREAD;
    else if (grouping == BY_REGION || grouping == BY_RANK)
        request->needed_labels |= LABEL_REGION;
    else if (grouping == BY_SNAPSHOT)
        request->needed_labels |= LABEL_SNAPSHOT;
    else if (grouping == BY_LINE)
        request->needs |= NEEDS_STACKS;
    else if (grouping != BY_FUNCTION) /* stated totals are bounded snapshot by snapshot */
        request->labels |= LABEL_SNAPSHOT;
}

static struct figures *figures_at(const struct table *groups, size_t index)
{
    return &((struct group *)table_at(groups, index))->figures;
}

static struct group *group_for(struct table *groups, uint64_t first, uint64_t second)
{
    return record_for(groups, (uint64_t[]){first, second});
}

/* Code with no known source file goes under its module. */
static uint32_t code_group(struct table *groups, enum grouping grouping,
                           const struct function *function)
{
    bool has_file = grouping == BY_FILE && function->file[0];
    const char *name = has_file ? function->file : function->module;
    struct group *group =
        group_for(groups, hash_string(has_file ? function->path : name), has_file);

    if (!group->name)
        group->name = !name[0]                            ? unknown
                      : has_file || grouping == BY_MODULE ? name
                                                          : format_in(groups->zone, "[%s]", name);
    return table_index(groups, group);
}

/* Returns each selected function's group. */
static uint32_t *group_by_code(struct table *groups, const struct model *model,
                               enum grouping grouping, const bool *is_selected)
{
    uint32_t *of_function = allocate(model->function_count, sizeof *of_function);
    uint32_t *of_node = allocate(model->node_count, sizeof *of_node);

    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        of_function[i] = NO_INDEX;
        if (i == OUTSIDE || !is_selected[i])
            continue;
        of_function[i] = code_group(groups, grouping, function);
        add_reach(figures_at(groups, of_function[i]), &function->figures, ON_ARCS);
        add_reach(figures_at(groups, of_function[i]), &function->figures, IN_CODE);
    }
    for (size_t i = 0; i < model->node_count; i++)
        of_node[i] = of_function[model->nodes[i].function];
    ADD_STACK_FIGURES(model, of_node, groups, struct group);
    free(of_node);
    return of_function;
}

static struct group *line_group(struct table *groups, const struct model *model,
                                struct position position)
{
    struct group *group = group_for(
        groups, position.line ? hash_string(position.path) : position.function, position.line);

    if (group->name)
        return group;
    group->position = position;
    group->name = position.line
                      ? format_in(groups->zone, "%s:%" PRIu32, position.path, position.line)
                      : model->functions[position.function].name;
    return group;
}

/* A template's line belongs to all its instances. */
static void prefer_busier(struct group *group, const struct model *model, uint32_t function)
{
    enum figure figure = is_measured(&model->whole, SELF_ALLOCATED) ? SELF_ALLOCATED : SELF_TIME;

    if (compare_figures(&model->functions[function].figures,
                        &model->functions[group->position.function].figures, figure) < 0)
        group->position.function = function;
}

/* What has no line goes under its function. */
static void group_by_line(struct table *groups, const struct model *model, const bool *is_selected)
{
    uint32_t *of_node = allocate(model->node_count, sizeof *of_node);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        of_node[i] = NO_INDEX;
        if (!is_selected[node->function])
            continue;
        struct group *group = line_group(groups, model, position_of_node(node));
        prefer_busier(group, model, node->function);
        of_node[i] = table_index(groups, group);
    }
    ADD_STACK_FIGURES(model, of_node, groups, struct group);
    free(of_node);

    EACH (const struct code_node, node, &model->code) {
        struct figures instructions = figures_of_instructions(node->instructions);
        if (!is_selected[node->position.function])
            continue;
        struct group *group = line_group(groups, model, node->position);
        prefer_busier(group, model, node->position.function);
        add_figures(&group->figures, &instructions);
        add_executions(&group->executions, node->executions);
    }
    EACH (const struct call, call, &model->profile->graph.calls) {
        struct chain chain = chain_of_call(model, call);
        struct position position = innermost_position(&chain);
        struct figures calls = figures_of_calls(call->count);
        if (call->site && is_selected[position.function] && shows_calls_to(model, call->callee) &&
            shows_calls_to(model, position.function))
            add_figures(&line_group(groups, model, position)->figures, &calls);
    }
}

/* For a CPU or a rank, whose key is its number + 1, or 0 if it has none. */
static struct group *numbered_group(struct table *groups, enum grouping grouping, uint64_t key)
{
    struct group *group = group_for(groups, key, 0);

    if (!group->name)
        group->name =
            key ? format_in(groups->zone, "%s %" PRIu64, grouping_names[grouping], key - 1)
            : grouping == BY_RANK ? "<no rank>"
                                  : unknown;
    return group;
}

/* A process's sums of several threads share one group. */
static struct group *thread_group(struct table *groups, const struct tally *tally,
                                  const struct total_thread *thread, enum grouping grouping,
                                  bool with_host)
{
    uint64_t process = thread->flags & THREAD_SEVERAL_PROCESSES ? NO_INDEX : thread->process;
    struct group *group =
        grouping == BY_THREAD && !is_several_threads(thread)
            ? group_for(groups, thread->arena, (uint64_t)~thread->lane << 32)
            : group_for(groups, thread->arena, process << 32 | thread->executable);

    if (!group->name) {
        group->name =
            (grouping == BY_THREAD ? thread_title : process_title)(tally, thread, with_host);
        group->thread = thread;
    }
    return group;
}

static struct group *region_group(struct table *groups, const char *path)
{
    struct group *group = group_for(groups, hash_string(path), 0);
    if (!group->name) {
        group->name = path[0] ? region_name(path) : "<no region>";
        group->region = copy_in(groups->zone, path);
    }
    group->figures.is_counted[CALL_COUNT] = true;
    return group;
}

static struct group *snapshot_group(struct table *groups, const struct snapshot *snapshot)
{
    struct group *group = group_for(groups, snapshot->number, 0);
    char time[UTC_TIME_SIZE];

    if (group->name)
        return group;
    group->snapshot = snapshot;
    group->figures.is_counted[CALL_COUNT] = true;
    group->name = format_in(groups->zone, "%" PRIu64 " at %s%s", snapshot->number,
                            format_utc_time(time, snapshot->time_ns),
                            snapshot->starts_afresh ? " (afresh)" : "");
    return group;
}

/* Returns the group of each of the tally's threads. */
static uint32_t *add_origin_groups(struct table *groups, const struct profile *profile,
                                   enum grouping grouping)
{
    const struct tally *tally = &profile->tally;
    uint32_t *of_thread = allocate(tally->threads.count, sizeof *of_thread);
    bool with_host = has_several_hosts(tally);

    EACH (const struct snapshot, snapshot, &profile->timeline.snapshots)
        if (grouping == BY_SNAPSHOT)
            snapshot_group(groups, snapshot);
    for (uint32_t i = 0; i < tally->threads.count; i++) {
        const struct total_thread *thread = table_at(&tally->threads, i);
        struct group *group = NULL;
        if (grouping == BY_SNAPSHOT)
            group = snapshot_group(groups,
                                   table_at(&profile->timeline.snapshots, thread->snapshot - 1));
        else if (grouping == BY_RANK)
            group = numbered_group(groups, BY_RANK, thread->rank);
        else if (grouping == BY_REGION)
            group = region_group(groups, tally_region(tally, thread));
        else
            group = thread_group(groups, tally, thread, grouping, with_host);
        group->figures.is_counted[CALL_COUNT] = true;
        of_thread[i] = table_index(groups, group);
    }
    return of_thread;
}

/* A region's total time takes in that of the regions inside it. */
static void add_inner_regions(struct table *groups, const struct tally *tally)
{
    struct figures *own = allocate(groups->count, sizeof *own);

    EACH (const struct group, group, groups)
        own[table_index(groups, group)] = group->figures;
    EACH (const struct total_thread, thread, &tally->threads) {
        char *path = checked(strdup(tally_region(tally, thread)));
        struct figures *inner = &own[table_index(groups, region_group(groups, path))];
        for (size_t end = strlen(path); (end = outer_region_length(path, end));) {
            path[end] = '\0';
            add_reach(&region_group(groups, path)->figures, inner, ON_STACK);
        }
        *inner = (struct figures){0};
        free(path);
    }
    free(own);
}

/* For each of the tally's frames, the samples that ended there: at the top if a selected function
   was, and on the stack if one was anywhere on it. */
static struct figures *selected_in_frames(const struct model *model, const bool *is_selected)
{
    struct figures *selected = allocate(model->profile->tally.frames.count, sizeof *selected);
    bool *has_selected = allocate(model->node_count, sizeof *has_selected);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        has_selected[i] =
            is_selected[node->function] || (node->parent != NO_INDEX && has_selected[node->parent]);
        if (has_selected[i])
            add_top_to_stack(&selected[node->frame], &node->figures);
        if (is_selected[node->function])
            add_top(&selected[node->frame], &node->figures, false);
        if (is_selected[model->nodes[node->owner].function])
            add_top(&selected[node->frame], &node->figures, true);
    }
    free(has_selected);
    return selected;
}

static void group_by_cpu(struct table *groups, const struct model *model, const bool *is_selected)
{
    const struct table *frames = &model->profile->tally.frames;
    struct figures *selected = selected_in_frames(model, is_selected);

    EACH (const struct total_frame, frame, frames)
        if (was_seen(&selected[table_index(frames, frame)]))
            add_figures(&numbered_group(groups, BY_CPU, frame->cpu)->figures,
                        &selected[table_index(frames, frame)]);
    free(selected);
}

/* Adds a thread's share of what a frame has selected. */
static void add_share(struct figures *sum, const struct figures *selected,
                      const struct total_frame *frame, const struct share *share)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (selected->of[figure].value)
            add_amount(&sum->of[figure], share_of(selected->of[figure], frame, share));
}

static void group_by_origin(struct table *groups, const struct model *model, enum grouping grouping,
                            const bool *is_selected)
{
    const struct tally *tally = &model->profile->tally;
    uint32_t *of_thread = add_origin_groups(groups, model->profile, grouping);
    struct figures *selected = selected_in_frames(model, is_selected);
    uint64_t *instructions = instructions_per_count(model, is_selected);
    struct zone scratch = {0};

    for (struct origin_reader reader = origins_read(model, &scratch); origins_next(&reader);) {
        struct figures *sum = figures_at(groups, of_thread[reader.ledger.thread]);
        uint64_t executed = 0;
        EACH (const struct received_calls, received, &reader.calls)
            sum->of[CALL_COUNT].value += is_selected[received->function] ? received->calls : 0;
        EACH (const struct share, share, &reader.ledger.shares)
            if (share->kind == ROW_FRAME)
                add_share(sum, &selected[share->row], tally_frame(tally, share->row), share);
            else if (share->kind == ROW_COUNTER)
                executed += share->count * instructions[share->row];
        sum->of[INSTRUCTIONS].value += at_least_zero(executed);
    }
    if (grouping == BY_REGION)
        add_inner_regions(groups, tally);
    bool has_all =
        !memchr(is_selected, false, model->function_count) && !model->profile->dropped_copies;
    EACH (struct group, group, groups) {
        group->figures.is_counted[INSTRUCTIONS] = model->whole.is_counted[INSTRUCTIONS];
        if (has_all)
            drop_samples_of_exact_sums(&group->figures);
    }
    free(instructions);
    zone_release(&scratch);
    free(selected);
    free(of_thread);
}

/* Stated totals do not say how the times of two functions overlap. Within one cell (a group's
   part of one snapshot on one CPU) these bound their total together. */
struct cell {
    uint64_t group, thread, cpu; /* the group NO_INDEX stands for all functions */
    struct amount self, longest;
    uint64_t sum_ns;
};

static void add_to_cell(struct table *cells, uint32_t group, uint64_t cpu,
                        const struct stated_total *time)
{
    struct cell *cell = record_for(cells, (uint64_t[]){group, time->thread, cpu});

    add_amount(&cell->self, (struct amount){time->self_ns, time->self_samples});
    cell->sum_ns += time->total_ns;
    if (time->total_ns > cell->longest.value)
        cell->longest = (struct amount){time->total_ns, time->total_samples};
}

/* `of_function` is NULL unless the groups are of code. */
static void bound_stated_totals(struct table *groups, const struct model *model,
                                enum grouping grouping, const bool *is_selected,
                                const uint32_t *of_function)
{
    struct profile *profile = model->profile;
    struct table cells = KEYED_TABLE(groups->zone, struct cell, self);

    EACH (const struct stated_total, time, &profile->stated_totals) {
        uint64_t cpu = tally_frame(&profile->tally, time->frame)->cpu;
        uint32_t function = model->nodes[time->frame].function;
        const struct total_thread *thread = table_at(&profile->tally.threads, time->thread);
        add_to_cell(&cells, NO_INDEX, cpu, time);
        if (is_selected[function])
            add_to_cell(&cells,
                        of_function ? of_function[function]
                        : grouping == BY_CPU
                            ? table_index(groups, numbered_group(groups, BY_CPU, cpu))
                            : thread->snapshot - 1,
                        cpu, time);
    }
    EACH (struct group, group, groups)
        group->figures.of[TOTAL_TIME] = (struct amount){0};
    EACH (const struct cell, cell, &cells) {
        if (cell->group == NO_INDEX)
            continue;
        const struct cell *all =
            table_find(&cells, (uint64_t[]){NO_INDEX, cell->thread, cell->cpu});
        struct amount least = cell->longest.value > cell->self.value ? cell->longest : cell->self;
        add_amount(&figures_at(groups, cell->group)->of[TOTAL_TIME], least);
        if (least.value < min_of(cell->sum_ns, all->self.value))
            profile_warn(profile, "a log has no stacks, so the total time of several functions "
                                  "together is a lower bound");
    }
}

struct table make_groups(const struct model *model, enum grouping grouping, const bool *is_selected)
{
    struct table all = KEYED_TABLE(model_zone(model), struct group, name);
    struct table seen = LIST(all.zone, struct group);
    uint32_t *of_function = NULL;

    if (grouping == BY_MODULE || grouping == BY_FILE)
        of_function = group_by_code(&all, model, grouping, is_selected);
    else if (grouping == BY_LINE)
        group_by_line(&all, model, is_selected);
    else if (grouping == BY_CPU)
        group_by_cpu(&all, model, is_selected);
    else
        group_by_origin(&all, model, grouping, is_selected);
    if (model->profile->stated_totals.count)
        bound_stated_totals(&all, model, grouping, is_selected, of_function);
    EACH (const struct group, group, &all)
        if (group->snapshot || group->executions.count || was_seen(&group->figures))
            add_record(&seen, group);
    free(of_function);
    return seen;
}
