#include "top_interval.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/view/text_table.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *const top_order_names[] = {"self", "total", "rate", "calls", "name", NULL};

/* A live profile is not read at one instant, so a figure can seem to go back. */
static uint64_t gain_of(uint64_t before, uint64_t after)
{
    return after - min_of(before, after);
}

static struct span span_gain(struct span before, struct span after)
{
    return (struct span){gain_of(before.nanoseconds, after.nanoseconds),
                         gain_of(before.samples, after.samples)};
}

/* Plain code goes by the name that was called, so a first call can rename it, and move the calls of
   its aliases to other rows. */
static bool has_renamed_function(const struct reading *before, const struct reading *after)
{
    EACH (const struct function_totals, now, &after->functions) {
        const struct function_totals *then = table_find(&before->functions, now);
        if (then && then->figures.calls &&
            strcmp(before->strings + then->name, after->strings + now->name) != 0)
            return true;
    }
    return false;
}

static void add_gains(struct interval *interval, const struct reading *before)
{
    const struct reading *after = interval->reading;
    bool have_calls_moved = has_renamed_function(before, after);

    interval->nanoseconds = gain_of(before->summary.taken_ns, after->summary.taken_ns);
    interval->cpu = span_gain(before->summary.cpu, after->summary.cpu);
    for (size_t i = 0; i < interval->row_count; i++) {
        struct interval_row *row = &interval->rows[i];
        const struct function_totals *now = row->totals;
        const struct function_totals *then = table_find(&before->functions, now);
        struct figures old = then ? then->figures : (struct figures){0};
        bool is_new_name =
            then ? strcmp(before->strings + then->name, after->strings + now->name) != 0
                 : !now->identity.address;

        row->gain.self = span_gain(old.self, now->figures.self);
        row->gain.total = span_gain(old.total, now->figures.total);
        row->gain.has_calls = now->figures.has_calls && !(have_calls_moved && is_new_name);
        row->gain.calls = row->gain.has_calls ? gain_of(old.calls, now->figures.calls) : 0;
        interval->calls += row->gain.calls;
    }
}

/* A reading made during a reset can have the new counts and the old epoch. */
static bool is_reset_between(const struct reading_summary *before,
                             const struct reading_summary *after)
{
    return before->epoch != after->epoch || after->calls < before->calls;
}

void interval_advance(struct interval *interval, struct reading *reading)
{
    struct reading *before = interval->reading;
    struct interval_row *old_rows = interval->rows;

    *interval = (struct interval){
        .reading = reading,
        .rows = allocate(reading->functions.count, sizeof *interval->rows),
        .row_count = reading->functions.count,
        .was_reset = before && is_reset_between(&before->summary, &reading->summary),
    };
    for (size_t i = 0; i < interval->row_count; i++)
        interval->rows[i].totals = table_at(&reading->functions, i);
    /* A reset may have been of one process alone, so the totals since are no measure either. */
    if (before && !interval->was_reset)
        add_gains(interval, before);
    reading_free(before);
    free(old_rows);
}

struct sorting {
    enum top_order order;
    const char *strings;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct interval_row *a = left;
    const struct interval_row *b = right;
    const struct sorting *sorting = context;
    const int orders[] = {
        [ORDER_SELF] = compare_descending(a->gain.self.nanoseconds, b->gain.self.nanoseconds),
        [ORDER_TOTAL] = compare_descending(a->gain.total.nanoseconds, b->gain.total.nanoseconds),
        [ORDER_RATE] = compare_descending(a->gain.calls, b->gain.calls),
        [ORDER_CALLS] = compare_descending(a->totals->figures.calls, b->totals->figures.calls),
    };

    if (sorting->order != ORDER_NAME) {
        const enum top_order keys[] = {sorting->order, ORDER_RATE, ORDER_TOTAL, ORDER_CALLS};
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (orders[keys[i]])
                return orders[keys[i]];
    }
    int order = strcmp(sorting->strings + a->totals->name, sorting->strings + b->totals->name);
    return order ? order
                 : memcmp(&a->totals->identity, &b->totals->identity, sizeof a->totals->identity);
}

