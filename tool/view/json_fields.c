#include "json_fields.h"

#include "tool/util/escape.h"

void write_in_unit(FILE *out, enum figure figure, uint64_t value)
{
    (figure_kinds[figure].unit == UNIT_NANOSECONDS ? write_seconds : write_count)(out, value);
}

void write_json_figure(struct json *json, const char *key, const struct figures *figures,
                       enum figure figure)
{
    if (is_known(figures, figure))
        write_in_unit(json_value(json, key), figure, figures->of[figure].value);
    else
        json_null(json, key);
}

void write_json_whole(struct json *json, const struct model *model, enum reach reach)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == reach && figure_kinds[figure].whole_key &&
            is_measured(&model->whole, figure))
            write_json_figure(json, figure_kinds[figure].whole_key, &model->whole, figure);
}

void write_json_estimate(struct json *json, const struct figures *figures)
{
    if (figures->estimated_ns)
        json_seconds(json, "estimated_seconds", figures->estimated_ns);
    if (figures->has_shared_callees)
        json_bool(json, "estimated_instructions", true);
}

void write_json_figures(struct json *json, const struct figures *figures,
                        const struct figures *whole)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_measured(whole, figure))
            write_json_figure(json, figure_kinds[figure].key, figures, figure);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].samples_key)
            json_count(json, figure_kinds[figure].samples_key, figures->of[figure].samples);
    write_json_estimate(json, figures);
}
