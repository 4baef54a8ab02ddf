#include "annotation_table.h"

#include "columns.h"
#include "lib/base/system.h"
#include "tool/model/lookup.h"

enum { EXECUTIONS = OWN_CONTENT, LINE, TEXT };

static const struct column_rule columns[] = {
    FIGURE_COLUMNS(AT_TOP, AS_SAMPLES, 1), FIGURE_COLUMNS(AT_TOP, AS_VALUE, 3),
    FIGURE_COLUMNS(ON_STACK, AS_VALUE, 2), FIGURE_COLUMNS(ON_ARCS, AS_VALUE, 0),
    FIGURE_COLUMNS(IN_CODE, AS_VALUE, 1),  CODE_COLUMN("executions", EXECUTIONS, 0),
    NUMBER_COLUMN("line", LINE, 0),        TEXT_COLUMN("source", TEXT, 0),
};

static const char *cell(const void *rows, size_t row, const struct column *column,
                        char buffer[CELL_SIZE])
{
    const struct annotated_line *line = table_at(rows, row);
    struct amount amount = line->figures.of[column->figure];

    if (column->content == EXECUTIONS)
        return line->executions.is_counted ? format_count(buffer, line->executions.count) : "";
    if (column->content == LINE)
        return line->number ? format_count(buffer, line->number) : "-";
    if (column->content == TEXT)
        return line->text ? line->text : line->number ? "" : "(no line is known)";
    bool is_blank = !(column->content == AS_SAMPLES ? amount.samples : amount.value) &&
                    !line->figures.is_counted[column->figure];
    return is_blank ? "" : figure_cell(column, &line->figures, NULL, buffer);
}

void write_annotations(const struct destination *destination, const struct model *model,
                       const struct annotation *annotations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct table *lines = &annotations[i].lines;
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
        print_by_rules(destination, &model->whole, columns, COUNT_OF(columns), lines, lines->count,
                       cell);
    }
    print_legend(destination);
}
