#include "text_table.h"

#include "tool/symbols/shorten.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/utc_time.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, WIDEST_INNER_TEXT = 24, NARROWEST_LAST = 24 };

static const char bold[] = "\033[1m", dim[] = "\033[2m", cyan[] = "\033[36m", plain[] = "\033[0m";

enum mark { ROUGH, ESTIMATED, PARTIAL_COUNT, NO_SAMPLE, MARKS };

static const char *const legend[MARKS] = {
    [ROUGH] = "~ rests on fewer than 10 samples, so it is rough",
    [ESTIMATED] = "? is estimated: it is shared out among several callers, or several ways by tail "
                  "calls, or comes from a weighed sample",
    [PARTIAL_COUNT] = "> before a count: it holds only the calls from instrumented code",
    [NO_SAMPLE] = "> before a zero time: it ran, but no sample fell there",
};
_Static_assert(ENOUGH_SAMPLES == 10, "the legend has this number");
static bool is_mark_used[MARKS];

struct text_table *new_table(const struct column *columns)
{
    struct text_table *table = allocate(1, sizeof *table);

    table->columns = LIST(&table->zone, struct column);
    table->cells = LIST(&table->zone, const char *);
    add_columns(table, columns);
    return table;
}

void add_columns(struct text_table *table, const struct column *columns)
{
    for (; columns && columns->heading; columns++)
        add_record(&table->columns, columns);
}

void add_text_cell(struct text_table *table, const char *text)
{
    add_record(&table->cells, &(const char *){copy_in(&table->zone, text)});
}

void add_cell(struct text_table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_listed(format, arguments);
    va_end(arguments);
    add_text_cell(table, text);
    free(text);
}

void add_count_cell(struct text_table *table, uint64_t count, bool is_known)
{
    add_text_cell(table, is_known ? format_cell((char[CELL_SIZE]){0}, "%" PRIu64, count) : "-");
}

void add_duration_cell(struct text_table *table, double nanoseconds, bool is_known)
{
    add_text_cell(table, is_known ? format_duration((char[CELL_SIZE]){0}, nanoseconds) : "-");
}

/* Returns whether the number has a mark, which the legend will then explain. */
static bool note_mark(const char *number)
{
    enum mark mark = number[0] == '~'      ? ROUGH
                     : number[0] == '?'    ? ESTIMATED
                     : number[0] != '>'    ? MARKS
                     : strchr(number, '.') ? NO_SAMPLE
                                           : PARTIAL_COUNT;
    if (mark != MARKS)
        is_mark_used[mark] = true;
    return mark != MARKS;
}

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
        if (columns[i].content != NUMBERS)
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
    widths[last] = max_of(excess_over(room, width_before_last(widths, count)), 1);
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
    bool is_text = column->content != NUMBERS;
    bool is_marked = width && !is_text && note_mark(text);
    const char *style = is_heading ? bold : is_marked ? dim : is_text && !is_last ? cyan : NULL;
    if (!width)
        return;
    if (!is_text && !is_last)
        pad(out, excess_over(width, printable_width(text)));
    if (style)
        set_style(destination, style);
    size_t used = write_fitted(out, text, width);
    if (style)
        set_style(destination, plain);
    if (is_last)
        putc_unlocked('\n', out);
    else
        pad(out, GAP + (is_text ? width - used : 0));
}

/* They are shortened together, so that they stay distinct. */
static void shorten_names(struct text_table *table, size_t width)
{
    size_t count = table->columns.count, rows = table->cells.count / count;
    const char **cells = table->cells.records;
    const char **names = allocate_in(&table->zone, rows, sizeof *names);

    for (size_t row = 0; row < rows; row++)
        names[row] = cells[(row + 1) * count - 1];
    names = shortened_names(&table->zone, names, rows, width);
    for (size_t row = 0; row < rows; row++)
        cells[(row + 1) * count - 1] = names[row];
}

void print_table(const struct destination *destination, struct text_table *table, size_t left_out)
{
    const struct column *columns = table->columns.records;
    const char **cells = table->cells.records;
    size_t count = table->columns.count, last = count - 1;
    size_t *widths = allocate_in(&table->zone, count, sizeof *widths);

    for (size_t i = 0; i < count; i++)
        widths[i] = printable_width(columns[i].heading);
    for (size_t first = 0; first < table->cells.count; first += count)
        for (size_t i = 0; i < count; i++)
            widths[i] = max_of(widths[i], printable_width(cells[first + i]));
    fit(widths, columns, count, destination->width);
    if (columns[last].content == NAMES && destination->width != SIZE_MAX)
        shorten_names(table, widths[last]);
    for (size_t i = 0; i < count; i++)
        print_cell(destination, columns[i].heading, &columns[i], widths[i], i == last, true);
    for (size_t first = 0; first < table->cells.count; first += count)
        for (size_t i = 0; i < count; i++)
            print_cell(destination, cells[first + i], &columns[i], widths[i], i == last, false);
    if (left_out)
        print_formatted(destination, "(and %zu more)", left_out);
    zone_release(&table->zone);
    free(table);
}

void print_line(const struct destination *destination, const char *line)
{
    write_fitted(destination->stream, line, destination->width);
    fputc('\n', destination->stream);
}

void print_formatted(const struct destination *destination, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *line = format_listed(format, arguments);
    va_end(arguments);
    print_line(destination, line);
    free(line);
}

void print_heading(const struct destination *destination, const char *line)
{
    set_style(destination, bold);
    write_fitted(destination->stream, line, destination->width);
    set_style(destination, plain);
    fputc('\n', destination->stream);
}

