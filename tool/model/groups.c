#include "groups.h"

#include "lib/base/hash.h"
#include "tool/input/log_view.h"
#include "tool/input/regions.h"
#include "tool/input/threads.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const grouping_names[] = {"function", "module",   "file",   "thread", "cpu",
                                      "process",  "snapshot", "region", "rank",   NULL};

static const char unknown[] = "<unknown>";

static struct group *group_for(struct table *groups, uint64_t first, uint64_t second)
{
    return checked(table_intern(groups, (uint64_t[]){first, second}));
}

/* Code with no known source file goes under its module. */
static uint32_t code_group(struct table *groups, enum grouping grouping,
                           const struct function *function)
{
    bool has_file = grouping == BY_FILE && function->file[0];
    const char *name = has_file ? function->file : function->module;
    struct group *group = group_for(groups, hash_string(name), has_file);

    if (!group->name)
        group->name = !name[0]                            ? unknown
                      : has_file || grouping == BY_MODULE ? name
                                                          : format_string("[%s]", name);
    return table_index(groups, group);
}

static void group_by_code(struct table *groups, const struct model *model, enum grouping grouping,
                          const bool *is_selected)
{
    uint32_t *of_function = allocate(model->function_count, sizeof *of_function);
    uint32_t *of_node = allocate(model->node_count, sizeof *of_node);

    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        of_function[i] = NO_INDEX;
        if (i == OUTSIDE || !is_selected[i])
            continue;
        of_function[i] = code_group(groups, grouping, function);
        struct figures *sum = &((struct group *)table_at(groups, of_function[i]))->figures;
        sum->calls += function->figures.calls;
        sum->has_calls |= function->figures.has_calls;
        add_span(&sum->self, function->figures.self);
    }
    for (size_t i = 0; i < model->node_count; i++)
        of_node[i] = of_function[model->nodes[i].function];
    struct span *totals = inclusive_time(model, of_node, groups->count);
    EACH (struct group, group, groups)
        group->figures.total = totals[table_index(groups, group)];
    free(totals);
    free(of_node);
    free(of_function);
}

static struct group *cpu_group(struct table *groups, uint64_t cpu)
{
    struct group *group = group_for(groups, cpu, 0);
    if (!group->name)
        group->name = cpu == NO_CPU ? unknown : format_string("cpu %" PRIu64, cpu - 1);
    return group;
}

/* Returns each thread's group. A process's sums of several threads share one. */
static uint32_t *add_thread_groups(struct table *groups, const struct tally *tally,
                                   enum grouping grouping)
{
    uint32_t *of_thread = allocate(tally->threads.count, sizeof *of_thread);
    bool with_host = has_several_hosts(tally);

    EACH (const struct total_thread, thread, &tally->threads) {
        uint32_t index = table_index(&tally->threads, thread);
        uint64_t process = thread->flags & THREAD_SEVERAL_PROCESSES ? NO_INDEX : thread->process;
        struct group *group =
            grouping == BY_THREAD && !is_several_threads(thread)
                ? group_for(groups, thread->arena, (uint64_t)~thread->lane << 32)
                : group_for(groups, thread->arena, process << 32 | thread->executable);
        if (!group->name) {
            group->name =
                (grouping == BY_THREAD ? thread_label : process_label)(tally, thread, with_host);
            group->thread = thread;
            group->figures.has_calls = true;
        }
        of_thread[index] = table_index(groups, group);
    }
    return of_thread;
}

static uint32_t region_group(struct table *groups, const char *path)
{
    struct group *group = group_for(groups, hash_string(path), 0);
    if (!group->name)
        group->name = path[0] ? region_name(path) : "<no region>";
    group->figures.has_calls = true;
    return table_index(groups, group);
}

static uint32_t rank_group(struct table *groups, uint64_t rank)
{
    struct group *group = group_for(groups, rank, 0);
    if (!group->name)
        group->name = rank ? format_string("rank %" PRIu64, rank - 1) : "<no rank>";
    group->figures.has_calls = true;
    return table_index(groups, group);
}

static uint32_t *add_label_groups(struct table *groups, const struct tally *tally,
                                  enum grouping grouping)
{
    uint32_t *of_thread = allocate(tally->threads.count, sizeof *of_thread);

    EACH (const struct total_thread, thread, &tally->threads) {
        of_thread[table_index(&tally->threads, thread)] =
            grouping == BY_RANK ? rank_group(groups, thread->rank)
                                : region_group(groups, tally_region(tally, thread));
    }
    return of_thread;
}

/* A region's total time takes in that of the regions inside it. */
static void add_inner_regions(struct table *groups, const struct tally *tally)
{
    size_t count = groups->count;
    struct span *own = allocate(count, sizeof *own);

    EACH (const struct group, group, groups)
        own[table_index(groups, group)] = group->figures.total;
    EACH (const struct total_thread, thread, &tally->threads) {
        char *path = format_string("%s", tally_region(tally, thread));
        struct span *inner = &own[region_group(groups, path)];
        for (char *end = NULL; (end = strrchr(path, PATH_SEPARATOR[0])) && end != path;) {
            *end = '\0';
            uint32_t outer = region_group(groups, path);
            add_span(&((struct group *)table_at(groups, outer))->figures.total, *inner);
        }
        *inner = (struct span){0};
        free(path);
    }
    free(own);
}

