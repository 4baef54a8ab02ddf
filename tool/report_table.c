#include "cli.h"
#include "escape.h"
#include "report.h"
#include "text_table.h"

#include <inttypes.h>

enum { SELF_SHARE, SELF, TOTAL_SHARE, TOTAL, CALLS, PER_CALL, MODULE, NAME };

static const struct column columns[] = {
    [SELF_SHARE] = {"self%", false, 1},   [SELF] = {"self s", false, 3},
    [TOTAL_SHARE] = {"total%", false, 2}, [TOTAL] = {"total s", false, 6},
    [CALLS] = {"calls", false, 0},        [PER_CALL] = {"per call", false, 5},
    [MODULE] = {"module", true, 4},       [NAME] = {"function", true, 0},
};

static const char *cell(const void *rows, size_t row, size_t column, char buffer[CELL_SIZE])
{
    const struct report *report = rows;
    const struct function *function = report->rows[row];
    const struct figures *figures = &function->figures;
    struct span span = column <= SELF ? figures->self : figures->total;

    switch (column) {
    case SELF_SHARE:
    case TOTAL_SHARE:
        snprintf(buffer, CELL_SIZE, "%.1f",
                 percent_of(span.nanoseconds, report->model->cpu.nanoseconds));
        return buffer;
    case SELF:
    case TOTAL:
        snprintf(buffer, CELL_SIZE, "%.3f", in_seconds(span.nanoseconds));
        return buffer;
    case CALLS:
        return figures->has_calls ? format_count(buffer, figures->calls) : "-";
    case PER_CALL:
        /* A plain function's time includes calls that were not counted. */
        if (!figures->calls || !span.nanoseconds || !function->is_instrumented)
            return "-";
        return format_duration(buffer, (double)span.nanoseconds / (double)figures->calls);
    case MODULE:
        return function->module;
    default:
        return function->name;
    }
}

static void print_line(const struct destination *destination, const char *line)
{
    write_fitted(destination->stream, line, destination->width);
    fputc('\n', destination->stream);
}

void write_report_table(const struct destination *destination, const struct report *report)
{
    const struct model *model = report->model;
    const struct total_summary *summary = &model->profile->tally.summary;

    print_line(destination,
               format_string("%.3f s of CPU time, %" PRIu64 " calls, %" PRIu64
                             " process%s, %" PRIu64 " thread%s%s",
                             in_seconds(model->cpu.nanoseconds), model->calls, summary->processes,
                             summary->processes == 1 ? "" : "es", summary->threads,
                             summary->threads == 1 ? "" : "s",
                             model->profile->tally.live_arenas ? " (still running)" : ""));
    print_line(destination, "");
    print_table(destination, columns, COUNT_OF(columns), report, report->row_count, cell);
    if (report->rows_left_out)
        print_line(destination, format_string("(and %zu more)", report->rows_left_out));
}