void print_name_heading(const struct destination *destination, const char *name,
                        const char *details)
{
    struct zone zone = {0};
    size_t width = destination->width;
    size_t room =
        max_of(excess_over(width, printable_width(details)), min_of(width, NARROWEST_LAST));

    print_heading(destination,
                  format_in(&zone, "%s%s", *shortened_names(&zone, &name, 1, room), details));
    zone_release(&zone);
}

/* A zero time is exact only for what is known not to have run. */
static const char *mark_of(const struct figures *figures, enum figure figure)
{
    bool has_not_run = figures->is_counted[CALL_COUNT] && !was_seen(figures);

    if (figure == CALL_COUNT)
        return figures->lacks_plain_callers ? ">" : "";
    if (!figures->of[figure].value)
        return figure_kinds[figure].own == SELF_TIME && !has_not_run ? ">" : "";
    if ((figure == TOTAL_TIME && is_estimated(figures)) ||
        (figure == TOTAL_INSTRUCTIONS && figures->has_shared_callees) ||
        (figure_kinds[figure].is_metered && figures->of[figure].samples))
        return "?";
    return is_rough(figures->of[figure]) ? "~" : "";
}

const char *describe_work(const struct figures *whole)
{
    const char *text = format_string("%.3f s of CPU time", in_seconds(whole->of[SELF_TIME].value));

    if (is_measured(whole, SELF_WAIT))
        text = format_string("%s, %.3f s of waiting", text, in_seconds(whole->of[SELF_WAIT].value));
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_optional_count(whole, figure) && figure_kinds[figure].own == figure &&
            (!is_of_heap(figure) || figure == SELF_ALLOCATIONS))
            text = format_string("%s, %" PRIu64 " %s", text, whole->of[figure].value,
                                 figure == LIBRARY_WORK ? "in the library"
                                                        : figure_kinds[figure].name);
    return format_string("%s, %" PRIu64 " calls", text, whole->of[CALL_COUNT].value);
}

const char *describe_interval(const struct timeline *timeline)
{
    char end[UTC_TIME_SIZE];

    format_utc_time(end, timeline->to_ns);
    if (!timeline->range.from)
        return format_string("Up to snapshot %" PRIu64 ", at %s", timeline->range.to, end);
    return format_string("From snapshot %" PRIu64 " to %" PRIu64 ": %.3f s, up to %s",
                         timeline->range.from, timeline->range.to,
                         in_seconds(excess_over(timeline->to_ns, timeline->from_ns)), end);
}

void print_figures(const struct destination *destination, const struct figures *figures,
                   const struct figures *whole)
{
    const char *line = "";
    char value[CELL_SIZE], share[CELL_SIZE];

    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const struct figure_kind *kind = &figure_kinds[figure];
        if (!is_in_tables(whole, figure))
            continue;
        const char *number = format_figure(value, figures, figure);
        note_mark(number);
        line = format_string("%s%s%s %s%s", line, figure ? ", " : "", kind->name, number,
                             kind->unit == UNIT_NANOSECONDS ? " s" : "");
        if (kind->reach != ON_ARCS && is_known(figures, figure))
            line = format_string("%s (%s%%)", line, format_share(share, figures, whole, figure));
    }
    print_line(destination, line);
}

void print_legend(const struct destination *destination)
{
    for (enum mark mark = 0; mark < MARKS; mark++)
        if (is_mark_used[mark])
            print_line(destination, legend[mark]);
    memset(is_mark_used, 0, sizeof is_mark_used);
}

const char *format_figure(char buffer[CELL_SIZE], const struct figures *figures, enum figure figure)
{
    struct amount amount = figures->of[figure];

    if (!is_known(figures, figure))
        return "-";
    if (figure_kinds[figure].unit == UNIT_COUNT)
        return format_cell(buffer, "%s%" PRIu64, mark_of(figures, figure), amount.value);
    if (figure_kinds[figure].unit == UNIT_BYTES)
        return format_cell(buffer, "%s%.32s", mark_of(figures, figure),
                           format_bytes((char[CELL_SIZE]){0}, (double)amount.value));
    return format_cell(buffer, "%s%.3f", mark_of(figures, figure), in_seconds(amount.value));
}

const char *format_share(char buffer[CELL_SIZE], const struct figures *figures,
                         const struct figures *whole, enum figure figure)
{
    struct amount amount = figures->of[figure];

    if (!is_known(figures, figure))
        return "-";
    return format_cell(buffer, "%s%.1f", mark_of(figures, figure),
                       amount.value ? percent_of(amount.value, whole->of[figure].value) : 0);
}

/* Each unit is a thousand of the one before, and NULL ends them. */
static const char *format_in_units(char buffer[CELL_SIZE], double value, const char *const *units,
                                   bool is_whole)
{
    for (; value >= 999.5 && units[1]; units++, is_whole = false)
        value /= 1000;
    int decimals = is_whole ? 0 : value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
    return format_cell(buffer, "%.*f %s", decimals, value, *units);
}

const char *format_duration(char buffer[CELL_SIZE], double nanoseconds)
{
    return format_in_units(buffer, nanoseconds, (const char *[]){"ns", "us", "ms", " s", NULL},
                           false);
}

const char *format_bytes(char buffer[CELL_SIZE], double bytes)
{
    return format_in_units(buffer, bytes, (const char *[]){"B", "kB", "MB", "GB", "TB", NULL},
                           true);
}

const char *format_cell(char buffer[CELL_SIZE], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(buffer, CELL_SIZE, format, arguments);
    va_end(arguments);
    return buffer;
}

/* The answer is the one line that must not be cut. */
void print_wrapped(const struct destination *destination, const char *text)
{
    while (strlen(text) > destination->width) {
        const char *blank = memrchr(text, ' ', destination->width + 1);
        if (!blank)
            break;
        print_heading(destination, format_string("%.*s", (int)(blank - text), text));
        text = blank + 1;
    }
    print_heading(destination, text);
}