/* A whole stack has one thread and one CPU, so its time goes by its innermost frame. */
static void group_by_origin(struct table *groups, const struct model *model, enum grouping grouping,
                            const bool *is_selected)
{
    const struct tally *tally = &model->profile->tally;
    const struct total_frame *frames = tally->frames.records;
    uint32_t *of_thread = grouping == BY_CPU ? NULL
                          : grouping == BY_REGION || grouping == BY_RANK
                              ? add_label_groups(groups, tally, grouping)
                              : add_thread_groups(groups, tally, grouping);
    bool *has_selected = allocate(model->node_count, sizeof *has_selected);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        has_selected[i] =
            is_selected[node->function] || (node->parent != NO_INDEX && has_selected[node->parent]);
        if (!has_selected[i] || !node->self.nanoseconds)
            continue;
        struct group *group = of_thread ? table_at(groups, of_thread[frames[i].thread])
                                        : cpu_group(groups, frames[i].cpu);
        add_span(&group->figures.total, node->self);
        if (is_selected[node->function])
            add_span(&group->figures.self, node->self);
    }
    EACH (const struct call, call, &model->profile->graph.calls)
        if (of_thread && is_selected[call->callee] && model_has_call(model, call))
            ((struct group *)table_at(groups, of_thread[call->thread]))->figures.calls +=
                call->count;
    if (grouping == BY_REGION)
        add_inner_regions(groups, tally);
    free(has_selected);
    free(of_thread);
}

static struct group *snapshot_group(struct table *groups, const struct log_step *step)
{
    struct group *group = group_for(groups, step->snapshot.number, 0);
    struct log_step *copy = checked(zone_take(groups->zone, 1, sizeof *copy));

    *copy = *step;
    group->step = copy;
    group->figures.has_calls = true;
    group->name = format_string("%" PRIu64 " at %s%s", step->snapshot.number,
                                format_log_time(step->snapshot.time_ns),
                                step->starts_afresh ? " (afresh)" : "");
    return group;
}

/* A log has no stacks, and so does not say how the total times of two functions overlap. Within one
   cell (a group's part of one snapshot on one CPU) these bound their total together. */
struct cell {
    uint64_t group, cpu;
    struct span self, longest;
    uint64_t sum_ns;
};

struct cpu_time {
    uint64_t cpu, nanoseconds;
};

static void add_to_cell(struct table *cells, uint32_t group, const struct log_gain *gain)
{
    struct cell *cell = checked(table_intern(cells, (uint64_t[]){group, gain->cpu}));

    add_span(&cell->self, gain->figures.self);
    cell->sum_ns += gain->figures.total.nanoseconds;
    if (gain->figures.total.nanoseconds > cell->longest.nanoseconds)
        cell->longest = gain->figures.total;
}

/* `of_function` is NULL unless the groups are of code. Returns whether the totals are exact. */
static bool add_log_step(struct table *groups, const struct log_history *history,
                         enum grouping grouping, const bool *is_selected,
                         const uint32_t *of_function)
{
    struct zone scratch = {0};
    struct table cells = KEYED_TABLE(&scratch, struct cell, self);
    struct table cpus = KEYED_TABLE(&scratch, struct cpu_time, nanoseconds);
    struct group *group = grouping == BY_SNAPSHOT ? snapshot_group(groups, &history->step) : NULL;
    bool is_exact = true;

    EACH (const struct log_gain, gain, &history->gains) {
        struct cpu_time *whole = checked(table_intern(&cpus, &gain->cpu));
        whole->nanoseconds += gain->figures.self.nanoseconds;
        if (!is_selected[gain_function(gain)] || (grouping == BY_CPU && gain->figures.has_calls))
            continue;
        if (grouping != BY_SNAPSHOT)
            group = of_function ? table_at(groups, of_function[gain_function(gain)])
                                : cpu_group(groups, gain->cpu);
        group->figures.calls += gain->figures.calls;
        group->figures.has_calls |= gain->figures.has_calls;
        add_to_cell(&cells, table_index(groups, group), gain);
    }
    EACH (const struct cell, cell, &cells) {
        struct figures *sum = &((struct group *)table_at(groups, cell->group))->figures;
        const struct cpu_time *whole = table_find(&cpus, &cell->cpu);
        struct span least =
            cell->longest.nanoseconds > cell->self.nanoseconds ? cell->longest : cell->self;
        add_span(&sum->self, cell->self);
        add_span(&sum->total, least);
        is_exact &= least.nanoseconds >= min_of(cell->sum_ns, whole->nanoseconds);
    }
    zone_release(&scratch);
    return is_exact;
}

static void group_log(struct table *groups, const struct model *model, enum grouping grouping,
                      const bool *is_selected)
{
    struct profile *profile = model->profile;
    uint32_t *of_function = NULL;
    bool is_exact = true;

    if (grouping == BY_MODULE || grouping == BY_FILE) {
        of_function = allocate(model->function_count, sizeof *of_function);
        for (size_t i = OUTSIDE + 1; i < model->function_count; i++)
            of_function[i] = code_group(groups, grouping, &model->functions[i]);
    }
    for (log_view_rewind(profile); log_view_next(profile);)
        is_exact &=
            add_log_step(groups, &profile->log->history, grouping, is_selected, of_function);
    if (!is_exact)
        profile_warn(profile, "a log has no stacks, so the total time of several functions "
                              "together is a lower bound");
    free(of_function);
}

struct table make_groups(const struct model *model, enum grouping grouping, const bool *is_selected)
{
    struct table all = KEYED_TABLE(&model->profile->tally.zone, struct group, name);
    struct table seen = LIST(all.zone, struct group);

    if (model->profile->log)
        group_log(&all, model, grouping, is_selected);
    else if (grouping == BY_MODULE || grouping == BY_FILE)
        group_by_code(&all, model, grouping, is_selected);
    else
        group_by_origin(&all, model, grouping, is_selected);
    EACH (const struct group, group, &all)
        if (group->step || was_seen(&group->figures))
            checked(table_append(&seen, group, 1));
    return seen;
}
