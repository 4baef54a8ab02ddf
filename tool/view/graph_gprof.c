#include "graph_views.h"

#include "text_table.h"
#include "tool/model/adjacency.h"
#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One for each function, by its index, and then one for each cycle. */
struct entry {
    struct figures figures; /* `calls` are those from other functions, or from outside the cycle */
    uint64_t inner_calls;   /* the rest */
    uint64_t shared_calls;  /* what a caller's count is a share of */
    uint32_t cycle;
    uint32_t next_member; /* of a cycle; in a cycle's own entry, the first */
    size_t number;
};

struct layout {
    FILE *out;
    const struct model *model;
    struct adjacency callers, callees;
    struct entry *entries;
    size_t entry_count;
};

static bool is_cycle(const struct layout *layout, size_t index)
{
    return index >= layout->model->function_count;
}

static bool is_inner(const struct layout *layout, const struct arc *arc)
{
    uint32_t cycle = layout->entries[arc->callee].cycle;
    return arc->caller == arc->callee ||
           (cycle != NO_INDEX && cycle == layout->entries[arc->caller].cycle);
}

static void add_cycle_times(struct layout *layout, size_t cycle_count)
{
    const struct model *model = layout->model;
    uint32_t *groups = allocate(model->node_count, sizeof *groups);

    for (size_t i = 0; i < model->node_count; i++)
        groups[i] = layout->entries[model->nodes[i].function].cycle;
    if (cycle_count)
        add_stack_figures(model, groups, cycle_count,
                          &layout->entries[model->function_count].figures, sizeof(struct entry));
    free(groups);
}

static void make_entries(struct layout *layout)
{
    const struct model *model = layout->model;
    size_t cycle_count = 0;
    uint32_t *cycles = find_cycles(model, &layout->callees, &cycle_count);

    layout->entry_count = model->function_count + cycle_count;
    struct entry *entries = layout->entries = allocate(layout->entry_count, sizeof *entries);
    struct entry *wholes = entries + model->function_count;
    for (uint32_t i = 0; i < cycle_count; i++)
        wholes[i] = (struct entry){.cycle = i, .next_member = NO_INDEX};
    for (uint32_t i = 0; i < model->function_count; i++) {
        entries[i] = (struct entry){.figures = model->functions[i].figures, .cycle = cycles[i]};
        entries[i].figures.of[CALL_COUNT].value = 0;
        if (cycles[i] != NO_INDEX) {
            entries[i].next_member = wholes[cycles[i]].next_member;
            wholes[cycles[i]].next_member = i;
        }
    }
    EACH (const struct arc, arc, &model->arcs) {
        struct entry *callee = &entries[arc->callee];
        uint64_t calls = arc->calls;
        *(arc->caller == arc->callee ? &callee->inner_calls
                                     : &callee->figures.of[CALL_COUNT].value) += calls;
        callee->shared_calls += is_inner(layout, arc) ? 0 : calls;
        if (callee->cycle != NO_INDEX) {
            struct entry *whole = &wholes[callee->cycle];
            *(is_inner(layout, arc) ? &whole->inner_calls : &whole->figures.of[CALL_COUNT].value) +=
                calls;
        }
    }
    add_cycle_times(layout, cycle_count);
    free(cycles);
}

static int compare_entries(const void *left, const void *right, void *data)
{
    const struct layout *layout = data;
    size_t i = *(const size_t *)left;
    size_t j = *(const size_t *)right;
    const struct figures *a = &layout->entries[i].figures;
    const struct figures *b = &layout->entries[j].figures;

    int by_figures =
        FIRST_ORDER(compare_descending(a->of[TOTAL_TIME].value, b->of[TOTAL_TIME].value),
                    is_cycle(layout, j) - is_cycle(layout, i),
                    compare_ascending(a->of[SELF_TIME].value, b->of[SELF_TIME].value),
                    compare_descending(a->of[CALL_COUNT].value, b->of[CALL_COUNT].value));
    return FIRST_ORDER(by_figures,
                       is_cycle(layout, i) ? 0
                                           : strcmp(layout->model->functions[i].name,
                                                    layout->model->functions[j].name),
                       compare_ascending(i, j));
}

static void print_name(const struct layout *layout, size_t index)
{
    const struct entry *entry = &layout->entries[index];

    if (is_cycle(layout, index)) {
        fprintf(layout->out, "<cycle %" PRIu32 " as a whole>", entry->cycle + 1);
    } else {
        write_printable(layout->out,
                        function_title(layout->model, &layout->model->functions[index]));
        if (entry->cycle != NO_INDEX)
            fprintf(layout->out, " <cycle %" PRIu32 ">", entry->cycle + 1);
    }
    fprintf(layout->out, " [%zu]\n", entry->number);
}

