#include "columns.h"
#include "interval.h"
#include "report.h"
#include "tool/findings/own_code.h"
#include "tool/model/notes.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>

enum { PER_CALL = OWN_CONTENT, EXECUTIONS, MODULE, FILE_NAME, LINE, NAME };

#define REPORT_FIGURES                                                                             \
    FIGURE_COLUMNS(AT_TOP, AS_SHARE, 1), FIGURE_COLUMNS(AT_TOP, AS_VALUE, 3),                      \
        FIGURE_COLUMNS(ON_STACK, AS_SHARE, 2), FIGURE_COLUMNS(ON_STACK, AS_VALUE, 6),              \
        FIGURE_COLUMNS(IN_CODE, AS_SHARE, 7), FIGURE_COLUMNS(IN_CODE, AS_VALUE, 0),                \
        FIGURE_COLUMNS(ON_ARCS, AS_VALUE, 0)

static const struct column_rule function_columns[] = {
    REPORT_FIGURES,
    FIGURE_COLUMNS(IN_CALLS, AS_SHARE, 8),
    NUMBER_COLUMN("per call", PER_CALL, 5),
    TEXT_COLUMN("module", MODULE, 4),
    NAME_COLUMN("function", NAME, 0),
};

static const struct column_rule line_columns[] = {
    REPORT_FIGURES,
    CODE_COLUMN("executions", EXECUTIONS, 4),
    TEXT_COLUMN("file", FILE_NAME, 0),
    NUMBER_COLUMN("line", LINE, 0),
    NAME_COLUMN("function", NAME, 0),
};

static const struct column_rule uncalled_columns[] = {
    TEXT_COLUMN("module", MODULE, 3),
    TEXT_COLUMN("file", FILE_NAME, 1),
    NUMBER_COLUMN("line", LINE, 2),
    NAME_COLUMN("function", NAME, 0),
};

static const char *per_call_cell(const struct function *function, char buffer[CELL_SIZE])
{
    const struct figures *figures = &function->figures;
    char duration[CELL_SIZE];

    /* The time of a plain or an inlined function includes calls that were not counted. */
    if (!figures->of[CALL_COUNT].value || !figures->of[TOTAL_TIME].value ||
        !function->is_instrumented || function->is_inlined)
        return "-";
    format_duration(duration,
                    (double)figures->of[TOTAL_TIME].value / (double)figures->of[CALL_COUNT].value);
    return format_cell(buffer, "%s%.32s", is_rough(figures->of[TOTAL_TIME]) ? "~" : "", duration);
}

static const char *function_cell(const void *rows, size_t row, const struct column *column,
                                 char buffer[CELL_SIZE])
{
    const struct report *report = rows;
    const struct function *function = report->rows[row];

    switch (column->content) {
    case PER_CALL:
        return has_part_of_time(report->model->profile) ? "-" : per_call_cell(function, buffer);
    case MODULE:
        return function->module;
    case FILE_NAME:
        return base_name(function->file);
    case LINE:
        return format_count(buffer, function->line);
    case NAME:
        return function_title(report->model, function);
    default:
        return figure_cell(column, &function->figures, &report->model->whole, buffer);
    }
}

static const char *group_cell(const void *rows, size_t row, const struct column *column,
                              char buffer[CELL_SIZE])
{
    const struct report *report = rows;
    const struct group *group = &report->groups[row];
    return column->content == NAME
               ? group->name
               : figure_cell(column, &group->figures, &report->model->whole, buffer);
}

static void print_groups(const struct destination *destination, const struct report *report)
{
    const struct column_rule columns[] = {REPORT_FIGURES,
                                          TEXT_COLUMN(grouping_names[report->grouping], NAME, 0)};

    print_by_rules(destination, &report->model->whole, columns, COUNT_OF(columns), report,
                   report->group_count, group_cell);
}

static const char *line_cell(const void *rows, size_t row, const struct column *column,
                             char buffer[CELL_SIZE])
{
    const struct report *report = rows;
    const struct position *position = &report->groups[row].position;
    const struct function *function = &report->model->functions[position->function];

    switch (column->content) {
    case EXECUTIONS:
        return report->groups[row].executions.is_counted
                   ? format_count(buffer, report->groups[row].executions.count)
                   : "-";
    case FILE_NAME:
        return position->path[0] ? base_name(position->path) : function->module;
    case LINE:
        return position->line ? format_count(buffer, position->line) : "-";
    case NAME:
        return function_title(report->model, function);
    default:
        return group_cell(rows, row, column, buffer);
    }
}

struct leads {
    const struct model *model;
    const struct own_time *times;
};

