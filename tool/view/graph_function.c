#include "graph_function.h"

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

struct row {
    struct figures figures;
    bool is_one_line; /* of an arc's several, so that it has only counts */
    const char *position, *name;
};

struct arc_table {
    struct table rows;
    const struct figures *whole;
};

struct target_table {
    const struct model *model;
    const struct site_calls *targets;
    uint64_t calls;
};

enum { POSITION = OWN_CONTENT, NAME };
enum { TARGET_CALLS, TARGET_SHARE, TARGET_NAME };

static uint64_t pair_of(uint32_t caller, uint32_t callee)
{
    return (uint64_t)caller << 32 | callee;
}

static int compare_by_pair(const void *left, const void *right)
{
    const struct site_calls *a = left;
    const struct site_calls *b = right;

    int order = compare_ascending(a->pair, b->pair);
    if (!order)
        order = compare_ascending(a->line, b->line);
    return order ? order : compare_ascending(a->site, b->site);
}

static int compare_by_site(const void *left, const void *right)
{
    const struct site_calls *a = left;
    const struct site_calls *b = right;

    int order = compare_ascending(a->line, b->line);
    if (!order)
        order = compare_ascending(a->site, b->site);
    if (!order)
        order = compare_descending(a->count, b->count);
    return order ? order : compare_ascending(a->pair, b->pair);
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
        const struct module_site *site =
            site_at(tally_description(tally, call->site), place_address(call->site));
        struct site_calls *sum =
            record_for(&sites, (uint64_t[]){pair_of(from.function, call->callee), call->site});
        sum->count += call->count;
        sum->line = from.line;
        sum->path = from.path;
        sum->is_indirect = site && (site->kind == SITE_INDIRECT || site->kind == SITE_CACHED);
    }
    add_inlined_calls(&sites, model, is_shown);
    sort_records(&sites, compare_by_pair);
    free(is_shown);
    return sites;
}

static const char *position_of(const struct site_calls *site)
{
    return site && site->line ? format_string("%s:%" PRIu32, base_name(site->path), site->line)
                              : "-";
}

/* Time is measured for the arc as a whole, so its several lines get rows with calls alone. */
static void add_arc_rows(const struct view *view, struct table *rows, const struct arc *arc,
                         enum direction direction)
{
    const struct function *functions = view->model->functions;
    const struct site_calls *sites = view->sites.records;
    size_t start = index_at_or_after(&view->sites, pair_of(arc->caller, arc->callee));
    size_t end = index_at_or_after(&view->sites, pair_of(arc->caller, arc->callee) + 1);
    bool has_several = start < end && sites[start].line != sites[end - 1].line;
    struct row row = {
        figures_of_arc(arc), false,
        has_several ? "" : position_of(start < end ? &sites[start] : NULL),
        function_title(view->model, &functions[direction == CALLERS ? arc->caller : arc->callee])};

    add_record(rows, &row);
    for (size_t i = start; has_several && i < end;) {
        uint32_t line = sites[i].line;
        row = (struct row){figures_of_calls(0), true, position_of(&sites[i]), "  of those"};
        for (; i < end && sites[i].line == line; i++)
            row.figures.of[CALL_COUNT].value += sites[i].count;
        row.figures.is_counted[CALL_COUNT] = row.figures.of[CALL_COUNT].value || arc->is_counted;
        add_record(rows, &row);
    }
}

static const char *arc_cell(const void *rows, size_t index, const struct column *column,
                            char buffer[CELL_SIZE])
{
    const struct arc_table *table = rows;
    const struct row *row = table_at(&table->rows, index);

    if (column->content == POSITION || column->content == NAME)
        return column->content == NAME ? row->name : row->position;
    if (row->is_one_line && figure_kinds[column->figure].reach != ON_ARCS)
        return "";
    return figure_cell(column, &row->figures, table->whole, buffer);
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
    const struct column_rule columns[] = {
        FIGURE_COLUMNS(ON_ARCS, AS_VALUE, 0),
        FIGURE_COLUMNS(ON_STACK, AS_VALUE, 1),
        FIGURE_COLUMNS(ON_STACK, AS_SHARE, 3),
        FIGURE_COLUMNS(IN_CALLS, AS_SHARE, 2),
        TEXT_COLUMN("called at", POSITION, 2),
        NAME_COLUMN(direction == CALLERS ? "caller" : "callee", NAME, 0),
    };
    struct arc_table table = {LIST(view->sites.zone, struct row), &view->model->whole};
    size_t start = adjacency->starts[function];
    size_t count = adjacency->starts[function + 1] - start;

    print_line(view->destination, "");
    if (!count) {
        print_line(view->destination, direction == CALLERS ? "no callers" : "no callees");
        return;
    }
    for (size_t i = 0; i < min_of(count, view->limit); i++)
        add_arc_rows(view, &table.rows, adjacency->arcs[start + i], direction);
    print_by_rules(view->destination, table.whole, columns, COUNT_OF(columns), &table,
                   table.rows.count, arc_cell);
    print_left_out(view->destination, excess_over(count, view->limit));
    if (direction == CALLERS)
        explain_callers(view, &adjacency->arcs[start], count);
}

static const char *target_cell(const void *rows, size_t row, const struct column *column,
                               char buffer[CELL_SIZE])
{
    const struct target_table *table = rows;
    const struct site_calls *target = &table->targets[row];

    if (column->content == TARGET_NAME)
        return table->model->functions[(uint32_t)target->pair].source_name;
    if (column->content == TARGET_CALLS)
        return format_count(buffer, target->count);
    return format_cell(buffer, "%.1f", percent_of(target->count, table->calls));
}

static void print_indirect_sites(const struct view *view, uint32_t function)
{
    static const struct column columns[] = {
        {"calls", .content = TARGET_CALLS},
        {"share%", .content = TARGET_SHARE},
        {"target", .content = TARGET_NAME, .is_text = true, .is_name = true},
    };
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
        struct target_table table = {view->model, &targets[start], 0};
        for (; end < count && targets[end].site == targets[start].site; end++)
            table.calls += targets[end].count;
        print_line(view->destination, "");
        print_formatted(view->destination,
                        "indirect site at %s (0x%" PRIx64 "), %" PRIu64 " call%s",
                        position_of(&targets[start]), place_address(targets[start].site),
                        table.calls, table.calls == 1 ? "" : "s");
        print_table(view->destination, columns, COUNT_OF(columns), &table,
                    min_of(end - start, view->limit), target_cell);
        print_left_out(view->destination, excess_over(end - start, view->limit));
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
