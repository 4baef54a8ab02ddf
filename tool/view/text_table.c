#include "text_table.h"

#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GAP = 2, WIDEST_INNER_TEXT = 24, NARROWEST_LAST = 24 };

static const char bold[] = "\033[1m", dim[] = "\033[2m", cyan[] = "\033[36m", plain[] = "\033[0m";
static bool has_rough_cells;

static void set_style(const struct destination *destination, const char *style)
{
    if (destination->has_colour)
        fputs(style, destination->stream);
}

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

static void pad(FILE *out, size_t count)
{
    while (count-- > 0)
        putc_unlocked(' ', out);
}

static void print_cell(const struct destination *destination, const char *text,
                       const struct column *column, size_t width, bool is_last, bool is_heading)
{
    FILE *out = destination->stream;
    bool is_marked = !column->is_text && text[0] == '~';
    const char *style = is_heading                    ? bold
                        : is_marked                   ? dim
                        : column->is_text && !is_last ? cyan
                                                      : NULL;
    if (!width)
        return;
    has_rough_cells |= is_marked;
    if (!column->is_text && !is_last)
        pad(out, width - min_of(width, printable_width(text)));
    if (style)
        set_style(destination, style);
    size_t used = write_fitted(out, text, width);
    if (style)
        set_style(destination, plain);
    if (is_last)
        putc_unlocked('\n', out);
    else
        pad(out, GAP + (column->is_text ? width - used : 0));
}

void print_table(const struct destination *destination, const struct column *columns,
                 size_t column_count, const void *rows, size_t row_count, cell_function *cell)
{
    size_t *widths = allocate(column_count, sizeof *widths);
    char buffer[CELL_SIZE];

    for (size_t i = 0; i < column_count; i++)
        widths[i] = printable_width(columns[i].heading);
    for (size_t row = 0; row < row_count; row++)
        for (size_t i = 0; i < column_count; i++)
            widths[i] = max_of(widths[i], printable_width(cell(rows, row, i, buffer)));
    fit(widths, columns, column_count, destination->width);

    for (size_t line = 0; line <= row_count; line++)
        for (size_t i = 0; i < column_count; i++)
            print_cell(destination, line ? cell(rows, line - 1, i, buffer) : columns[i].heading,
                       &columns[i], widths[i], i + 1 == column_count, line == 0);
    free(widths);
}

void print_line(const struct destination *destination, const char *line)
{
    write_fitted(destination->stream, line, destination->width);
    fputc('\n', destination->stream);
}

void print_heading(const struct destination *destination, const char *line)
{
    set_style(destination, bold);
    write_fitted(destination->stream, line, destination->width);
    set_style(destination, plain);
    fputc('\n', destination->stream);
}

void print_figures(const struct destination *destination, const struct figures *figures,
                   struct span cpu)
{
    char cells[5][CELL_SIZE];

    has_rough_cells |= is_rough(figures->self) || is_rough(figures->total);
    print_line(destination, format_string("calls %s, self %s s (%s%%), total %s s (%s%%)",
                                          format_calls(cells[0], figures),
                                          format_seconds(cells[1], figures->self),
                                          format_share(cells[2], figures->self, cpu),
                                          format_seconds(cells[3], figures->total),
                                          format_share(cells[4], figures->total, cpu)));
}

void print_legend(const struct destination *destination)
{
    if (has_rough_cells)
        print_line(destination, format_string("~ rests on fewer than %d samples, so it is rough",
                                              ENOUGH_SAMPLES));
}

const char *format_seconds(char buffer[CELL_SIZE], struct span span)
{
    if (!span.nanoseconds)
        return "0.000";
    snprintf(buffer, CELL_SIZE, "%s%.3f", is_rough(span) ? "~" : "", in_seconds(span.nanoseconds));
    return buffer;
}

const char *format_share(char buffer[CELL_SIZE], struct span span, struct span whole)
{
    if (!span.nanoseconds)
        return "0.0";
    snprintf(buffer, CELL_SIZE, "%s%.1f", is_rough(span) ? "~" : "",
             percent_of(span.nanoseconds, whole.nanoseconds));
    return buffer;
}

const char *format_calls(char buffer[CELL_SIZE], const struct figures *figures)
{
    return figures->has_calls ? format_count(buffer, figures->calls) : "-";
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
