/* Lays a table's columns out from the table of figures, so that a view names no metric. */
#ifndef ARCTALLY_TOOL_VIEW_COLUMNS_H
#define ARCTALLY_TOOL_VIEW_COLUMNS_H

#include "text_table.h"

/* The contents of a figure's column. */
enum figure_form {
    AS_VALUE,
    AS_SHARE,
    AS_SAMPLES,
    AS_CHANGE, /* between two profiles */
    AS_GROWTH, /* that change, in percent */
    AS_GAIN,   /* in an interval */
    AS_RATE,   /* that gain, per second */
};

/* It stands for a column for each figure of this reach. */
struct column_rule {
    enum reach reach;
    enum figure_form form;
    unsigned spare;
};

struct figure_column {
    enum figure figure;
    enum figure_form form;
};

/* A table that starts with such columns, for the figures that `whole` says the profile has. Rules
   of one reach that stand together keep each figure's columns together. */
struct text_table *new_figure_table(const struct figures *whole, const struct column_rule *rules,
                                    size_t count);

/* The cell of a column whose form is AS_VALUE, AS_SHARE or AS_SAMPLES. */
const char *figure_cell(const struct figure_column *column, const struct figures *figures,
                        const struct figures *whole, char buffer[CELL_SIZE]);
/* Adds that cell for each of the table's figures. */
void add_figure_cells(struct text_table *table, const struct figures *figures,
                      const struct figures *whole);

/* The last columns of a table of source lines, and their cells. */
#define LINE_COLUMNS COLUMNS({"file", TEXTS, 0}, {"line", NUMBERS, 0}, {"function", NAMES, 0})
void add_line_cells(struct text_table *table, const struct model *model, struct position position);

#endif
