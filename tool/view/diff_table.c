#include "columns.h"
#include "diff_views.h"

#include <inttypes.h>

static const struct column_rule rules[] = {{AT_TOP, AS_VALUE, 4},    {AT_TOP, AS_CHANGE, 1},
                                           {ON_STACK, AS_CHANGE, 5}, {ON_ARCS, AS_VALUE, 3},
                                           {ON_ARCS, AS_CHANGE, 0},  {ON_ARCS, AS_GROWTH, 2},
                                           {IN_CODE, AS_VALUE, 3},   {IN_CODE, AS_CHANGE, 0},
                                           {IN_CODE, AS_GROWTH, 1},  {IN_CALLS, AS_CHANGE, 7}};

static const char *change_cell(char buffer[CELL_SIZE], const struct change *change,
                               enum figure figure)
{
    struct amount before = change->figures[BEFORE].of[figure];
    struct amount after = change->figures[AFTER].of[figure];
    bool are_both_few = is_rough((struct amount){.samples = max_of(before.samples, after.samples)});
    bool is_count = figure_kinds[figure].unit != UNIT_NANOSECONDS;

    if (before.value == after.value)
        return is_count ? "0" : "0.000";
    if (is_count)
        return format_cell(buffer, "%c%" PRIu64, after.value > before.value ? '+' : '-',
                           distance_between(before.value, after.value));
    return format_cell(buffer, "%s%+.3f", are_both_few ? "~" : "",
                       in_seconds(after.value) - in_seconds(before.value));
}

static const char *growth_cell(char buffer[CELL_SIZE], const struct change *change,
                               enum figure figure)
{
    uint64_t before = change->figures[BEFORE].of[figure].value;
    uint64_t after = change->figures[AFTER].of[figure].value;

    if (!change->ran[BEFORE] || !change->ran[AFTER])
        return change->ran[AFTER] ? "new" : "gone";
    if (!is_change_known(change, figure) || !before)
        return "-";
    if (after == before)
        return "0.0";
    return format_cell(buffer, "%+.1f", percent_of(after, before) - 100);
}

static const char *cell_of(char buffer[CELL_SIZE], const struct change *change,
                           const struct figures *after, const struct figure_column *column)
{
    if (column->form == AS_GROWTH)
        return growth_cell(buffer, change, column->figure);
    if (!is_change_known(change, column->figure))
        return "-";
    return column->form == AS_CHANGE ? change_cell(buffer, change, column->figure)
                                     : format_figure(buffer, after, column->figure);
}

static void add_row(struct text_table *table, const struct change *change)
{
    struct figures after = change->figures[AFTER];
    char buffer[CELL_SIZE];

    /* What has not run afterwards is known to have counted nothing. */
    for (enum figure figure = 0; figure < FIGURES; figure++)
        after.is_counted[figure] |= !change->ran[AFTER];
    EACH (const struct figure_column, column, &table->figures)
        add_text_cell(table, cell_of(buffer, change, &after, column));
    add_text_cell(table, change->module);
    add_cell(table, "%s%s", change->function->source_name, inlined_mark(change->function));
}

static void print_changes(const struct destination *destination, const struct diff *diff)
{
    struct text_table *table = new_figure_table(&diff->measured, rules, COUNT_OF(rules));

    add_columns(table, COLUMNS({"module", TEXTS, 6}, {"function", NAMES, 0}));
    for (size_t i = 0; i < diff->count; i++)
        add_row(table, &diff->changes[i]);
    print_table(destination, table, diff->left_out);
}

void write_diff_table(const struct destination *destination, const struct diff *diff)
{
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct model *model = diff->models[side];
        print_formatted(destination, "%s %s in %s",
                        side == BEFORE ? "before:" : "after: ", describe_work(&model->whole),
                        model->profile->path);
    }
    print_line(destination, "");
    if (diff->count || diff->left_out)
        print_changes(destination, diff);
    else
        print_line(destination, "no changes");
    print_legend(destination);
}
