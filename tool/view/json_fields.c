#include "json_fields.h"

#include "tool/util/escape.h"

static void write_key(FILE *out, const char *key)
{
    WRITE_LITERAL(out, ", \"");
    fputs_unlocked(key, out);
    WRITE_LITERAL(out, "\": ");
}

void write_json_text(FILE *out, const char *key, const char *text)
{
    write_key(out, key);
    write_json_string(out, text);
}

void write_json_count(FILE *out, const char *key, uint64_t count)
{
    write_key(out, key);
    write_count(out, count);
}

void write_json_seconds(FILE *out, const char *key, uint64_t nanoseconds)
{
    write_key(out, key);
    write_seconds(out, nanoseconds);
}

void write_json_texts(FILE *out, const char *key, const struct table *texts)
{
    write_key(out, key);
    fputc('[', out);
    EACH (const char *const, text, texts) {
        fputs(text == texts->records ? "" : ", ", out);
        write_json_string(out, *text);
    }
    fputc(']', out);
}

void write_json_warnings(FILE *out, const struct profile *profile)
{
    write_json_texts(out, "warnings", &profile->warnings);
}

void write_in_unit(FILE *out, enum figure figure, uint64_t value)
{
    (figure_kinds[figure].unit == UNIT_COUNT ? write_count : write_seconds)(out, value);
}

void write_json_figure(FILE *out, const char *key, const struct figures *figures,
                       enum figure figure)
{
    write_key(out, key);
    if (is_known(figures, figure))
        write_in_unit(out, figure, figures->of[figure].value);
    else
        WRITE_LITERAL(out, "null");
}

void write_json_whole(FILE *out, const struct model *model, enum reach reach)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == reach && figure_kinds[figure].whole_key &&
            is_measured(&model->whole, figure))
            write_json_figure(out, figure_kinds[figure].whole_key, &model->whole, figure);
}

void write_json_estimate(FILE *out, const struct figures *figures)
{
    if (figures->estimated_ns)
        write_json_seconds(out, "estimated_seconds", figures->estimated_ns);
}

void write_json_figures(FILE *out, const struct figures *figures, const struct figures *whole)
{
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (!is_measured(whole, figure))
            continue;
        fprintf(out, "%s\"%s\": ", figure ? ", " : "", figure_kinds[figure].key);
        if (is_known(figures, figure))
            write_in_unit(out, figure, figures->of[figure].value);
        else
            WRITE_LITERAL(out, "null");
    }
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].samples_key)
            write_json_count(out, figure_kinds[figure].samples_key, figures->of[figure].samples);
    write_json_estimate(out, figures);
}
