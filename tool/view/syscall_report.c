#include "syscall_report.h"

#include "text_table.h"
#include "tool/input/syscall_set.h"
#include "tool/symbols/names.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHARE, SECONDS, CALLS, ERRORS, PER_CALL, NAME, MODULE, FUNCTION };

static const struct column columns[] = {
    {"wall%", .content = SHARE, .spare = 2},
    {"wall s", .content = SECONDS},
    {"calls", .content = CALLS, .spare = 1},
    {"errors", .content = ERRORS, .spare = 3},
    {"per call", .content = PER_CALL, .spare = 5},
    {"system call", .content = NAME, .is_text = true},
    {"module", .content = MODULE, .is_text = true, .spare = 4},
    {"led to by", .content = FUNCTION, .is_text = true, .is_name = true},
};

struct listing {
    const struct table *rows;
    uint64_t nanoseconds;
};

static const char *name_of(const struct syscall_sheet *sheet, const struct syscall_count *count)
{
    const struct syscall_name *entry = table_find(&sheet->names, &count->number);

    if (count->flags & SYSCALL_32_BIT)
        return format_string("%" PRIu32 " (32-bit)", count->number);
    return entry && entry->name ? sheet_text(sheet, entry->name)
                                : format_string("%" PRIu32, count->number);
}

static int compare_calls(const void *a, const void *b)
{
    return strcmp(((const struct syscall_row *)a)->name, ((const struct syscall_row *)b)->name);
}

static int compare_origins(const void *left, const void *right)
{
    const struct syscall_row *a = left;
    const struct syscall_row *b = right;

    int order = compare_calls(a, b);
    if (!order)
        order = strcmp(a->function, b->function);
    if (!order)
        order = strcmp(a->module, b->module);
    return order ? order : compare_ascending(a->address, b->address);
}

static int compare_times(const void *a, const void *b)
{
    int order = compare_descending(((const struct syscall_row *)a)->figures.nanoseconds,
                                   ((const struct syscall_row *)b)->figures.nanoseconds);
    return order ? order : compare_origins(a, b);
}

static void accumulate(struct syscall_figures *sum, struct syscall_figures more)
{
    sum->calls += more.calls;
    sum->errors += more.errors;
    sum->nanoseconds += more.nanoseconds;
}

static struct table add_up(struct table *rows, int (*compare)(const void *, const void *))
{
    struct table sums = LIST(rows->zone, struct syscall_row);
    struct syscall_row *last = NULL;

    if (!rows->count)
        return sums;
    qsort(rows->records, rows->count, rows->record_size, compare);
    EACH (const struct syscall_row, row, rows) {
        if (last && compare(last, row) == 0)
            accumulate(&last->figures, row->figures);
        else
            last = checked(table_append(&sums, row, 1));
        last->number = (uint32_t)min_of(last->number, row->number);
    }
    qsort(checked(sums.records), sums.count, sums.record_size, compare_times);
    return sums;
}

bool syscall_report_read(struct profile *profile, struct syscall_report *report,
                         struct failure *failure)
{
    struct syscall_set *set = syscall_set_new();
    struct table rows = LIST(&set->zone, struct syscall_row);
    struct syscall_figures sum = {0};

    if (!syscall_set_read(set, profile, failure))
        return false;
    EACH (const struct syscall_sheet, sheet, &set->sheets)
        EACH (const struct syscall_count, count, &sheet->counts) {
            struct syscall_row row = {
                .name = name_of(sheet, count),
                .number = count->number,
                .function = demangled(&set->zone, sheet_text(sheet, count->symbol)),
                .module = sheet_text(sheet, count->module),
                .address = count->address,
                .figures = {count->calls, count->errors, count->nanoseconds},
            };
            checked(table_append(&rows, &row, 1));
            accumulate(&sum, row.figures);
        }
    struct table by_call = add_up(&rows, compare_calls);
    *report = (struct syscall_report){by_call, add_up(&rows, compare_origins), sum};
    return true;
}

static void write_rows(struct json *json, const char *key, const struct table *rows,
                       bool with_functions)
{
    json_line(json, "\n ");
    json_rows(json, key, "\n  ");
    EACH (const struct syscall_row, row, rows) {
        json_object(json, NULL);
        json_text(json, "name", row->name);
        json_count(json, "number", row->number);
        if (with_functions) {
            json_text(json, "function", row->function);
            json_text(json, "module", row->module);
        }
        json_count(json, "calls", row->figures.calls);
        json_count(json, "errors", row->figures.errors);
        json_seconds(json, "seconds", row->figures.nanoseconds);
        json_end(json);
    }
    json_end(json);
}

void write_syscalls_json(struct json *json, const struct syscall_report *report)
{
    write_rows(json, "syscalls", &report->by_call, false);
    write_rows(json, "syscalls_by_function", &report->by_function, true);
}

static const char *cell(const void *rows, size_t index, const struct column *column,
                        char buffer[CELL_SIZE])
{
    const struct listing *listing = rows;
    const struct syscall_row *row = table_at(listing->rows, index);
    const struct syscall_figures *figures = &row->figures;

    switch (column->content) {
    case SHARE:
        snprintf(buffer, CELL_SIZE, "%.1f", percent_of(figures->nanoseconds, listing->nanoseconds));
        return buffer;
    case SECONDS:
        snprintf(buffer, CELL_SIZE, "%.6f", in_seconds(figures->nanoseconds));
        return buffer;
    case CALLS:
        return format_count(buffer, figures->calls);
    case ERRORS:
        return format_count(buffer, figures->errors);
    case PER_CALL:
        return format_duration(buffer,
                               (double)figures->nanoseconds / (double)max_of(figures->calls, 1));
    case NAME:
        return row->name;
    case MODULE:
        return row->module;
    default:
        return row->function;
    }
}

static void print_rows(const struct destination *destination, struct listing listing,
                       size_t column_count, size_t limit)
{
    size_t shown = min_of(listing.rows->count, limit);

    print_line(destination, "");
    print_table(destination, columns, column_count, &listing, shown, cell);
    if (shown < listing.rows->count)
        print_line(destination, format_string("(and %zu more)", listing.rows->count - shown));
}

void print_syscalls(const struct destination *destination, const struct syscall_report *report,
                    size_t limit)
{
    const struct syscall_figures *sum = &report->sum;
    bool has_functions = false;

    print_line(destination, format_string("%.3f s of wall time in %" PRIu64
                                          " system calls, of which %" PRIu64 " failed",
                                          in_seconds(sum->nanoseconds), sum->calls, sum->errors));
    print_rows(destination, (struct listing){&report->by_call, sum->nanoseconds}, NAME + 1, limit);
    EACH (const struct syscall_row, row, &report->by_function)
        has_functions |= row->module[0] != '\0';
    if (has_functions)
        print_rows(destination, (struct listing){&report->by_function, sum->nanoseconds},
                   COUNT_OF(columns), limit);
}
