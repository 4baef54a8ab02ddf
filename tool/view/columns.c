#include "columns.h"

#include "tool/util/memory.h"

#include <inttypes.h>

static void add_column(struct text_table *table, const struct column_rule *rule, enum figure figure)
{
    const struct figure_kind *kind = &figure_kinds[figure];
    const struct {
        const char *before, *name, *after;
    } headings[] = {
        [AS_VALUE] = {"", kind->name, kind->unit == UNIT_NANOSECONDS ? " s" : ""},
        [AS_SHARE] = {"", kind->brief, "%"},
        [AS_SAMPLES] = {"", "samples", ""},
        [AS_CHANGE] = {"+/- ", kind->brief, ""},
        [AS_GROWTH] = {"+/-", "", "%"},
        [AS_GAIN] = {"+", kind->name, ""},
        [AS_RATE] = {"", kind->name, "/s"},
    };
    const char *heading = format_in(&table->zone, "%s%s%s", headings[rule->form].before,
                                    headings[rule->form].name, headings[rule->form].after);

    add_columns(table, COLUMNS({heading, NUMBERS, rule->spare}));
    add_record(&table->figures, &(struct figure_column){figure, rule->form});
}

/* The heap has too many figures for more than one column each. Of those on stacks, only its gains
   say more than their shares. */
static bool is_worth_column(enum figure figure, enum figure_form form)
{
    if (form == AS_GAIN && is_sampled(figure))
        return figure == TOTAL_ALLOCATIONS || figure == TOTAL_LEAKED;
    return !is_of_heap(figure) || form == AS_VALUE || form == AS_CHANGE;
}

struct text_table *new_figure_table(const struct figures *whole, const struct column_rule *rules,
                                    size_t count)
{
    struct text_table *table = new_table(NULL);

    table->figures = LIST(&table->zone, struct figure_column);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rules[end].reach == rules[first].reach)
            end++;
        for (enum figure figure = 0; figure < FIGURES; figure++)
            for (size_t i = first; reach_in_tables(figure) == rules[first].reach && i < end; i++)
                if (is_in_tables(whole, figure) && is_worth_column(figure, rules[i].form))
                    add_column(table, &rules[i], figure);
    }
    return table;
}

const char *figure_cell(const struct figure_column *column, const struct figures *figures,
                        const struct figures *whole, char buffer[CELL_SIZE])
{
    if (column->form == AS_SHARE)
        return format_share(buffer, figures, whole, column->figure);
    if (column->form == AS_SAMPLES)
        return format_cell(buffer, "%" PRIu64, figures->of[column->figure].samples);
    return format_figure(buffer, figures, column->figure);
}

void add_figure_cells(struct text_table *table, const struct figures *figures,
                      const struct figures *whole)
{
    char buffer[CELL_SIZE];

    EACH (const struct figure_column, column, &table->figures)
        add_text_cell(table, figure_cell(column, figures, whole, buffer));
}

void add_line_cells(struct text_table *table, const struct model *model, struct position position)
{
    const struct function *function = &model->functions[position.function];

    add_text_cell(table, position.path[0] ? base_name(position.path) : function->module);
    add_count_cell(table, position.line, position.line);
    add_text_cell(table, function_title(model, function));
}
