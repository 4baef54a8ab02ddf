#include "annotation_table.h"

#include "columns.h"
#include "tool/model/lookup.h"

#include <inttypes.h>

static void add_row(struct text_table *table, const struct annotated_line *line, bool has_code)
{
    char buffer[CELL_SIZE];

    EACH (const struct figure_column, column, &table->figures) {
        struct amount amount = line->figures.of[column->figure];
        bool is_blank = !(column->form == AS_SAMPLES ? amount.samples : amount.value) &&
                        !line->figures.is_counted[column->figure];
        add_text_cell(table, is_blank ? "" : figure_cell(column, &line->figures, NULL, buffer));
    }
    if (has_code)
        add_text_cell(table, line->executions.is_counted
                                 ? format_cell(buffer, "%" PRIu64, line->executions.count)
                                 : "");
    add_count_cell(table, line->number, line->number);
    add_text_cell(table, line->text ? line->text : line->number ? "" : "(no line is known)");
}

static void print_lines(const struct destination *destination, const struct figures *whole,
                        const struct table *lines)
{
    static const struct column_rule rules[] = {{AT_TOP, AS_SAMPLES, 1},
                                               {AT_TOP, AS_VALUE, 3},
                                               {ON_STACK, AS_VALUE, 2},
                                               {ON_ARCS, AS_VALUE, 0},
                                               {IN_CODE, AS_VALUE, 1}};
    struct text_table *table = new_figure_table(whole, rules, COUNT_OF(rules));
    bool has_code = is_measured(whole, INSTRUCTIONS);

    if (has_code)
        add_columns(table, COLUMNS({"executions", NUMBERS, 0}));
    add_columns(table, COLUMNS({"line", NUMBERS, 0}, {"source", TEXTS, 0}));
    EACH (const struct annotated_line, line, lines)
        add_row(table, line, has_code);
    print_table(destination, table, 0);
}

void write_annotations(const struct destination *destination, const struct model *model,
                       const struct annotation *annotations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct function *function = annotations[i].function;
        if (i > 0)
            print_line(destination, "");
        if (function)
            print_name_heading(destination, function_title(model, function),
                               function_details(function));
        else
            print_heading(destination, annotations[i].path);
        print_figures(destination, &annotations[i].figures, &model->whole);
        print_line(destination, "");
        print_lines(destination, &model->whole, &annotations[i].lines);
    }
    print_legend(destination);
}
