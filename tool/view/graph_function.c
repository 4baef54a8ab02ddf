#include "graph_views.h"

#include "columns.h"
#include "slow_views.h"
#include "tool/model/adjacency.h"
#include "tool/model/locations.h"
#include "tool/model/lookup.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>
#include <stdlib.h>

/* The calls that one site made to one function. Where that was inlined, there are none, and `site`
   is the line. */
struct site_calls {
    uint64_t pair; /* of caller and callee: see pair_of */
    uint64_t site, count;
    uint32_t line;
    const char *path;
    bool is_indirect;
};

struct view {
    const struct destination *destination;
    const struct model *model;
    struct table sites; /* struct site_calls, by pair and then by line */
    size_t limit;
};

static uint64_t pair_of(uint32_t caller, uint32_t callee)
{
    return (uint64_t)caller << 32 | callee;
}

static int compare_by_pair(const void *left, const void *right)
{
    const struct site_calls *a = left;
    const struct site_calls *b = right;

    return FIRST_ORDER(compare_ascending(a->pair, b->pair), compare_ascending(a->line, b->line),
                       compare_ascending(a->site, b->site));
}

static int compare_by_site(const void *left, const void *right)
{
    const struct site_calls *a = left;
    const struct site_calls *b = right;

    return FIRST_ORDER(compare_ascending(a->line, b->line), compare_ascending(a->site, b->site),
                       compare_descending(a->count, b->count), compare_ascending(a->pair, b->pair));
}

static void add_inlined_calls(struct table *sites, const struct model *model, const bool *is_shown)
{
    EACH (const struct location, location, &model->locations)
        for (uint32_t i = 1; i < location->position_count; i++) {
            const struct position *inner =
                table_at(&model->positions, location->first_position + i);
            const struct position *outer = inner - 1;
            if (!is_shown[outer->function] && !is_shown[inner->function])
                continue;
            struct site_calls *call = record_for(
                sites, (uint64_t[]){pair_of(outer->function, inner->function), outer->line});
            call->line = outer->line;
            call->path = outer->path;
        }
}

static struct table collect_sites(const struct model *model, const struct table *functions)
{
    struct tally *tally = &model->profile->tally;
    struct table sites = KEYED_TABLE(&tally->zone, struct site_calls, count);
    bool *is_shown = allocate(model->function_count, sizeof *is_shown);

    EACH (const uint32_t, function, functions)
        is_shown[*function] = true;
    EACH (const struct call, call, &model->profile->graph.calls) {
        struct chain chain =
            model->locations.count || is_shown[call->caller] || is_shown[call->callee]
                ? chain_of_call(model, call)
                : chain_at(model, call->site, call->caller);
        struct position from = innermost_position(&chain);
        if (!is_shown[from.function] && !is_shown[call->callee])
            continue;
        struct site_calls *sum =
            record_for(&sites, (uint64_t[]){pair_of(from.function, call->callee), call->site});
        sum->count += call->count;
        sum->line = from.line;
        sum->path = from.path;
        sum->is_indirect = is_indirect_site(tally_site(tally, call->site));
    }
    add_inlined_calls(&sites, model, is_shown);
    sort_records(&sites, compare_by_pair);
    free(is_shown);
    return sites;
}

static const char *position_of(const struct site_calls *site)
{
    return site && site->line ? line_name(site->path, site->line) : "-";
}

/* Time is measured for the arc as a whole, so its several lines get rows with calls alone. */
static void add_arc_rows(const struct view *view, struct text_table *table, const struct arc *arc,
                         enum direction direction)
{
    const struct function *functions = view->model->functions;
    const struct site_calls *sites = view->sites.records;
    size_t start = index_at_or_after(&view->sites, pair_of(arc->caller, arc->callee));
    size_t end = index_at_or_after(&view->sites, pair_of(arc->caller, arc->callee) + 1);
    bool has_several = start < end && sites[start].line != sites[end - 1].line;
    char buffer[CELL_SIZE];

    add_figure_cells(table, ARC_FIGURES(arc), &view->model->whole);
    add_text_cell(table, has_several ? "" : position_of(start < end ? &sites[start] : NULL));
    add_text_cell(
        table,
        function_title(view->model, &functions[direction == CALLERS ? arc->caller : arc->callee]));
    while (has_several && start < end) {
        const struct site_calls *first = &sites[start];
        struct figures calls = {0};
        for (; start < end && sites[start].line == first->line; start++)
            calls.of[CALL_COUNT].value += sites[start].count;
        calls.is_counted[CALL_COUNT] = calls.of[CALL_COUNT].value || arc->is_counted;
        EACH (const struct figure_column, column, &table->figures)
            add_text_cell(table, column->figure == CALL_COUNT
                                     ? format_figure(buffer, &calls, CALL_COUNT)
                                     : "");
        add_text_cell(table, position_of(first));
        add_text_cell(table, "  of those");
    }
}

