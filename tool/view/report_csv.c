#include "json_fields.h"
#include "report.h"
#include "tool/util/escape.h"
#include "tool/util/utc_time.h"

#include <inttypes.h>

static void write_headings(FILE *out, const struct model *model, const char *before,
                           const char *after)
{
    fputs(before, out);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_measured(&model->whole, figure))
            fprintf(out, ",%s", figure_kinds[figure].key);
    fprintf(out, "%s\n", after);
}

static void write_figures(FILE *out, const struct model *model, const struct figures *figures)
{
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (!is_measured(&model->whole, figure))
            continue;
        fputc(',', out);
        if (is_known(figures, figure))
            write_in_unit(out, figure, figures->of[figure].value);
    }
}

static void write_snapshot(FILE *out, const struct snapshot *snapshot)
{
    char time[UTC_TIME_SIZE];

    fprintf(out, ",%" PRIu64 ",%s,", snapshot->number, format_utc_time(time, snapshot->time_ns));
    write_seconds(out, snapshot->elapsed_ns);
    fprintf(out, ",%d", snapshot->starts_afresh);
}

static void write_position(FILE *out, const struct model *model, const struct position *position)
{
    fputc(',', out);
    write_csv_field(out, position->path);
    fprintf(out, ",%" PRIu32 ",", position->line);
    write_csv_field(out, model->functions[position->function].name);
}

static void write_groups(FILE *out, const struct report *report)
{
    bool has_executions =
        report->grouping == BY_LINE && is_measured(&report->model->whole, INSTRUCTIONS);

    write_headings(out, report->model, "name",
                   report->grouping == BY_SNAPSHOT ? ",snapshot,time,elapsed_seconds,afresh"
                   : has_executions                ? ",file,line,function,executions"
                   : report->grouping == BY_LINE   ? ",file,line,function"
                                                   : "");
    for (size_t i = 0; i < report->group_count; i++) {
        write_csv_field(out, report->groups[i].name);
        write_figures(out, report->model, &report->groups[i].figures);
        if (report->groups[i].snapshot)
            write_snapshot(out, report->groups[i].snapshot);
        if (report->groups[i].position.path)
            write_position(out, report->model, &report->groups[i].position);
        if (has_executions)
            fputc(',', out);
        if (report->groups[i].executions.is_counted)
            write_count(out, report->groups[i].executions.count);
        fputc('\n', out);
    }
}

static void write_functions(FILE *out, const struct report *report)
{
    bool with_inlined = report->model->scope.inlining != INLINED_NONE;

    write_headings(out, report->model, "name,module",
                   with_inlined ? ",file,line,inlined" : ",file,line");
    for (size_t i = 0; i < report->row_count; i++) {
        const struct function *function = report->rows[i];
        write_csv_field(out, function->name);
        fputc(',', out);
        write_csv_field(out, function->module);
        write_figures(out, report->model, &function->figures);
        fputc(',', out);
        write_csv_field(out, function->file);
        fprintf(out, ",%" PRIu32, function->line);
        if (with_inlined)
            fprintf(out, ",%d", function->is_inlined);
        fputc('\n', out);
    }
}

void write_report_csv(const struct destination *destination, const struct report *report)
{
    (report->grouping == BY_FUNCTION ? write_functions : write_groups)(destination->stream, report);
}
