#include "columns.h"

#include "tool/util/memory.h"

#include <stdlib.h>

static struct column column_of(const struct column_rule *rule, enum figure figure)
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
        [OWN_CONTENT] = {"", rule->heading, ""},
    };
    struct column column = {.is_text = rule->is_text,
                            .is_name = rule->is_name,
                            .spare = rule->spare,
                            .content = rule->content,
                            .figure = figure};
    size_t form = rule->heading ? OWN_CONTENT : (size_t)rule->content;

    snprintf(column.heading, sizeof column.heading, "%s%s%s", headings[form].before,
             headings[form].name, headings[form].after);
    return column;
}

/* The heap has too many figures for more than one column each. Of those on stacks, only its gains
   say more than their shares. */
static bool is_worth_column(enum figure figure, int content)
{
    if (content == AS_GAIN && is_sampled(figure))
        return figure == TOTAL_ALLOCATIONS || figure == TOTAL_LEAKED;
    return !is_of_heap(figure) || content == AS_VALUE || content == AS_CHANGE;
}

void print_by_rules(const struct destination *destination, const struct figures *whole,
                    const struct column_rule *rules, size_t rule_count, const void *rows,
                    size_t row_count, cell_function *cell)
{
    struct column *columns = allocate(rule_count * FIGURES, sizeof *columns);
    size_t count = 0;

    for (size_t first = 0, end = 1; first < rule_count; first = end++) {
        if (rules[first].heading) {
            if (rules[first].reach != IN_CODE || is_measured(whole, INSTRUCTIONS))
                columns[count++] = column_of(&rules[first], 0);
            continue;
        }
        while (end < rule_count && !rules[end].heading && rules[end].reach == rules[first].reach)
            end++;
        for (enum figure figure = 0; figure < FIGURES; figure++)
            for (size_t i = first; reach_in_tables(figure) == rules[first].reach && i < end; i++)
                if (is_in_tables(whole, figure) && is_worth_column(figure, rules[i].content))
                    columns[count++] = column_of(&rules[i], figure);
    }
    print_table(destination, columns, count, rows, row_count, cell);
    free(columns);
}

const char *figure_cell(const struct column *column, const struct figures *figures,
                        const struct figures *whole, char buffer[CELL_SIZE])
{
    if (column->content == AS_SHARE)
        return format_share(buffer, figures, whole, column->figure);
    if (column->content == AS_SAMPLES)
        return format_count(buffer, figures->of[column->figure].samples);
    return format_figure(buffer, figures, column->figure);
}
