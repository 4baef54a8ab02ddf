/* Keys may be added to this, and never changed. It is written as it goes: a tree of a million arcs
   would take more memory than the profile. */
#include "json_fields.h"
#include "report.h"
#include "tool/input/threads.h"
#include "tool/model/notes.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/util/utc_time.h"

#include <stdlib.h>
#include <string.h>

static void write_interval(struct json *json, const struct timeline *timeline)
{
    json_count(json, "from", timeline->range.from);
    json_count(json, "to", timeline->range.to);
    if (timeline->range.from)
        json_seconds(json, "elapsed_seconds", excess_over(timeline->to_ns, timeline->from_ns));
}

static void write_snapshot(struct json *json, const struct snapshot *snapshot)
{
    char time[UTC_TIME_SIZE];

    json_count(json, "snapshot", snapshot->number);
    json_text(json, "time", format_utc_time(time, snapshot->time_ns));
    json_seconds(json, "elapsed_seconds", snapshot->elapsed_ns);
    json_bool(json, "afresh", snapshot->starts_afresh);
}

static void write_function(struct json *json, size_t id, const struct function *function,
                           const struct model *model)
{
    json_object(json, NULL);
    json_count(json, "id", id);
    json_text(json, "name", function->name);
    json_text(json, "module", function->module);
    write_json_figures(json, &function->figures, &model->whole);
    json_text(json, "file", function->file);
    json_count(json, "line", function->line);
    json_text(json, "symbol", function->symbol);
    if (function->source_name != function->name)
        json_text(json, "source_name", function->source_name);
    if (model->scope.inlining != INLINED_NONE)
        json_bool(json, "inlined", function->is_inlined);
    json_end(json);
}

static void write_origin(struct json *json, const struct report *report,
                         const struct total_thread *thread)
{
    bool is_one_process = !(thread->flags & THREAD_SEVERAL_PROCESSES);
    bool is_several = report->grouping == BY_THREAD ? is_several_threads(thread) : !is_one_process;

    json_bool(json, "several", is_several);
    json_text(json, "host", tally_host(&report->model->profile->tally, thread));
    if (is_one_process)
        json_count(json, "pid", thread->pid);
    if (report->grouping == BY_THREAD && !is_several) {
        json_count(json, "tid", thread->tid);
        json_text(json, "thread_name", thread->name);
    }
}

static void write_groups(struct json *json, const struct report *report)
{
    json_line(json, "\n ");
    json_text(json, "by", grouping_names[report->grouping]);
    json_rows(json, "groups", "\n  ");
    for (size_t i = 0; i < report->group_count; i++) {
        const struct group *group = &report->groups[i];
        json_object(json, NULL);
        json_text(json, "name", group->name);
        write_json_figures(json, &group->figures, &report->model->whole);
        if (group->thread)
            write_origin(json, report, group->thread);
        if (group->position.path) {
            json_text(json, "file", group->position.path);
            json_count(json, "line", group->position.line);
            json_text(json, "function", report->model->functions[group->position.function].name);
        }
        if (group->executions.is_counted)
            json_count(json, "executions", group->executions.count);
        else if (group->position.path && is_measured(&report->model->whole, INSTRUCTIONS))
            json_null(json, "executions");
        if (group->snapshot)
            write_snapshot(json, group->snapshot);
        if ((report->grouping == BY_CPU || report->grouping == BY_RANK) && group->key[0])
            json_count(json, grouping_names[report->grouping], group->key[0] - 1);
        json_end(json);
    }
    json_end(json);
}

/* Only those between listed functions. */
static void write_arcs(struct json *json, const struct report *report, const uint32_t *ids)
{
    const struct model *model = report->model;

    json_section(json, "arcs");
    EACH (const struct arc, arc, &model->arcs) {
        if (ids[arc->caller] == NO_INDEX || ids[arc->callee] == NO_INDEX)
            continue;
        struct figures figures = figures_of_arc(arc);
        json_object(json, NULL);
        json_count(json, "caller", ids[arc->caller]);
        json_count(json, "callee", ids[arc->callee]);
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].arc_key && is_measured(&model->whole, figure))
                write_json_figure(json, figure_kinds[figure].arc_key, &figures, figure);
        write_json_estimate(json, &figures);
        json_end(json);
    }
    json_end(json);
}

void write_report_json(const struct destination *destination, const struct report *report)
{
    const struct model *model = report->model;
    struct json *json = &(struct json){.out = destination->stream};
    uint32_t *ids = allocate(model->function_count, sizeof *ids);

    memset(ids, 0xff, model->function_count * sizeof *ids);
    for (size_t id = 0; id < report->row_count; id++)
        ids[report->rows[id] - model->functions] = (uint32_t)id;
    json_object(json, NULL);
    json_count(json, "schema", 1);
    write_json_whole(json, model, AT_TOP);
    write_json_whole(json, model, IN_CODE);
    json_seconds(json, "unsampled_seconds", model->unsampled_ns);
    if (has_snapshots(model->profile))
        write_interval(json, &model->profile->timeline);
    json_texts(json, "warnings", &model->profile->warnings);
    struct table notes = model_notes(model);
    json_texts(json, "notes", &notes);
    json_section(json, "functions");
    for (size_t id = 0; id < report->row_count; id++)
        write_function(json, id, report->rows[id], model);
    json_end(json);
    write_arcs(json, report, ids);
    write_syscalls_json(json, &report->syscalls);
    if (report->waits || report->slow.model)
        json_text(json, "answer",
                  report->slow.model ? slow_answer(&report->slow) : wait_answer(report->waits));
    if (report->heap.model) {
        json_text(json, "answer", heap_answer(&report->heap));
        write_heap_json(json, &report->heap);
    }
    if (report->waits)
        write_waits_json(json, report->whole_waits, ids);
    if (report->slow.model)
        write_slow_calls_json(json, &report->slow, ids);
    if (report->grouping != BY_FUNCTION)
        write_groups(json, report);
    json_end(json);
    free(ids);
}
