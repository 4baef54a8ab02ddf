#include "top_interval.h"

#include "tool/symbols/shorten.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/view/columns.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *const top_order_names[] = {"self", "total",  "rate",     "calls", "name",
                                       "wait", "leaked", "syscalls", NULL};
const enum figure top_order_figures[] = {
    [ORDER_SELF] = SELF_TIME,     [ORDER_TOTAL] = TOTAL_TIME,       [ORDER_RATE] = CALL_COUNT,
    [ORDER_CALLS] = CALL_COUNT,   [ORDER_NAME] = CALL_COUNT,        [ORDER_WAIT] = TOTAL_WAIT,
    [ORDER_LEAKED] = SELF_LEAKED, [ORDER_SYSCALLS] = TOTAL_SYSCALLS};

static struct figures gains_of(const struct figures *before, const struct figures *after)
{
    struct figures gains = *after;

    for (enum figure figure = 0; figure < FIGURES; figure++)
        gains.of[figure] =
            (struct amount){excess_over(after->of[figure].value, before->of[figure].value),
                            excess_over(after->of[figure].samples, before->of[figure].samples)};
    return gains;
}

/* Plain code goes by the name that was called, so a first call can rename it, and move the calls of
   its aliases to other rows. */
static bool has_renamed_function(const struct reading *before, const struct reading *after)
{
    EACH (const struct function_totals, now, &after->functions) {
        const struct function_totals *then = table_find(&before->functions, now);
        if (then && then->figures.of[CALL_COUNT].value &&
            !has_suffix(now->name, PARTLY_INLINED_MARK) && strcmp(then->name, now->name) != 0)
            return true;
    }
    return false;
}

static void add_gains(struct interval *interval, const struct reading *before)
{
    const struct reading *after = interval->reading;
    bool have_calls_moved = has_renamed_function(before, after);

    interval->nanoseconds = excess_over(after->summary.taken_ns, before->summary.taken_ns);
    interval->whole = gains_of(&before->summary.whole, &after->summary.whole);
    interval->whole.of[CALL_COUNT].value = 0;
    for (size_t i = 0; i < interval->row_count; i++) {
        struct interval_row *row = &interval->rows[i];
        const struct function_totals *now = row->totals;
        const struct function_totals *then = table_find(&before->functions, now);
        bool is_new_name = then ? strcmp(then->name, now->name) != 0 : !now->has_address;

        row->gain = gains_of(then ? &then->figures : &(struct figures){0}, &now->figures);
        if (have_calls_moved && is_new_name) {
            row->gain.is_counted[CALL_COUNT] = false;
            row->gain.of[CALL_COUNT].value = 0;
        }
        interval->whole.of[CALL_COUNT].value += row->gain.of[CALL_COUNT].value;
    }
}

/* A reading made during a reset can have the new counts and the old epoch. */
static bool is_reset_between(const struct reading_summary *before,
                             const struct reading_summary *after)
{
    return before->epoch != after->epoch ||
           after->whole.of[CALL_COUNT].value < before->whole.of[CALL_COUNT].value;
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

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct interval_row *a = left;
    const struct interval_row *b = right;
    enum top_order key = *(enum top_order *)context;
    int by_calls = compare_descending(a->totals->figures.of[CALL_COUNT].value,
                                      b->totals->figures.of[CALL_COUNT].value);
    int by_figures =
        FIRST_ORDER(key == ORDER_CALLS ? by_calls : 0,
                    compare_figures(&a->gain, &b->gain, top_order_figures[key]), by_calls);

    return FIRST_ORDER(key == ORDER_NAME ? 0 : by_figures, strcmp(a->totals->name, b->totals->name),
                       compare_ascending(a->totals->identity, b->totals->identity));
}

void interval_sort(struct interval *interval, enum top_order order)
{
    interval->order = order;
    qsort_r(interval->rows, interval->row_count, sizeof *interval->rows, compare_rows, &order);
}

static const char *format_rate(char buffer[CELL_SIZE], uint64_t calls, uint64_t nanoseconds)
{
    double rate = (double)calls / in_seconds(nanoseconds);
    int decimals = !calls || rate >= 99.95 ? 0 : rate >= 0.995 ? 1 : 3;

    return format_cell(buffer, "%.*f", decimals, rate);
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
    char rate[CELL_SIZE];

    if (interval->nanoseconds)
        print_formatted(
            destination, "last %.2f s: %s calls/s, %.1f%% of one CPU",
            in_seconds(interval->nanoseconds),
            format_rate(rate, interval->whole.of[CALL_COUNT].value, interval->nanoseconds),
            percent_of(interval->whole.of[SELF_TIME].value, interval->nanoseconds));
    else
        print_line(destination, interval->was_reset
                                    ? "the counts were reset, so this interval has no rates"
                                    : "totals so far; rates need a second reading");
}

void print_interval_summary(const struct destination *destination, const struct interval *interval)
{
    const struct reading_summary *summary = &interval->reading->summary;
    char clock[16] = "";
    struct tm parts;

    if (localtime_r(&summary->time_of_day, &parts))
        strftime(clock, sizeof clock, "%T", &parts);
    print_formatted(destination, "%s  %s", clock, state_of(summary));
    print_sums(destination, interval);
    if (!is_measured(&summary->whole, top_order_figures[interval->order]))
        print_formatted(destination,
                        "warning: not sorted by %s, which the run has not recorded so far",
                        top_order_names[interval->order]);
    else if (summary->warning_count)
        print_formatted(destination, "warning%s: %s",
                        summary->warning_count > 1 ? " ('arctally report' has more)" : "",
                        summary->warning);
    else
        print_line(destination, "");
}

static const char *cell_of(const struct interval *interval, const struct interval_row *row,
                           const struct figure_column *column, char buffer[CELL_SIZE])
{
    if (column->form == AS_VALUE)
        return format_figure(buffer, &row->totals->figures, column->figure);
    if (!interval->nanoseconds || !is_known(&row->gain, column->figure))
        return "-";
    /* Waits and system calls are saved now and then, so a short interval may have heard of none.
     */
    if ((column->figure == TOTAL_WAIT || column->figure == TOTAL_SYSCALLS) &&
        !interval->whole.of[column->figure].value)
        return "-";
    if (column->form == AS_RATE)
        return format_rate(buffer, row->gain.of[column->figure].value, interval->nanoseconds);
    return figure_cell(column, &row->gain, &interval->whole, buffer);
}

void print_interval_rows(const struct destination *destination, const struct interval *interval,
                         size_t first, size_t count)
{
    static const struct column_rule rules[] = {{AT_TOP, AS_SHARE, 1},  {ON_STACK, AS_SHARE, 3},
                                               {ON_STACK, AS_GAIN, 2}, {ON_ARCS, AS_RATE, 0},
                                               {ON_ARCS, AS_GAIN, 5},  {ON_ARCS, AS_VALUE, 2},
                                               {IN_CODE, AS_RATE, 3}};
    struct text_table *table =
        new_figure_table(&interval->reading->summary.whole, rules, COUNT_OF(rules));
    char buffer[CELL_SIZE];

    add_columns(table, COLUMNS({"module", TEXTS, 4}, {"function", NAMES, 0}));
    for (size_t i = first; i < first + count; i++) {
        EACH (const struct figure_column, column, &table->figures)
            add_text_cell(table, cell_of(interval, &interval->rows[i], column, buffer));
        add_text_cell(table, interval->rows[i].totals->module);
        add_text_cell(table, interval->rows[i].totals->name);
    }
    print_table(destination, table, 0);
}
