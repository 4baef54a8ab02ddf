#include "syscalls.h"

#include "lib/base/hash.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <stdlib.h>

/* What holds for the stack from its root down to a node. */
struct lead {
    uint32_t function; /* the innermost real one that is instrumented, or else what stands for it */
    bool is_selected;
};

static struct lead lead_of(const struct model *model, const struct stack_node *node,
                           const struct lead *leads, const bool *is_selected)
{
    const struct function *function = &model->functions[node->function];
    struct lead lead =
        node->parent == NO_INDEX ? (struct lead){OUTSIDE, !is_selected} : leads[node->parent];
    bool hides_callers = function->kind == KIND_CUT_OFF ||
                         (node->parent == NO_INDEX && function->kind == KIND_UNKNOWN);

    if ((function->is_instrumented && !node->is_inlined && !node->is_folded && !node->is_guessed) ||
        hides_callers || function->kind == KIND_RUNTIME)
        lead.function = node->function;
    lead.is_selected |= is_selected && is_selected[node->function];
    return lead;
}

static void accumulate(struct syscall_figures *sum, struct syscall_figures more)
{
    sum->calls += more.calls;
    sum->errors += more.errors;
    sum->nanoseconds += more.nanoseconds;
}

static void add_row(struct table *rows, struct cause call, const struct function *function,
                    struct syscall_figures figures)
{
    bool is_unknown = function->kind == KIND_CUT_OFF || function->kind == KIND_UNKNOWN;
    struct syscall_row *row = record_for(
        rows, (uint64_t[]){hash_string(call.object), is_unknown ? 0 : function->identity});

    row->number =
        row->name ? (uint32_t)min_of(row->number, call.syscall_number) : call.syscall_number;
    row->name = call.object;
    row->function = is_unknown ? "<unknown>" : function->name;
    row->module = function->module;
    accumulate(&row->figures, figures);
}

static int compare_rows(const void *left, const void *right)
{
    const struct syscall_row *a = left;
    const struct syscall_row *b = right;

    return FIRST_ORDER(compare_descending(a->figures.nanoseconds, b->figures.nanoseconds),
                       strcmp(a->name, b->name), strcmp(a->function, b->function),
                       compare_ascending(a->key[1], b->key[1]));
}

struct syscall_report find_syscalls(const struct model *model, const bool *is_selected)
{
    const struct tally *tally = &model->profile->tally;
    struct table rows = KEYED_TABLE(model_zone(model), struct syscall_row, name);
    struct syscall_report report = {rows, rows, {0}};

    if (!tally_has_causes(tally, FRAME_OF_SYSCALL))
        return report;
    struct lead *leads = allocate(model->node_count, sizeof *leads);
    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        const struct total_frame *frame = tally_frame(tally, node->frame);
        struct cause call = tally_cause(tally, frame->cause);
        /* These two are no part of the figures, but are listed here. */
        uint64_t calls = (frame->place == PLACE_RUNTIME || call.is_estimate) && node->copy == 1
                             ? frame->samples
                             : node->figures.of[SELF_SYSCALLS].value;
        leads[i] = lead_of(model, node, leads, is_selected);
        if (frame->use != FRAME_OF_SYSCALL || !calls || !leads[i].is_selected)
            continue;
        struct syscall_figures figures = {calls, call.has_failed ? calls : 0,
                                          in_proportion(frame->nanoseconds, calls, frame->samples)};
        add_row(&report.by_call, call, &model->functions[OUTSIDE], figures);
        add_row(&report.by_function, call, &model->functions[leads[i].function], figures);
        accumulate(&report.sum, figures);
    }
    free(leads);
    sort_records(&report.by_call, compare_rows);
    sort_records(&report.by_function, compare_rows);
    return report;
}
