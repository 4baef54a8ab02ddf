/* A table of text that fits a given width. */
#ifndef ARCTALLY_TOOL_VIEW_TEXT_TABLE_H
#define ARCTALLY_TOOL_VIEW_TEXT_TABLE_H

#include "lib/base/basics.h"
#include "tool/model/model.h"
#include "tool/util/destination.h"
#include "tool/util/numbers.h"

#include <stdint.h>

enum { CELL_SIZE = 40 };

/* Numbers are aligned to the right, and the others to the left. Names are those of functions, in
   the last column, and are shortened to fit. */
enum content { NUMBERS, TEXTS, NAMES };

struct column {
    const char *heading;
    enum content content;
    unsigned spare; /* when there is no room, the highest goes first; 0 always stays */
};

#define COLUMNS(...) ((const struct column[]){__VA_ARGS__, {0}})

/* It gets all its columns first, and then its cells, row by row. The last column takes the room
   that is left, and is cut to fit. */
struct text_table {
    struct zone zone;
    struct table columns; /* struct column */
    struct table figures; /* struct figure_column, for the first columns if they are of figures */
    struct table cells;   /* const char * */
};

/* The columns end with one that has no heading. A new table takes NULL for none. */
struct text_table *new_table(const struct column *columns);
void add_columns(struct text_table *table, const struct column *columns);

/* Each adds the next cell. A text is copied. */
void add_text_cell(struct text_table *table, const char *text);
void add_cell(struct text_table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* These two show "-" unless the number is known. */
void add_count_cell(struct text_table *table, uint64_t count, bool is_known);
void add_duration_cell(struct text_table *table, double nanoseconds, bool is_known);

/* Frees the table. A last line says how many rows were left out, unless that is 0. */
void print_table(const struct destination *destination, struct text_table *table, size_t left_out);

/* One line, cut to fit. A heading stands out on a terminal. */
void print_line(const struct destination *destination, const char *line);
void print_wrapped(const struct destination *destination, const char *text);
void print_formatted(const struct destination *destination, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void print_heading(const struct destination *destination, const char *line);
/* A heading of a function's name and then `details`. The name is shortened to leave them room. */
void print_name_heading(const struct destination *destination, const char *name,
                        const char *details);

/* A time that rests on fewer samples is likely to be off by a third or more, and is marked with a
   leading '~'. */
enum { ENOUGH_SAMPLES = 10 };

static inline bool is_rough(struct amount amount)
{
    return amount.samples > 0 && amount.samples < ENOUGH_SAMPLES;
}

/* A whole profile's figures, as a phrase. */
const char *describe_work(const struct figures *whole);
/* Which snapshots of a log it shows. */
const char *describe_interval(const struct timeline *timeline);
/* One function's figures, on a line. */
void print_figures(const struct destination *destination, const struct figures *figures,
                   const struct figures *whole);
/* Explains the marks that any cell has had since the last legend. */
void print_legend(const struct destination *destination);

/* "-" for a count where only samples saw it. A number that is only a lower bound has a leading '>':
   a plain function's calls, and the zero time of what ran with no sample. */
const char *format_figure(char buffer[CELL_SIZE], const struct figures *figures,
                          enum figure figure);
const char *format_share(char buffer[CELL_SIZE], const struct figures *figures,
                         const struct figures *whole, enum figure figure);

/* For cells. A duration has three digits and a unit, as in "12.5 us". */
const char *format_duration(char buffer[CELL_SIZE], double nanoseconds);
const char *format_bytes(char buffer[CELL_SIZE], double bytes);
const char *format_cell(char buffer[CELL_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
