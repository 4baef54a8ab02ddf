#include "report.h"
#include "tool/input/log_view.h"
#include "tool/util/escape.h"

#include <inttypes.h>

static void write_figures(FILE *out, const struct figures *figures)
{
    fputc(',', out);
    if (figures->has_calls)
        write_count(out, figures->calls);
    fputc(',', out);
    write_seconds(out, figures->self.nanoseconds);
    fputc(',', out);
    write_seconds(out, figures->total.nanoseconds);
}

static void write_step(FILE *out, const struct log_step *step)
{
    fprintf(out, ",%" PRIu64 ",%s,", step->snapshot.number,
            format_log_time(step->snapshot.time_ns));
    write_seconds(out, step->elapsed_ns);
    fprintf(out, ",%d", step->starts_afresh);
}

static void write_groups(FILE *out, const struct report *report)
{
    fputs("name,calls,self_seconds,total_seconds", out);
    fputs(report->grouping == BY_SNAPSHOT ? ",snapshot,time,elapsed_seconds,afresh\n" : "\n", out);
    for (size_t i = 0; i < report->group_count; i++) {
        write_csv_field(out, report->groups[i].name);
        write_figures(out, &report->groups[i].figures);
        if (report->groups[i].step)
            write_step(out, report->groups[i].step);
        fputc('\n', out);
    }
}

static void write_functions(FILE *out, const struct report *report)
{
    fputs("name,module,calls,self_seconds,total_seconds,file,line\n", out);
    for (size_t i = 0; i < report->row_count; i++) {
        const struct function *function = report->rows[i];
        write_csv_field(out, function->name);
        fputc(',', out);
        write_csv_field(out, function->module);
        write_figures(out, &function->figures);
        fputc(',', out);
        write_csv_field(out, function->file);
        fprintf(out, ",%" PRIu32 "\n", function->line);
    }
}

void write_report_csv(const struct destination *destination, const struct report *report)
{
    (report->grouping == BY_FUNCTION ? write_functions : write_groups)(destination->stream, report);
}
