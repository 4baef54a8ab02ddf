/* A table of text that fits a given width. */
#ifndef ARCTALLY_TOOL_VIEW_TEXT_TABLE_H
#define ARCTALLY_TOOL_VIEW_TEXT_TABLE_H

#include "tool/model/model.h"
#include "tool/util/destination.h"

#include <stdint.h>

enum { CELL_SIZE = 40 };

/* The last column takes the room that is left, and is cut to fit. */
struct column {
    const char *heading;
    bool is_text;   /* aligned to the left */
    unsigned spare; /* when there is no room, the highest goes first; 0 always stays */
};

/* Returns the text of one cell, in `buffer` or elsewhere. */
typedef const char *cell_function(const void *rows, size_t row, size_t column,
                                  char buffer[CELL_SIZE]);

void print_table(const struct destination *destination, const struct column *columns,
                 size_t column_count, const void *rows, size_t row_count, cell_function *cell);

/* One line, cut to fit. A heading stands out on a terminal. */
void print_line(const struct destination *destination, const char *line);
void print_heading(const struct destination *destination, const char *line);

/* A time that rests on fewer samples is likely to be off by a third or more, and is marked with a
   leading '~'. */
enum { ENOUGH_SAMPLES = 10 };

static inline bool is_rough(struct span span)
{
    return span.samples > 0 && span.samples < ENOUGH_SAMPLES;
}

/* One function's calls and time, on a line. */
void print_figures(const struct destination *destination, const struct figures *figures,
                   struct span cpu);
/* Explains the mark, if any cell so far has had it. */
void print_legend(const struct destination *destination);

const char *format_seconds(char buffer[CELL_SIZE], struct span span);
const char *format_share(char buffer[CELL_SIZE], struct span span, struct span whole);
/* "-" where only samples saw it. */
const char *format_calls(char buffer[CELL_SIZE], const struct figures *figures);

/* For cells. A duration has three digits and a unit, as in "12.5 us". */
const char *format_duration(char buffer[CELL_SIZE], double nanoseconds);
const char *format_count(char buffer[CELL_SIZE], uint64_t count);

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0.0;
}

static inline double in_seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

#endif