void interval_sort(struct interval *interval, enum top_order order)
{
    qsort_r(interval->rows, interval->row_count, sizeof *interval->rows, compare_rows,
            &(struct sorting){order, interval->reading->strings});
}

static const char *format_rate(char buffer[CELL_SIZE], uint64_t calls, uint64_t nanoseconds)
{
    double rate = (double)calls / in_seconds(nanoseconds);
    int decimals = !calls || rate >= 99.95 ? 0 : rate >= 0.995 ? 1 : 3;

    snprintf(buffer, CELL_SIZE, "%.*f", decimals, rate);
    return buffer;
}

static const char *state_of(const struct reading_summary *summary)
{
    if (summary->has_ended)
        return "the program has ended";
    if (!summary->live_arenas)
        return "running; no instrumented process just now";
    if (summary->paused_arenas == summary->live_arenas)
        return "profiling is off ('arctally ctl on' starts it)";
    return summary->paused_arenas ? "running; profiling is off in some processes" : "running";
}

static void print_sums(const struct destination *destination, const struct interval *interval)
{
    char line[160];
    char rate[CELL_SIZE];

    if (!interval->nanoseconds) {
        print_line(destination, interval->was_reset
                                    ? "the counts were reset, so this interval has no rates"
                                    : "totals so far; rates need a second reading");
        return;
    }
    snprintf(line, sizeof line, "last %.2f s: %s calls/s, %.1f%% of one CPU",
             in_seconds(interval->nanoseconds),
             format_rate(rate, interval->calls, interval->nanoseconds),
             percent_of(interval->cpu.nanoseconds, interval->nanoseconds));
    print_line(destination, line);
}

void print_interval_summary(const struct destination *destination, const struct interval *interval)
{
    const struct reading_summary *summary = &interval->reading->summary;
    char line[1024];
    char clock[16] = "";
    struct tm parts;

    if (localtime_r(&summary->time_of_day, &parts))
        strftime(clock, sizeof clock, "%T", &parts);
    snprintf(line, sizeof line, "%s  %s", clock, state_of(summary));
    print_line(destination, line);
    print_sums(destination, interval);
    snprintf(line, sizeof line, "warning%s: %s",
             summary->warning_count > 1 ? " ('arctally report' has more)" : "",
             interval->reading->strings + summary->warning);
    print_line(destination, summary->warning_count ? line : "");
}

enum { SELF_SHARE, TOTAL_SHARE, RATE, NEW_CALLS, CALLS, MODULE, NAME };

static const struct column columns[] = {
    [SELF_SHARE] = {"self%", false, 1}, [TOTAL_SHARE] = {"total%", false, 3},
    [RATE] = {"calls/s", false, 0},     [NEW_CALLS] = {"+calls", false, 5},
    [CALLS] = {"calls", false, 2},      [MODULE] = {"module", true, 4},
    [NAME] = {"function", true, 0},
};

struct page {
    const struct interval *interval;
    size_t first;
};

static const char *cell(const void *rows, size_t index, size_t column, char buffer[CELL_SIZE])
{
    const struct page *page = rows;
    const struct interval *interval = page->interval;
    const struct interval_row *row = &interval->rows[page->first + index];

    if (column < CALLS && !interval->nanoseconds)
        return "-";
    switch (column) {
    case SELF_SHARE:
        return format_share(buffer, row->gain.self, interval->cpu);
    case TOTAL_SHARE:
        return format_share(buffer, row->gain.total, interval->cpu);
    case RATE:
        return row->gain.has_calls ? format_rate(buffer, row->gain.calls, interval->nanoseconds)
                                   : "-";
    case NEW_CALLS:
        return format_calls(buffer, &row->gain);
    case CALLS:
        return format_calls(buffer, &row->totals->figures);
    case MODULE:
        return interval->reading->strings + row->totals->module;
    default:
        return interval->reading->strings + row->totals->name;
    }
}

void print_interval_rows(const struct destination *destination, const struct interval *interval,
                         size_t first, size_t count)
{
    print_table(destination, columns, COUNT_OF(columns), &(struct page){interval, first}, count,
                cell);
}
