/* Lays a table's columns out from the table of figures, so that a view names no metric. */
#ifndef ARCTALLY_TOOL_VIEW_COLUMNS_H
#define ARCTALLY_TOOL_VIEW_COLUMNS_H

#include "text_table.h"

/* The contents of a figure's column. A view numbers its other columns from OWN_CONTENT on. */
enum figure_form {
    AS_VALUE,
    AS_SHARE,
    AS_SAMPLES,
    AS_CHANGE, /* between two profiles */
    AS_GROWTH, /* that change, in percent */
    AS_GAIN,   /* in an interval */
    AS_RATE,   /* that gain, per second */
    OWN_CONTENT,
};

/* One column; or, with no heading, one for each figure of this reach. */
struct column_rule {
    const char *heading;
    int content;
    unsigned spare;
    bool is_text, is_name;
    enum reach reach;
};

#define FIGURE_COLUMNS(reach_, form, spare_)                                                       \
    {                                                                                              \
        .content = (form), .spare = (spare_), .reach = (reach_)                                    \
    }
#define NUMBER_COLUMN(heading_, content_, spare_)                                                  \
    {                                                                                              \
        .heading = (heading_), .content = (content_), .spare = (spare_)                            \
    }
/* A column that only a profile with instructions has. */
#define CODE_COLUMN(heading_, content_, spare_)                                                    \
    {                                                                                              \
        .heading = (heading_), .content = (content_), .spare = (spare_), .reach = IN_CODE          \
    }
#define TEXT_COLUMN(heading_, content_, spare_)                                                    \
    {                                                                                              \
        .heading = (heading_), .content = (content_), .spare = (spare_), .is_text = true           \
    }
/* For the last column, when it holds the names of functions. */
#define NAME_COLUMN(heading_, content_, spare_)                                                    \
    {                                                                                              \
        .heading = (heading_), .content = (content_), .spare = (spare_), .is_text = true,          \
        .is_name = true                                                                            \
    }

/* Rules of one reach that stand together keep each figure's columns together. `whole` says
   which figures the profile has. */
void print_by_rules(const struct destination *destination, const struct figures *whole,
                    const struct column_rule *rules, size_t rule_count, const void *rows,
                    size_t row_count, cell_function *cell);

/* The cell of a column whose content is AS_VALUE, AS_SHARE or AS_SAMPLES. */
const char *figure_cell(const struct column *column, const struct figures *figures,
                        const struct figures *whole, char buffer[CELL_SIZE]);

#endif
