/* Keys may be added to this, and never changed. It is written as it goes: a tree of a million arcs
   would take more memory than the profile. */
#include "cli.h"
#include "escape.h"
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void write_calls(FILE *out, const struct figures *figures)
{
    if (figures->has_calls)
        fprintf(out, ", \"calls\": %" PRIu64, figures->calls);
    else
        fputs(", \"calls\": null", out);
}

static void write_function(FILE *out, size_t id, const struct function *function)
{
    const struct figures *figures = &function->figures;

    fprintf(out, "%s\n  {\"id\": %zu, \"name\": ", id ? "," : "", id);
    write_json_string(out, function->name);
    fputs(", \"module\": ", out);
    write_json_string(out, function->module);
    write_calls(out, figures);
    fputs(", \"self_seconds\": ", out);
    write_seconds(out, figures->self.nanoseconds);
    fputs(", \"total_seconds\": ", out);
    write_seconds(out, figures->total.nanoseconds);
    fprintf(out, ", \"self_samples\": %" PRIu64 ", \"total_samples\": %" PRIu64 ", \"file\": ",
            figures->self.samples, figures->total.samples);
    write_json_string(out, function->file);
    fprintf(out, ", \"line\": %" PRIu32 "}", function->line);
}

/* Only those between listed functions. */
static void write_arcs(FILE *out, const struct report *report)
{
    const struct model *model = report->model;
    uint32_t *ids = allocate(model->function_count, sizeof *ids);
    const char *separator = "";

    memset(ids, 0xff, model->function_count * sizeof *ids);
    for (size_t id = 0; id < report->row_count; id++)
        ids[report->rows[id] - model->functions] = (uint32_t)id;
    EACH (const struct arc, arc, &model->arcs) {
        if (ids[arc->caller] == NO_INDEX || ids[arc->callee] == NO_INDEX)
            continue;
        fprintf(out, "%s\n  {\"caller\": %" PRIu32 ", \"callee\": %" PRIu32, separator,
                ids[arc->caller], ids[arc->callee]);
        write_calls(out, &arc->figures);
        fputs(", \"seconds\": ", out);
        write_seconds(out, arc->figures.total.nanoseconds);
        fputc('}', out);
        separator = ",";
    }
    free(ids);
}

void write_report_json(const struct destination *destination, const struct report *report)
{
    const struct model *model = report->model;
    const struct table *warnings = &model->profile->warnings;
    FILE *out = destination->stream;

    fputs("{\"schema\": 1, \"cpu_seconds\": ", out);
    write_seconds(out, model->cpu.nanoseconds);
    fputs(", \"unsampled_seconds\": ", out);
    write_seconds(out, model->unsampled_ns);
    fputs(", \"warnings\": [", out);
    EACH (const char *const, warning, warnings) {
        fputs(warning == warnings->records ? "" : ", ", out);
        write_json_string(out, *warning);
    }
    fputs("],\n \"functions\": [", out);
    for (size_t id = 0; id < report->row_count; id++)
        write_function(out, id, report->rows[id]);
    fputs("],\n \"arcs\": [", out);
    write_arcs(out, report);
    fputs("]}\n", out);
}