static void print_times(FILE *out, const struct figures *figures)
{
    uint64_t self = figures->of[SELF_TIME].value;
    fprintf(out, " %7.2f %7.2f", in_seconds(self),
            in_seconds(excess_over(figures->of[TOTAL_TIME].value, self)));
}

static void print_calls(FILE *out, uint64_t calls, char separator, uint64_t more)
{
    if (!calls && (separator != '+' || !more))
        fprintf(out, "%16s", "");
    else if (more)
        fprintf(out, " %7" PRIu64 "%c%-7" PRIu64, calls, separator, more);
    else
        fprintf(out, " %7" PRIu64 "%8s", calls, "");
}

static void print_arc(const struct layout *layout, const struct arc *arc, size_t other)
{
    bool is_within = is_inner(layout, arc);

    fprintf(layout->out, "%*s", is_within && arc->calls ? 28 : 12, "");
    if (!is_within || !arc->calls)
        print_times(layout->out, ARC_FIGURES(arc));
    print_calls(layout->out, arc->calls, '/',
                is_within ? 0 : layout->entries[arc->callee].shared_calls);
    fputs("     ", layout->out);
    print_name(layout, other);
}

static void print_primary(const struct layout *layout, size_t index)
{
    const struct entry *entry = &layout->entries[index];
    char number[CELL_SIZE];

    snprintf(number, sizeof number, "[%zu]", entry->number);
    fprintf(
        layout->out, "%-6s %5.1f", number,
        percent_of(entry->figures.of[TOTAL_TIME].value, layout->model->whole.of[SELF_TIME].value));
    print_times(layout->out, &entry->figures);
    print_calls(layout->out, entry->figures.of[CALL_COUNT].value, '+', entry->inner_calls);
    fputc(' ', layout->out);
    print_name(layout, index);
}

static void print_cycle(const struct layout *layout, size_t index)
{
    print_primary(layout, index);
    for (uint32_t member = layout->entries[index].next_member; member != NO_INDEX;
         member = layout->entries[member].next_member) {
        const struct entry *entry = &layout->entries[member];
        fprintf(layout->out, "%12s", "");
        print_times(layout->out, &entry->figures);
        print_calls(layout->out, entry->figures.of[CALL_COUNT].value, '+', entry->inner_calls);
        fputs("     ", layout->out);
        print_name(layout, member);
    }
}

static void print_function(const struct layout *layout, size_t index)
{
    const struct adjacency *callers = &layout->callers;
    const struct adjacency *callees = &layout->callees;

    if (callers->starts[index] == callers->starts[index + 1])
        fprintf(layout->out, "%49s<spontaneous>\n", "");
    for (size_t i = callers->starts[index + 1]; i-- > callers->starts[index];)
        print_arc(layout, callers->arcs[i], callers->arcs[i]->caller);
    print_primary(layout, index);
    for (size_t i = callees->starts[index]; i < callees->starts[index + 1]; i++)
        print_arc(layout, callees->arcs[i], callees->arcs[i]->callee);
}

static bool is_shown(const struct layout *layout, size_t index)
{
    return is_cycle(layout, index) || has_run(&layout->model->functions[index]) ||
           layout->callees.starts[index] < layout->callees.starts[index + 1];
}

void write_gprof_graph(FILE *out, const struct model *model, size_t limit)
{
    struct layout layout = {
        .out = out,
        .model = model,
        .callers = adjacency_of(model, CALLERS),
        .callees = adjacency_of(model, CALLEES),
    };
    make_entries(&layout);

    size_t *order = allocate(layout.entry_count, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < layout.entry_count; i++)
        if (is_shown(&layout, i))
            order[count++] = i;
    qsort_r(order, count, sizeof *order, compare_entries, &layout);
    for (size_t i = 0; i < count; i++)
        layout.entries[order[i]].number = i + 1;

    fprintf(out,
            "Call graph: %.2f seconds. Times are measured; an arc with no count was seen only in "
            "samples.\n\nindex %% time    self  children    called     name\n",
            in_seconds(model->whole.of[SELF_TIME].value));
    for (size_t i = 0; i < min_of(count, limit); i++) {
        (is_cycle(&layout, order[i]) ? print_cycle : print_function)(&layout, order[i]);
        fputs("-----------------------------------------------\n", out);
    }
    fputs("\f\n", out); /* ends the graph for programs that read gprof's output */
    for (size_t i = 0; i < min_of(count, limit); i++) {
        const struct entry *entry = &layout.entries[order[i]];
        if (is_estimated(&entry->figures))
            fprintf(out, "[%zu]: %.2f s are estimated from the counts of tail calls\n",
                    entry->number, in_seconds(entry->figures.estimated_ns));
    }
    free(order);
}
