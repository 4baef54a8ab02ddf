#include "report.h"
#include "syscall_report.h"
#include "text_table.h"
#include "tool/model/notes.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <string.h>

enum { SELF_SHARE, SELF, TOTAL_SHARE, TOTAL, CALLS, PER_CALL, MODULE, NAME };
enum { GROUP_NAME = CALLS + 1 };
enum { UNCALLED_MODULE, UNCALLED_FILE, UNCALLED_LINE, UNCALLED_NAME };

static const struct column columns[] = {
    [SELF_SHARE] = {"self%", false, 1},   [SELF] = {"self s", false, 3},
    [TOTAL_SHARE] = {"total%", false, 2}, [TOTAL] = {"total s", false, 6},
    [CALLS] = {"calls", false, 0},        [PER_CALL] = {"per call", false, 5},
    [MODULE] = {"module", true, 4},       [NAME] = {"function", true, 0},
};

static const struct column uncalled_columns[] = {
    [UNCALLED_MODULE] = {"module", true, 3},
    [UNCALLED_FILE] = {"file", true, 1},
    [UNCALLED_LINE] = {"line", false, 2},
    [UNCALLED_NAME] = {"function", true, 0},
};

static const char *figure_cell(const struct report *report, const struct figures *figures,
                               size_t column, char buffer[CELL_SIZE])
{
    struct span span = column <= SELF ? figures->self : figures->total;

    if (column == CALLS)
        return format_calls(buffer, figures);
    return column == SELF || column == TOTAL ? format_seconds(buffer, span)
                                             : format_share(buffer, span, report->model->cpu);
}

static const char *per_call_cell(const struct function *function, char buffer[CELL_SIZE])
{
    const struct figures *figures = &function->figures;
    char duration[CELL_SIZE];

    /* A plain function's time includes calls that were not counted. */
    if (!figures->calls || !figures->total.nanoseconds || !function->is_instrumented)
        return "-";
    format_duration(duration, (double)figures->total.nanoseconds / (double)figures->calls);
    snprintf(buffer, CELL_SIZE, "%s%.32s", is_rough(figures->total) ? "~" : "", duration);
    return buffer;
}

static const char *function_cell(const void *rows, size_t row, size_t column,
                                 char buffer[CELL_SIZE])
{
    const struct report *report = rows;
    const struct function *function = report->rows[row];

    switch (column) {
    case PER_CALL:
        return per_call_cell(function, buffer);
    case MODULE:
        return function->module;
    case NAME:
        return function->name;
    default:
        return figure_cell(report, &function->figures, column, buffer);
    }
}

static const char *group_cell(const void *rows, size_t row, size_t column, char buffer[CELL_SIZE])
{
    const struct report *report = rows;
    const struct group *group = &report->groups[row];
    return column == GROUP_NAME ? group->name
                                : figure_cell(report, &group->figures, column, buffer);
}

static const char *uncalled_cell(const void *rows, size_t row, size_t column,
                                 char buffer[CELL_SIZE])
{
    const struct function *function = ((const struct report *)rows)->rows[row];

    switch (column) {
    case UNCALLED_MODULE:
        return function->module;
    case UNCALLED_FILE:
        return base_name(function->file);
    case UNCALLED_LINE:
        return format_count(buffer, function->line);
    default:
        return function->name;
    }
}

static void print_groups(const struct destination *destination, const struct report *report)
{
    struct column group_columns[GROUP_NAME + 1];

    memcpy(group_columns, columns, sizeof group_columns);
    group_columns[GROUP_NAME] = (struct column){grouping_names[report->grouping], true, 0};
    print_table(destination, group_columns, COUNT_OF(group_columns), report, report->group_count,
                group_cell);
}

static const char *summary_of(const struct report *report)
{
    const struct model *model = report->model;
    const struct total_summary *summary = &model->profile->tally.summary;
    size_t uncalled = report->row_count + report->rows_left_out;

    if (report->lists_uncalled)
        return format_string("%zu instrumented function%s never called", uncalled,
                             uncalled == 1 ? " was" : "s were");
    const char *work = format_string("%.3f s of CPU time, %" PRIu64 " calls",
                                     in_seconds(model->cpu.nanoseconds), model->calls);
    if (model->scope.threads)
        return format_string("%s in the chosen threads", work);
    return format_string("%s, %" PRIu64 " process%s, %" PRIu64 " thread%s", work,
                         summary->processes, summary->processes == 1 ? "" : "es", summary->threads,
                         summary->threads == 1 ? "" : "s");
}

static void print_notes(const struct destination *destination, const struct model *model)
{
    struct table notes = model_notes(model);
    EACH (const char *const, note, &notes)
        print_line(destination, format_string("* %s", *note));
}

static void print_functions(const struct destination *destination, const struct report *report)
{
    bool has_groups = report->grouping != BY_FUNCTION;
    size_t left_out = has_groups ? report->groups_left_out : report->rows_left_out;

    print_line(destination,
               format_string("%s%s", summary_of(report),
                             report->model->profile->tally.live_arenas ? " (still running)" : ""));
    print_line(destination, "");
    if (has_groups)
        print_groups(destination, report);
    else if (report->lists_uncalled)
        print_table(destination, uncalled_columns, COUNT_OF(uncalled_columns), report,
                    report->row_count, uncalled_cell);
    else
        print_table(destination, columns, COUNT_OF(columns), report, report->row_count,
                    function_cell);
    if (left_out)
        print_line(destination, format_string("(and %zu more)", left_out));
    print_legend(destination);
    if (!report->lists_uncalled)
        print_notes(destination, report->model);
}

void write_report_table(const struct destination *destination, const struct report *report)
{
    struct profile *profile = report->model->profile;
    struct syscall_report syscalls = syscall_report_read(profile);
    /* System calls are not kept by thread, CPU or file. */
    bool shows_syscalls = syscalls.sum.calls && report->grouping == BY_FUNCTION &&
                          !report->lists_uncalled && !report->model->scope.threads;
    bool shows_functions = !shows_syscalls || profile->tally.summary.processes;

    if (shows_functions)
        print_functions(destination, report);
    if (shows_functions && shows_syscalls)
        print_line(destination, "");
    if (shows_syscalls)
        print_syscalls(destination, &syscalls, report->limit);
}
