#include "groups.h"

#include "cli.h"
#include "profile/hash.h"
#include "threads.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const grouping_names[] = {"function", "module",  "file", "thread",
                                      "cpu",      "process", NULL};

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
                ? group_for(groups, index, UINT64_MAX)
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

/* A whole stack has one thread and one CPU, so its time goes by its innermost frame. */
static void group_by_origin(struct table *groups, const struct model *model, enum grouping grouping,
                            const bool *is_selected)
{
    const struct tally *tally = &model->profile->tally;
    const struct total_frame *frames = tally->frames.records;
    uint32_t *of_thread = grouping == BY_CPU ? NULL : add_thread_groups(groups, tally, grouping);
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
    free(has_selected);
    free(of_thread);
}

struct table make_groups(const struct model *model, enum grouping grouping, const bool *is_selected)
{
    struct table all = KEYED_TABLE(&model->profile->tally.region, struct group, name);
    struct table seen = LIST(all.region, struct group);

    if (grouping == BY_MODULE || grouping == BY_FILE)
        group_by_code(&all, model, grouping, is_selected);
    else
        group_by_origin(&all, model, grouping, is_selected);
    EACH (const struct group, group, &all)
        if (was_seen(&group->figures))
            checked(table_append(&seen, group, 1));
    return seen;
}