static const char *lead_cell(const void *rows, size_t row, const struct column *column,
                             char buffer[CELL_SIZE])
{
    const struct leads *leads = rows;
    return column->content == NAME
               ? function_title(leads->model, leads->times[row].function)
               : format_share(buffer, &leads->times[row].figures, &leads->model->whole, SELF_TIME);
}

/* Where library code fills the first rows, this says whom it works for. */
static void print_leads(const struct destination *destination, const struct report *report)
{
    enum { FIRST_ROWS = 3, LEAST_PERCENT = 10, MOST_LEADS = 3 };
    static const struct column columns[] = {
        {"share%", .content = AS_SHARE},
        {"own function, with its library calls", .content = NAME, .is_text = true, .is_name = true},
    };
    const struct model *model = report->model;
    struct table table = time_of_own_functions(model);
    const struct own_time *times = table.records;
    size_t count = 0;

    while (count < min_of(table.count, MOST_LEADS) &&
           times[count].figures.of[SELF_TIME].samples >= ENOUGH_SAMPLES &&
           percent_of(times[count].figures.of[SELF_TIME].value, model->whole.of[SELF_TIME].value) >=
               LEAST_PERCENT)
        count++;
    bool is_buried = count && report->row_count;
    for (size_t i = 0; is_buried && i < min_of(report->row_count, FIRST_ROWS); i++)
        is_buried = report->rows[i] != times[0].function;
    if (!is_buried || (report->rows[0]->is_instrumented && !report->rows[0]->is_std))
        return;
    print_table(destination, columns, COUNT_OF(columns), &(struct leads){model, times}, count,
                lead_cell);
    print_line(destination, "");
}

static const char *summary_of(const struct report *report)
{
    const struct model *model = report->model;
    const struct total_summary *summary = &model->profile->tally.summary;
    size_t uncalled = report->row_count + report->rows_left_out;

    if (report->lists_uncalled)
        return format_string("%zu instrumented function%s never called", uncalled,
                             uncalled == 1 ? " was" : "s were");
    const char *work = describe_work(&model->whole);
    if (report->chooses_threads)
        return format_string("%s in the chosen threads", work);
    return format_string("%s, %" PRIu64 " process%s, %" PRIu64 " thread%s", work,
                         summary->processes, summary->processes == 1 ? "" : "es", summary->threads,
                         summary->threads == 1 ? "" : "s");
}

static void print_notes(const struct destination *destination, const struct model *model)
{
    struct table notes = model_notes(model);
    EACH (const char *const, note, &notes)
        print_formatted(destination, "* %s", *note);
}

static void print_functions(const struct destination *destination, const struct report *report)
{
    bool has_groups = report->grouping != BY_FUNCTION;
    size_t left_out = has_groups ? report->groups_left_out : report->rows_left_out;

    print_formatted(destination, "%s%s", summary_of(report),
                    report->model->profile->tally.live_arenas ? " (still running)" : "");
    print_line(destination, "");
    if (!has_groups && !report->lists_uncalled && report->is_by_self_time)
        print_leads(destination, report);
    if (report->grouping == BY_LINE)
        print_by_rules(destination, &report->model->whole, line_columns, COUNT_OF(line_columns),
                       report, report->group_count, line_cell);
    else if (has_groups)
        print_groups(destination, report);
    else if (report->lists_uncalled)
        print_by_rules(destination, &report->model->whole, uncalled_columns,
                       COUNT_OF(uncalled_columns), report, report->row_count, function_cell);
    else
        print_by_rules(destination, &report->model->whole, function_columns,
                       COUNT_OF(function_columns), report, report->row_count, function_cell);
    print_left_out(destination, left_out);
    print_legend(destination);
    if (!report->lists_uncalled)
        print_notes(destination, report->model);
}

void write_report_table(const struct destination *destination, const struct report *report)
{
    struct profile *profile = report->model->profile;
    bool shows_syscalls =
        report->syscalls.sum.calls && report->grouping == BY_FUNCTION && !report->lists_uncalled;
    bool shows_functions =
        !shows_syscalls || profile->tally.summary.processes || report->is_by_syscalls;

    if (has_snapshots(profile))
        print_line(destination, describe_interval(&profile->timeline));
    if (report->slow.model) {
        print_slow_calls(destination, &report->slow);
        return;
    }
    if (report->heap.model) {
        print_heap(destination, &report->heap);
        if (report->grouping == BY_FUNCTION)
            return;
        print_line(destination, "");
    }
    if (report->waits) {
        print_waits(destination, report->waits, report->limit);
        if (report->grouping == BY_FUNCTION)
            return;
        print_line(destination, "");
    }
    if (shows_functions)
        print_functions(destination, report);
    if (shows_functions && shows_syscalls)
        print_line(destination, "");
    if (shows_syscalls)
        print_syscalls(destination, &report->syscalls, report->limit);
}
