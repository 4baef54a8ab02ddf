#include "columns.h"
#include "diff_views.h"
#include "tool/util/memory.h"

#include <inttypes.h>

enum { MODULE = OWN_CONTENT, NAME };

static const struct column_rule columns[] = {
    FIGURE_COLUMNS(AT_TOP, AS_VALUE, 4),    FIGURE_COLUMNS(AT_TOP, AS_CHANGE, 1),
    FIGURE_COLUMNS(ON_STACK, AS_CHANGE, 5), FIGURE_COLUMNS(ON_ARCS, AS_VALUE, 3),
    FIGURE_COLUMNS(ON_ARCS, AS_CHANGE, 0),  FIGURE_COLUMNS(ON_ARCS, AS_GROWTH, 2),
    FIGURE_COLUMNS(IN_CODE, AS_VALUE, 3),   FIGURE_COLUMNS(IN_CODE, AS_CHANGE, 0),
    FIGURE_COLUMNS(IN_CODE, AS_GROWTH, 1),  FIGURE_COLUMNS(IN_CALLS, AS_CHANGE, 7),
    TEXT_COLUMN("module", MODULE, 6),       NAME_COLUMN("function", NAME, 0),
};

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

static const char *cell(const void *rows, size_t row, const struct column *column,
                        char buffer[CELL_SIZE])
{
    const struct change *change = (const struct change *)rows + row;
    struct figures after = change->figures[AFTER];

    after.is_counted[CALL_COUNT] |= !change->ran[AFTER];
    after.is_counted[column->figure] = is_change_known(change, column->figure);
    switch (column->content) {
    case AS_VALUE:
        return format_figure(buffer, &after, column->figure);
    case AS_CHANGE:
        return is_known(&after, column->figure) ? change_cell(buffer, change, column->figure) : "-";
    case AS_GROWTH:
        return growth_cell(buffer, change, column->figure);
    case MODULE:
        return change->module;
    default:
        return format_string("%s%s", change->function->source_name, inlined_mark(change->function));
    }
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
        print_by_rules(destination, &diff->measured, columns, COUNT_OF(columns), diff->changes,
                       diff->count, cell);
    else
        print_line(destination, "no changes");
    print_left_out(destination, diff->left_out);
    print_legend(destination);
}
