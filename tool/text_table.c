#include "text_table.h"

#include "cli.h"
#include "escape.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GAP = 2, WIDEST_INNER_TEXT = 24, NARROWEST_LAST = 24 };

static size_t width_before_last(const size_t *widths, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i + 1 < count; i++)
        total += widths[i] ? widths[i] + GAP : 0;
    return total;
}

/* A column that is left out gets the width 0. */
static void fit(size_t *widths, const struct column *columns, size_t count, size_t room)
{
    size_t last = count - 1;

    for (size_t i = 0; i < last && room != SIZE_MAX; i++)
        if (columns[i].is_text)
            widths[i] = min_of(widths[i], WIDEST_INNER_TEXT);
    while (width_before_last(widths, count) + min_of(widths[last], NARROWEST_LAST) > room) {
        size_t victim = last;
        for (size_t i = 0; i < last; i++)
            if (widths[i] && columns[i].spare > columns[victim].spare)
                victim = i;
        if (victim == last)
            break;
        widths[victim] = 0;
    }
    widths[last] = max_of(room - min_of(room, width_before_last(widths, count)), 1);
}

static void print_cell(FILE *out, const char *text, const struct column *column, size_t width,
                       bool is_last)
{
    if (is_last) {
        write_fitted(out, text, width);
        fputc('\n', out);
    } else if (width && column->is_text) {
        fprintf(out, "%*s", (int)(width + GAP - write_fitted(out, text, width)), "");
    } else if (width) {
        fprintf(out, "%*s%*s", (int)width, text, GAP, "");
    }
}

void print_table(const struct destination *destination, const struct column *columns,
                 size_t column_count, const void *rows, size_t row_count, cell_function *cell)
{
    size_t *widths = allocate(column_count, sizeof *widths);
    char buffer[CELL_SIZE];

    for (size_t i = 0; i < column_count; i++) {
        widths[i] = printable_width(columns[i].heading);
        for (size_t row = 0; row < row_count; row++)
            widths[i] = max_of(widths[i], printable_width(cell(rows, row, i, buffer)));
    }
    fit(widths, columns, column_count, destination->width);

    for (size_t line = 0; line <= row_count; line++)
        for (size_t i = 0; i < column_count; i++)
            print_cell(destination->stream,
                       line ? cell(rows, line - 1, i, buffer) : columns[i].heading, &columns[i],
                       widths[i], i + 1 == column_count);
    free(widths);
}

const char *format_duration(char buffer[CELL_SIZE], double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;

    for (; nanoseconds >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        nanoseconds /= 1000;
    int decimals = nanoseconds < 9.995 ? 2 : nanoseconds < 99.95 ? 1 : 0;
    snprintf(buffer, CELL_SIZE, "%.*f %2s", decimals, nanoseconds, units[unit]);
    return buffer;
}

const char *format_count(char buffer[CELL_SIZE], uint64_t count)
{
    snprintf(buffer, CELL_SIZE, "%" PRIu64, count);
    return buffer;
}
