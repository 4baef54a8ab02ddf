/* Keys may be added to this, and never changed. */
#include "diff_views.h"
#include "json_fields.h"
#include "tool/util/escape.h"
#include "tool/util/numbers.h"

static const char *const side_names[] = {[BEFORE] = "before", [AFTER] = "after"};

static void write_difference(FILE *out, const struct change *change, enum figure figure)
{
    uint64_t before = change->figures[BEFORE].of[figure].value;
    uint64_t after = change->figures[AFTER].of[figure].value;

    fprintf(out, ", \"%s_change\": ", figure_kinds[figure].key);
    if (!is_change_known(change, figure)) {
        fputs("null", out);
        return;
    }
    fputs(after < before ? "-" : "", out);
    write_in_unit(out, figure, distance_between(before, after));
}

static void write_change(FILE *out, const struct change *change, const struct figures *measured)
{
    fputs("\n  {\"name\": ", out);
    write_json_string(out, change->name);
    write_json_text(out, "module", change->module);
    write_json_text(out, "file", change->file);
    if (change->function->is_inlined)
        fputs(", \"inlined\": true", out);
    for (enum side side = BEFORE; side < SIDES; side++) {
        fprintf(out, ", \"%s\": %s", side_names[side], change->ran[side] ? "{" : "null");
        if (change->ran[side]) {
            write_json_figures(out, &change->figures[side], measured);
            fputc('}', out);
        }
    }
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_measured(measured, figure))
            write_difference(out, change, figure);
    fputc('}', out);
}

void write_diff_json(FILE *out, const struct diff *diff, const struct verdict *verdict)
{
    fputs("{\"schema\": 1", out);
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct model *model = diff->models[side];
        fprintf(out, ",\n \"%s\": {\"profile\": ", side_names[side]);
        write_json_string(out, model->profile->path);
        write_json_whole(out, model, AT_TOP);
        write_json_whole(out, model, ON_ARCS);
        write_json_whole(out, model, IN_CODE);
        write_json_warnings(out, model->profile);
        fputc('}', out);
    }
    if (verdict)
        write_verdict_json(out, verdict);
    fputs(",\n \"functions\": [", out);
    for (size_t i = 0; i < diff->count; i++) {
        fputs(i ? "," : "", out);
        write_change(out, &diff->changes[i], &diff->measured);
    }
    fputs("]}\n", out);
}
