#include "escape.h"
#include "report.h"

#include <inttypes.h>

void write_report_csv(const struct destination *destination, const struct report *report)
{
    FILE *out = destination->stream;

    fputs("name,module,calls,self_seconds,total_seconds,file,line\n", out);
    for (size_t i = 0; i < report->row_count; i++) {
        const struct function *function = report->rows[i];
        write_csv_field(out, function->name);
        fputc(',', out);
        write_csv_field(out, function->module);
        fputc(',', out);
        if (function->figures.has_calls)
            fprintf(out, "%" PRIu64, function->figures.calls);
        fputc(',', out);
        write_seconds(out, function->figures.self.nanoseconds);
        fputc(',', out);
        write_seconds(out, function->figures.total.nanoseconds);
        fputc(',', out);
        write_csv_field(out, function->file);
        fprintf(out, ",%" PRIu32 "\n", function->line);
    }
}
