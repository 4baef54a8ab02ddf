#include "growth_views.h"

#include "text_table.h"
#include "tool/util/json.h"
#include "tool/util/memory.h"

#include <math.h>

static void print_curves(const struct destination *destination, const struct series *series,
                         const struct table *curves, size_t limit)
{
    const size_t last = series->count - 1;

    if (!curves->count)
        return;
    struct text_table *table = new_table(COLUMNS({"exponent", NUMBERS, 0}, {"share%", NUMBERS, 1}));
    for (size_t i = 0; i <= last; i++)
        add_columns(table, COLUMNS({format_in(&table->zone, "at %.15g", series->sizes[i]), NUMBERS,
                                    i == last ? 0
                                    : i       ? 3
                                              : 2}));
    if (curves == &series->lines)
        add_columns(table, COLUMNS({"line", TEXTS, 0}));
    add_columns(table, COLUMNS({"function", NAMES, 0}));
    for (size_t row = 0; row < min_of(curves->count, limit); row++) {
        const struct curve *curve = table_at(curves, row);
        add_cell(table, isnan(curve->exponent) ? "new" : "%.2f", curve->exponent);
        add_cell(table, "%.1f", 100 * curve->work[last] / series->whole.work[last]);
        for (size_t i = 0; i <= last; i++)
            add_cell(table, "%.0f", curve->work[i]);
        if (curves == &series->lines)
            add_text_cell(table, line_name(curve->file, curve->line));
        add_text_cell(table, curve->title);
    }
    print_line(destination, "");
    print_table(destination, table, excess_over(curves->count, limit));
}

void write_growth_tables(const struct destination *destination, const struct table *all,
                         size_t limit)
{
    EACH (const struct series, series, all) {
        bool has_any = series->functions.count || series->lines.count;
        if (series != all->records)
            print_line(destination, "");
        print_heading(destination,
                      format_string("%s%sfrom %.15g to %.15g, all %s %s", series->name,
                                    series->name[0] ? ": " : "", series->sizes[0],
                                    series->sizes[series->count - 1],
                                    figure_kinds[series->metric].name,
                                    isnan(series->whole.exponent)
                                        ? "fit no power of n"
                                        : format_string("grow as n^%.2f", series->whole.exponent)));
        print_formatted(destination, "%s faster than n^%.2f",
                        has_any ? "these grow" : "nothing grows", series->limit);
        print_curves(destination, series, &series->functions, limit);
        print_curves(destination, series, &series->lines, limit);
    }
}

static void write_numbers(struct json *json, const char *key, const double *numbers, size_t count)
{
    json_array(json, key);
    for (size_t i = 0; i < count; i++)
        fprintf(json_value(json, NULL), "%.15g", numbers[i]);
    json_end(json);
}

static void write_fit(struct json *json, const struct series *series, const struct curve *curve)
{
    if (isnan(curve->exponent))
        json_null(json, "exponent");
    else
        fprintf(json_value(json, "exponent"), "%.3f", curve->exponent);
    write_numbers(json, "work", curve->work, series->count);
}

static void write_curves(struct json *json, const struct series *series, const char *key,
                         const struct table *curves)
{
    json_line(json, "\n  ");
    json_rows(json, key, "\n   ");
    EACH (const struct curve, curve, curves) {
        json_object(json, NULL);
        json_text(json, curves == &series->lines ? "function" : "name", curve->name);
        json_text(json, "file", curve->file);
        json_count(json, "line", curve->line);
        write_fit(json, series, curve);
        json_end(json);
    }
    json_end(json);
}

void write_growth_json(FILE *out, const struct table *all)
{
    struct json *json = &(struct json){.out = out};

    json_object(json, NULL);
    json_count(json, "schema", 1);
    json_rows(json, "series", "\n ");
    EACH (const struct series, series, all) {
        json_object(json, NULL);
        json_text(json, "name", series->name);
        json_text(json, "metric", figure_kinds[series->metric].name);
        fprintf(json_value(json, "limit"), "%.3f", series->limit);
        write_numbers(json, "sizes", series->sizes, series->count);
        write_fit(json, series, &series->whole);
        write_curves(json, series, "functions", &series->functions);
        write_curves(json, series, "lines", &series->lines);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}
