/* A table of text that fits a given width. */
#ifndef ARCTALLY_TOOL_VIEW_TEXT_TABLE_H
#define ARCTALLY_TOOL_VIEW_TEXT_TABLE_H

#include "tool/model/metrics.h"
#include "tool/util/destination.h"
#include "tool/util/numbers.h"

#include <stdint.h>

enum { CELL_SIZE = 40 };

/* The last column takes the room that is left, and is cut to fit. */
struct column {
    char heading[CELL_SIZE];
    bool is_text;   /* aligned to the left */
    bool is_name;   /* for the last column: holds function names, which are shortened to fit */
    unsigned spare; /* when there is no room, the highest goes first; 0 always stays */
    int content;    /* what its cells hold, in the terms of the table's owner */
    enum figure figure;
};

/* Returns the text of one cell, in `buffer` or elsewhere. */
typedef const char *cell_function(const void *rows, size_t row, const struct column *column,
                                  char buffer[CELL_SIZE]);

void print_table(const struct destination *destination, const struct column *columns,
                 size_t column_count, const void *rows, size_t row_count, cell_function *cell);

/* One line, cut to fit. A heading stands out on a terminal. */
void print_line(const struct destination *destination, const char *line);
void print_wrapped(const struct destination *destination, const char *text);
void print_formatted(const struct destination *destination, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void print_heading(const struct destination *destination, const char *line);
/* Says how many rows a table lacks, unless that is 0. */
void print_left_out(const struct destination *destination, size_t count);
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
const char *format_count(char buffer[CELL_SIZE], uint64_t count);

#endif
