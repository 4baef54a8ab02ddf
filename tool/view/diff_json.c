/* Keys may be added to this, and never changed. */
#include "diff_views.h"
#include "json_fields.h"
#include "tool/util/numbers.h"

#include <string.h>

static const char *const side_names[] = {[BEFORE] = "before", [AFTER] = "after"};

static void write_difference(struct json *json, const struct change *change, enum figure figure)
{
    uint64_t before = change->figures[BEFORE].of[figure].value;
    uint64_t after = change->figures[AFTER].of[figure].value;
    char key[64];

    stpcpy(stpcpy(key, figure_kinds[figure].key), "_change");
    if (!is_change_known(change, figure)) {
        json_null(json, key);
        return;
    }
    FILE *out = json_value(json, key);
    fputs(after < before ? "-" : "", out);
    write_in_unit(out, figure, distance_between(before, after));
}

static void write_change(struct json *json, const struct change *change,
                         const struct figures *measured)
{
    json_object(json, NULL);
    json_text(json, "name", change->name);
    json_text(json, "module", change->module);
    json_text(json, "file", change->file);
    if (change->function->is_inlined)
        json_bool(json, "inlined", true);
    for (enum side side = BEFORE; side < SIDES; side++)
        if (change->ran[side]) {
            json_object(json, side_names[side]);
            write_json_figures(json, &change->figures[side], measured);
            json_end(json);
        } else {
            json_null(json, side_names[side]);
        }
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_measured(measured, figure))
            write_difference(json, change, figure);
    json_end(json);
}

void write_diff_json(FILE *out, const struct diff *diff, const struct verdict *verdict)
{
    struct json *json = &(struct json){.out = out};

    json_object(json, NULL);
    json_count(json, "schema", 1);
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct model *model = diff->models[side];
        json_line(json, "\n ");
        json_object(json, side_names[side]);
        json_text(json, "profile", model->profile->path);
        write_json_whole(json, model, AT_TOP);
        write_json_whole(json, model, ON_ARCS);
        write_json_whole(json, model, IN_CODE);
        json_texts(json, "warnings", &model->profile->warnings);
        json_end(json);
    }
    if (verdict)
        write_verdict_json(json, verdict);
    json_section(json, "functions");
    for (size_t i = 0; i < diff->count; i++)
        write_change(json, &diff->changes[i], &diff->measured);
    json_end(json);
    json_end(json);
}
