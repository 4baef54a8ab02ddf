#include "syscall_report.h"

#include "text_table.h"

#include <inttypes.h>

static void write_rows(struct json *json, const char *key, const struct table *rows,
                       bool with_functions)
{
    json_section(json, key);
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

static void print_rows(const struct destination *destination, const struct table *rows,
                       uint64_t whole_ns, bool with_functions, size_t limit)
{
    struct text_table *table = new_table(
        COLUMNS({"wall%", NUMBERS, 2}, {"wall s", NUMBERS, 0}, {"calls", NUMBERS, 1},
                {"errors", NUMBERS, 3}, {"per call", NUMBERS, 5}, {"system call", TEXTS, 0}));

    if (with_functions)
        add_columns(table, COLUMNS({"module", TEXTS, 4}, {"led to by", NAMES, 0}));
    for (size_t i = 0; i < min_of(rows->count, limit); i++) {
        const struct syscall_row *row = table_at(rows, i);
        const struct syscall_figures *figures = &row->figures;
        add_cell(table, "%.1f", percent_of(figures->nanoseconds, whole_ns));
        add_cell(table, "%.6f", in_seconds(figures->nanoseconds));
        add_count_cell(table, figures->calls, true);
        add_count_cell(table, figures->errors, true);
        add_duration_cell(table, (double)figures->nanoseconds / (double)max_of(figures->calls, 1),
                          true);
        add_text_cell(table, row->name);
        if (with_functions) {
            add_text_cell(table, row->module);
            add_text_cell(table, row->function);
        }
    }
    print_line(destination, "");
    print_table(destination, table, excess_over(rows->count, limit));
}

void print_syscalls(const struct destination *destination, const struct syscall_report *report,
                    size_t limit)
{
    const struct syscall_figures *sum = &report->sum;
    bool has_functions = false;

    print_formatted(destination,
                    "%.3f s of wall time in %" PRIu64 " system calls, of which %" PRIu64 " failed",
                    in_seconds(sum->nanoseconds), sum->calls, sum->errors);
    print_rows(destination, &report->by_call, sum->nanoseconds, false, limit);
    EACH (const struct syscall_row, row, &report->by_function)
        has_functions |= row->module[0] != '\0';
    if (has_functions)
        print_rows(destination, &report->by_function, sum->nanoseconds, true, limit);
}