/* Says why the callers' times may add up to more than the function's. */
static void explain_callers(const struct view *view, const struct arc *const *arcs, size_t count)
{
    const struct figures *own = &view->model->functions[arcs[0]->callee].figures;
    uint64_t inside = 0;

    for (size_t i = 0; i < count; i++)
        if (arcs[i]->caller != OUTSIDE)
            inside += figures_of_arc(arcs[i]).of[TOTAL_TIME].value;
        else
            print_line(view->destination, "<outside> is any caller that is not instrumented; it "
                                          "repeats the time of those listed without calls");
    if (inside > own->of[TOTAL_TIME].value)
        print_line(view->destination,
                   "it is recursive, so the time under one caller is also under another");
}

static void print_arcs(const struct view *view, const struct adjacency *adjacency,
                       uint32_t function, enum direction direction)
{
    static const struct column_rule rules[] = {{ON_ARCS, AS_VALUE, 0},
                                               {ON_STACK, AS_VALUE, 1},
                                               {ON_STACK, AS_SHARE, 3},
                                               {IN_CALLS, AS_SHARE, 2}};
    size_t start = adjacency->starts[function];
    size_t count = adjacency->starts[function + 1] - start;

    print_line(view->destination, "");
    if (!count) {
        print_line(view->destination, direction == CALLERS ? "no callers" : "no callees");
        return;
    }
    struct text_table *table = new_figure_table(&view->model->whole, rules, COUNT_OF(rules));
    add_columns(table, COLUMNS({"called at", TEXTS, 2},
                               {direction == CALLERS ? "caller" : "callee", NAMES, 0}));
    for (size_t i = 0; i < min_of(count, view->limit); i++)
        add_arc_rows(view, table, adjacency->arcs[start + i], direction);
    print_table(view->destination, table, excess_over(count, view->limit));
    if (direction == CALLERS)
        explain_callers(view, &adjacency->arcs[start], count);
}

static void print_targets(const struct view *view, const struct site_calls *targets, size_t count)
{
    struct text_table *table =
        new_table(COLUMNS({"calls", NUMBERS, 0}, {"share%", NUMBERS, 0}, {"target", NAMES, 0}));
    uint64_t calls = 0;

    for (size_t i = 0; i < count; i++)
        calls += targets[i].count;
    for (size_t i = 0; i < min_of(count, view->limit); i++) {
        add_count_cell(table, targets[i].count, true);
        add_cell(table, "%.1f", percent_of(targets[i].count, calls));
        add_text_cell(table, view->model->functions[(uint32_t)targets[i].pair].source_name);
    }
    print_line(view->destination, "");
    print_formatted(view->destination, "indirect site at %s (0x%" PRIx64 "), %" PRIu64 " call%s",
                    position_of(targets), place_address(targets->site), calls,
                    calls == 1 ? "" : "s");
    print_table(view->destination, table, excess_over(count, view->limit));
}

static void print_indirect_sites(const struct view *view, uint32_t function)
{
    size_t first = index_at_or_after(&view->sites, pair_of(function, 0));
    size_t last = index_at_or_after(&view->sites, pair_of(function + 1, 0));
    struct site_calls *targets = allocate(last - first, sizeof *targets);
    size_t count = 0;

    for (size_t i = first; i < last; i++) {
        const struct site_calls *site = table_at(&view->sites, i);
        if (site->is_indirect)
            targets[count++] = *site;
    }
    qsort(targets, count, sizeof *targets, compare_by_site);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && targets[end].site == targets[start].site)
            end++;
        print_targets(view, &targets[start], end - start);
    }
    free(targets);
}

void write_function_graphs(const struct destination *destination, const struct model *model,
                           const struct table *functions, size_t limit)
{
    struct view view = {destination, model, collect_sites(model, functions), limit};
    struct table single_calls = find_single_calls(model);
    struct adjacency callers = adjacency_of(model, CALLERS);
    struct adjacency callees = adjacency_of(model, CALLEES);

    EACH (const uint32_t, index, functions) {
        if (index != functions->records)
            print_line(destination, "");
        print_name_heading(destination, function_title(model, &model->functions[*index]),
                           function_details(&model->functions[*index]));
        print_figures(destination, &model->functions[*index].figures, &model->whole);
        print_longest_calls(destination, model, &single_calls, *index);
        print_arcs(&view, &callers, *index, CALLERS);
        print_arcs(&view, &callees, *index, CALLEES);
        print_indirect_sites(&view, *index);
    }
    print_legend(destination);
}
