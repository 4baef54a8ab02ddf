#include "growth_views.h"

#include "text_table.h"
#include "tool/util/json.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <math.h>

/* A column of work has the index of its size. */
enum { EXPONENT = MOST_SIZES, SHARE, PLACE, NAME };

struct rows {
    const struct series *series;
    const struct curve *curves;
};

static const char *cell(const void *data, size_t row, const struct column *column,
                        char buffer[CELL_SIZE])
{
    const struct rows *rows = data;
    const struct curve *curve = &rows->curves[row];
    size_t last = rows->series->count - 1;

    switch (column->content) {
    case EXPONENT:
        return isnan(curve->exponent) ? "new" : format_cell(buffer, "%.2f", curve->exponent);
    case SHARE:
        return format_cell(buffer, "%.1f",
                           100 * curve->work[last] / rows->series->whole.work[last]);
    case PLACE:
        return format_string("%s:%" PRIu32, base_name(curve->file), curve->line);
    case NAME:
        return curve->title;
    default:
        return format_cell(buffer, "%.0f", curve->work[column->content]);
    }
}

static void print_curves(const struct destination *destination, const struct series *series,
                         const struct table *curves, size_t limit)
{
    struct column columns[MOST_SIZES + 4] = {{"exponent", .content = EXPONENT},
                                             {"share%", .content = SHARE, .spare = 1}};
    size_t count = 2;

    if (!curves->count)
        return;
    for (size_t i = 0; i < series->count; i++) {
        columns[count] = (struct column){.content = (int)i,
                                         .spare = i + 1 == series->count ? 0
                                                  : i                    ? 3
                                                                         : 2};
        snprintf(columns[count++].heading, CELL_SIZE, "at %.0f", series->sizes[i]);
    }
    if (curves == &series->lines)
        columns[count++] = (struct column){"line", .content = PLACE, .is_text = true};
    columns[count++] =
        (struct column){"function", .content = NAME, .is_text = true, .is_name = true};
    print_line(destination, "");
    print_table(destination, columns, count, &(struct rows){series, curves->records},
                min_of(curves->count, limit), cell);
    print_left_out(destination, excess_over(curves->count, limit));
}

void write_growth_tables(const struct destination *destination, const struct table *all,
                         size_t limit)
{
    EACH (const struct series, series, all) {
        bool has_any = series->functions.count || series->lines.count;
        if (series != all->records)
            print_line(destination, "");
        print_heading(destination,
                      format_string("%s%sfrom %.0f to %.0f, all %s %s", series->name,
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
