#include "columns.h"
#include "report.h"
#include "tool/findings/own_code.h"
#include "tool/model/notes.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>

/* Only functions have the last. */
static const struct column_rule rules[] = {{AT_TOP, AS_SHARE, 1},   {AT_TOP, AS_VALUE, 3},
                                           {ON_STACK, AS_SHARE, 2}, {ON_STACK, AS_VALUE, 6},
                                           {IN_CODE, AS_SHARE, 7},  {IN_CODE, AS_VALUE, 0},
                                           {ON_ARCS, AS_VALUE, 0},  {IN_CALLS, AS_SHARE, 8}};

static void add_per_call_cell(struct text_table *table, const struct model *model,
                              const struct function *function)
{
    struct amount time = function->figures.of[TOTAL_TIME];
    uint64_t calls = function->figures.of[CALL_COUNT].value;
    char duration[CELL_SIZE];

    /* The time of a plain or an inlined function includes calls that were not counted. */
    if (!calls || !time.value || !function->is_instrumented || function->is_inlined ||
        has_part_of_time(model->profile))
        add_text_cell(table, "-");
    else
        add_cell(table, "%s%s", is_rough(time) ? "~" : "",
                 format_duration(duration, (double)time.value / (double)calls));
}

static struct text_table *table_of_functions(const struct report *report)
{
    const struct model *model = report->model;
    struct text_table *table = new_figure_table(&model->whole, rules, COUNT_OF(rules));

    add_columns(table,
                COLUMNS({"per call", NUMBERS, 5}, {"module", TEXTS, 4}, {"function", NAMES, 0}));
    for (size_t i = 0; i < report->row_count; i++) {
        add_figure_cells(table, &report->rows[i]->figures, &model->whole);
        add_per_call_cell(table, model, report->rows[i]);
        add_text_cell(table, report->rows[i]->module);
        add_text_cell(table, function_title(model, report->rows[i]));
    }
    return table;
}

static struct text_table *table_of_uncalled(const struct report *report)
{
    struct text_table *table = new_table(COLUMNS({"module", TEXTS, 3}, {"file", TEXTS, 1},
                                                 {"line", NUMBERS, 2}, {"function", NAMES, 0}));

    for (size_t i = 0; i < report->row_count; i++) {
        add_text_cell(table, report->rows[i]->module);
        add_text_cell(table, base_name(report->rows[i]->file));
        add_count_cell(table, report->rows[i]->line, true);
        add_text_cell(table, function_title(report->model, report->rows[i]));
    }
    return table;
}

static struct text_table *table_of_groups(const struct report *report)
{
    const struct model *model = report->model;
    struct text_table *table = new_figure_table(&model->whole, rules, COUNT_OF(rules) - 1);
    bool has_executions = report->grouping == BY_LINE && is_measured(&model->whole, INSTRUCTIONS);

    if (has_executions)
        add_columns(table, COLUMNS({"executions", NUMBERS, 4}));
    add_columns(table, report->grouping == BY_LINE
                           ? LINE_COLUMNS
                           : COLUMNS({grouping_names[report->grouping], TEXTS, 0}));
    for (size_t i = 0; i < report->group_count; i++) {
        const struct group *group = &report->groups[i];
        add_figure_cells(table, &group->figures, &model->whole);
        if (has_executions)
            add_count_cell(table, group->executions.count, group->executions.is_counted);
        if (report->grouping == BY_LINE)
            add_line_cells(table, model, group->position);
        else
            add_text_cell(table, group->name);
    }
    return table;
}

/* Where library code fills the first rows, this says whom it works for. */
static void print_leads(const struct destination *destination, const struct report *report)
{
    enum { FIRST_ROWS = 3, LEAST_PERCENT = 10, MOST_LEADS = 3 };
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
    struct text_table *leads = new_table(
        COLUMNS({"share%", NUMBERS, 0}, {"own function, with its library calls", NAMES, 0}));
    for (size_t i = 0; i < count; i++) {
        add_text_cell(
            leads, format_share((char[CELL_SIZE]){0}, &times[i].figures, &model->whole, SELF_TIME));
        add_text_cell(leads, function_title(model, times[i].function));
    }
    print_table(destination, leads, 0);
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

    print_formatted(destination, "%s%s", summary_of(report),
                    report->model->profile->tally.live_arenas ? " (still running)" : "");
    print_line(destination, "");
    if (!has_groups && !report->lists_uncalled && report->is_by_self_time)
        print_leads(destination, report);
    if (has_groups)
        print_table(destination, table_of_groups(report), report->groups_left_out);
    else
        print_table(destination,
                    report->lists_uncalled ? table_of_uncalled(report) : table_of_functions(report),
                    report->rows_left_out);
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
