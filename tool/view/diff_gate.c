#include "diff_gate.h"

#include "json_fields.h"
#include "text_table.h"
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
        return format_string("%s in %s",
                             line_name(increase->position.path, increase->position.line),
                             increase->name);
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
    if (verdict->fails_only_for_plain_code)
        print_message("not passed, because of that uncounted work");
    if (verdict->is_passed || verdict->fails_only_for_plain_code)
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
    print_increases(verdict, "the lines that make the further calls, with their calls:",
                    &verdict->calling_lines);
    if (verdict->path)
        print_message("the %sway there: %s", verdict->is_path_estimated ? "likely " : "",
                      verdict->path);
}

static void write_amounts(struct json *json, const struct verdict *verdict,
                          const struct increase *increase)
{
    if (increase->is_unpaired)
        json_null(json, "before");
    else
        write_in_unit(json_value(json, "before"), verdict->metric, increase->amounts[BEFORE]);
    write_in_unit(json_value(json, "after"), verdict->metric, increase->amounts[AFTER]);
}

static void write_increases(struct json *json, const struct verdict *verdict, const char *key,
                            const struct table *increases)
{
    json_rows(json, key, "\n  ");
    EACH (const struct increase, increase, increases) {
        const char *role = increase->position.path ? "function" : "name";
        json_object(json, NULL);
        json_text(json, increase->caller ? "callee" : role, increase->name);
        if (increase->caller)
            json_text(json, "caller", increase->caller);
        if (increase->position.path) {
            json_text(json, "file", increase->position.path);
            json_count(json, "line", increase->position.line);
        }
        write_amounts(json, verdict, increase);
        if (increase->iterations)
            json_count(json, "iterations", increase->iterations);
        if (increase->region)
            json_bool(json, "passed", !increase->is_over);
        json_end(json);
    }
    json_end(json);
}

void write_verdict_json(struct json *json, const struct verdict *verdict)
{
    json_line(json, "\n ");
    json_object(json, "fail_over");
    fprintf(json_value(json, "percent"), "%g", verdict->percent);
    json_bool(json, "passed", verdict->is_passed);
    json_text(json, "metric", metric_name(verdict->metric));
    write_amounts(json, verdict, &verdict->total);
    json_texts(json, "notes", &verdict->notes);
    write_increases(json, verdict, "regions", &verdict->regions);
    write_increases(json, verdict, "functions", &verdict->functions);
    write_increases(json, verdict, "arcs", &verdict->arcs);
    write_increases(json, verdict, "lines", &verdict->lines);
    write_increases(json, verdict, "calling_lines", &verdict->calling_lines);
    if (verdict->path) {
        json_text(json, "path", verdict->path);
        json_bool(json, "path_is_estimated", verdict->is_path_estimated);
    }
    json_end(json);
}
