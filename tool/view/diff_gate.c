#include "diff_gate.h"

#include "json_fields.h"
#include "text_table.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <inttypes.h>

enum { LINES_SHOWN = 20 };

const char *amount_text(const struct verdict *verdict, const struct increase *increase,
                        enum side side)
{
    double amount = (double)increase->amounts[side] / (double)max_of(increase->iterations, 1);
    char buffer[CELL_SIZE];

    if (figure_kinds[verdict->metric].unit == UNIT_NANOSECONDS)
        return format_string("%s", format_duration(buffer, amount));
    return increase->iterations ? format_string("%.1f", amount)
                                : format_string("%" PRIu64, increase->amounts[side]);
}

const char *change_text(const struct increase *increase)
{
    if (!increase->amounts[BEFORE])
        return increase->amounts[AFTER] ? "new" : "+0.0%";
    return format_string("%+.1f%%",
                         percent_of(increase->amounts[AFTER], increase->amounts[BEFORE]) - 100);
}

const char *increase_title(const struct increase *increase)
{
    if (increase->caller)
        return format_string("%s -> %s", increase->caller, increase->name);
    if (increase->position.path)
        return format_string("%s:%" PRIu32 " in %s", base_name(increase->position.path),
                             increase->position.line, increase->name);
    return increase->name;
}

static void print_increase(const struct verdict *verdict, const struct increase *increase)
{
    if (increase->is_unpaired)
        print_message("  %s: %s now", increase_title(increase),
                      amount_text(verdict, increase, AFTER));
    else
        print_message("  %s%s: %s to %s%s (%s)", increase->region ? "region " : "",
                      increase_title(increase), amount_text(verdict, increase, BEFORE),
                      amount_text(verdict, increase, AFTER),
                      increase->iterations ? " per iteration" : "", change_text(increase));
}

static void print_increases(const struct verdict *verdict, const char *heading,
                            const struct table *increases)
{
    if (heading && increases->count)
        print_message("%s", heading);
    for (size_t i = 0; i < min_of(increases->count, LINES_SHOWN); i++)
        print_increase(verdict, table_at(increases, i));
    if (increases->count > LINES_SHOWN)
        print_message("  and %" PRIu32 " more, which --json lists", increases->count - LINES_SHOWN);
}

void print_verdict(const struct verdict *verdict)
{
    EACH (const char *const, note, &verdict->notes)
        print_message("note: %s", *note);
    if (verdict->is_passed)
        return;
    print_message("%s grew by more than %g%%:", metric_name(verdict->metric), verdict->percent);
    if (verdict->total.is_over)
        print_increase(verdict, &verdict->total);
    EACH (const struct increase, region, &verdict->regions)
        if (region->is_over)
            print_increase(verdict, region);
    print_increases(verdict, judges_functions(verdict) ? NULL : "the functions that grew:",
                    &verdict->functions);
    print_increases(verdict, "the arcs that grew:", &verdict->arcs);
    print_increases(verdict, "their lines:", &verdict->lines);
}

static void write_amounts(FILE *out, const struct verdict *verdict, const struct increase *increase)
{
    fputs(", \"before\": ", out);
    if (increase->is_unpaired)
        fputs("null", out);
    else
        write_in_unit(out, verdict->metric, increase->amounts[BEFORE]);
    fputs(", \"after\": ", out);
    write_in_unit(out, verdict->metric, increase->amounts[AFTER]);
}

static void write_increases(FILE *out, const struct verdict *verdict, const char *key,
                            const struct table *increases)
{
    fprintf(out, ", \"%s\": [", key);
    EACH (const struct increase, increase, increases) {
        fprintf(out, "%s\n  {\"%s\": ", table_index(increases, increase) ? "," : "",
                increase->caller          ? "callee"
                : increase->position.path ? "function"
                                          : "name");
        write_json_string(out, increase->name);
        if (increase->caller)
            write_json_text(out, "caller", increase->caller);
        if (increase->position.path) {
            write_json_text(out, "file", increase->position.path);
            write_json_count(out, "line", increase->position.line);
        }
        write_amounts(out, verdict, increase);
        if (increase->iterations)
            write_json_count(out, "iterations", increase->iterations);
        if (increase->region)
            fprintf(out, ", \"passed\": %s", increase->is_over ? "false" : "true");
        fputc('}', out);
    }
    fputc(']', out);
}

void write_verdict_json(FILE *out, const struct verdict *verdict)
{
    fprintf(out, ",\n \"fail_over\": {\"percent\": %g, \"passed\": %s", verdict->percent,
            verdict->is_passed ? "true" : "false");
    write_json_text(out, "metric", metric_name(verdict->metric));
    write_amounts(out, verdict, &verdict->total);
    write_json_texts(out, "notes", &verdict->notes);
    write_increases(out, verdict, "regions", &verdict->regions);
    write_increases(out, verdict, "functions", &verdict->functions);
    write_increases(out, verdict, "arcs", &verdict->arcs);
    write_increases(out, verdict, "lines", &verdict->lines);
    fputc('}', out);
}
