/* Keys may be added to this, and never changed. It is written as it goes: a tree of a million arcs
   would take more memory than the profile. */
#include "interval.h"
#include "json_fields.h"
#include "report.h"
#include "tool/input/threads.h"
#include "tool/model/notes.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

static void write_function(FILE *out, size_t id, const struct function *function,
                           const struct model *model)
{
    fputs(id ? ",\n  {\"id\": " : "\n  {\"id\": ", out);
    write_count(out, id);
    write_json_text(out, "name", function->name);
    write_json_text(out, "module", function->module);
    fputs(", ", out);
    write_json_figures(out, &function->figures, &model->whole);
    write_json_text(out, "file", function->file);
    write_json_count(out, "line", function->line);
    if (function->source_name != function->name)
        write_json_text(out, "source_name", function->source_name);
    if (model->scope.inlining != INLINED_NONE)
        fprintf(out, ", \"inlined\": %s", function->is_inlined ? "true" : "false");
    fputc('}', out);
}

static void write_origin(FILE *out, const struct report *report, const struct total_thread *thread)
{
    bool is_one_process = !(thread->flags & THREAD_SEVERAL_PROCESSES);
    bool is_several = report->grouping == BY_THREAD ? is_several_threads(thread) : !is_one_process;

    fprintf(out, ", \"several\": %s", is_several ? "true" : "false");
    write_json_text(out, "host", tally_host(&report->model->profile->tally, thread));
    if (is_one_process)
        write_json_count(out, "pid", thread->pid);
    if (report->grouping == BY_THREAD && !is_several) {
        write_json_count(out, "tid", thread->tid);
        write_json_text(out, "thread_name", thread->name);
    }
}

static void write_groups(FILE *out, const struct report *report)
{
    fprintf(out, ",\n \"by\": \"%s\", \"groups\": [", grouping_names[report->grouping]);
    for (size_t i = 0; i < report->group_count; i++) {
        const struct group *group = &report->groups[i];
        fputs(i ? ",\n  {\"name\": " : "\n  {\"name\": ", out);
        write_json_string(out, group->name);
        fputs(", ", out);
        write_json_figures(out, &group->figures, &report->model->whole);
        if (group->thread)
            write_origin(out, report, group->thread);
        if (group->position.path) {
            write_json_text(out, "file", group->position.path);
            write_json_count(out, "line", group->position.line);
            write_json_text(out, "function",
                            report->model->functions[group->position.function].name);
        }
        if (group->executions.is_counted)
            write_json_count(out, "executions", group->executions.count);
        else if (group->position.path && is_measured(&report->model->whole, INSTRUCTIONS))
            fputs(", \"executions\": null", out);
        if (group->snapshot)
            write_json_snapshot(out, group->snapshot);
        if ((report->grouping == BY_CPU || report->grouping == BY_RANK) && group->key[0])
            write_json_count(out, grouping_names[report->grouping], group->key[0] - 1);
        fputc('}', out);
    }
    fputc(']', out);
}

/* Only those between listed functions. */
static void write_arcs(FILE *out, const struct report *report, const uint32_t *ids)
{
    const struct model *model = report->model;
    const char *separator = "";

    EACH (const struct arc, arc, &model->arcs) {
        if (ids[arc->caller] == NO_INDEX || ids[arc->callee] == NO_INDEX)
            continue;
        fputs_unlocked(separator, out);
        WRITE_LITERAL(out, "\n  {\"caller\": ");
        write_count(out, ids[arc->caller]);
        WRITE_LITERAL(out, ", \"callee\": ");
        write_count(out, ids[arc->callee]);
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].arc_key && is_measured(&model->whole, figure))
                write_json_figure(out, figure_kinds[figure].arc_key, &arc->figures, figure);
        write_json_estimate(out, &arc->figures);
        putc_unlocked('}', out);
        separator = ",";
    }
}

void write_report_json(const struct destination *destination, const struct report *report)
{
    const struct model *model = report->model;
    FILE *out = destination->stream;
    uint32_t *ids = allocate(model->function_count, sizeof *ids);

    memset(ids, 0xff, model->function_count * sizeof *ids);
    for (size_t id = 0; id < report->row_count; id++)
        ids[report->rows[id] - model->functions] = (uint32_t)id;
    fputs("{\"schema\": 1", out);
    write_json_whole(out, model, AT_TOP);
    write_json_whole(out, model, IN_CODE);
    write_json_seconds(out, "unsampled_seconds", model->unsampled_ns);
    if (has_snapshots(model->profile))
        write_json_interval(out, &model->profile->timeline);
    write_json_warnings(out, model->profile);
    struct table notes = model_notes(model);
    write_json_texts(out, "notes", &notes);
    fputs(",\n \"functions\": [", out);
    for (size_t id = 0; id < report->row_count; id++)
        write_function(out, id, report->rows[id], model);
    fputs("],\n \"arcs\": [", out);
    write_arcs(out, report, ids);
    fputc(']', out);
    write_syscalls_json(out, &report->syscalls);
    if (report->waits) {
        write_json_text(out, "answer", wait_answer(report->waits));
        write_waits_json(out, report->whole_waits, ids);
    }
    if (report->grouping != BY_FUNCTION)
        write_groups(out, report);
    fputs("}\n", out);
    free(ids);
}
