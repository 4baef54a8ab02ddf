/* Sampled profiles, in the order of time where that is known. Frames are indexed like functions. */
#include "arctally-version.h"
#include "display_names.h"
#include "export.h"
#include "ordered_samples.h"
#include "tool/util/json.h"

static void write_frames(struct json *json, const struct model *model)
{
    char **titles = distinct_names(model, AS_TITLE);

    json_line(json, "\n ");
    json_object(json, "shared");
    json_rows(json, "frames", "\n  ");
    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        json_object(json, NULL);
        json_text(json, "name", titles[i]);
        if (function->file[0])
            json_text(json, "file", function->file);
        if (function->line)
            json_count(json, "line", function->line);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_profile(struct json *json, const struct call_tree *tree, enum figure figure,
                          const struct sample_series *series)
{
    uint64_t sum = 0;

    EACH (const struct weighted_sample, sample, &series->samples)
        sum += sample->weight;
    json_object(json, NULL);
    json_text(json, "type", "sampled");
    json_text(json, "name", series->name);
    json_text(json, "unit",
              figure_kinds[figure].unit == UNIT_COUNT ? "none"
                                                      : unit_names[figure_kinds[figure].unit]);
    json_count(json, "startValue", 0);
    json_count(json, "endValue", sum);
    json_line(json, "\n ");
    json_rows(json, "samples", "\n  ");
    json->is_tight = true;
    EACH (const struct weighted_sample, sample, &series->samples) {
        json_array(json, NULL);
        for (size_t depth = call_tree_stack(tree, sample->node); depth-- > 0;)
            json_count(json, NULL, tree->nodes[tree->stack[depth]].function);
        json_end(json);
    }
    json_end(json);
    json->is_tight = false;
    json_line(json, "\n ");
    json_array(json, "weights");
    json->is_tight = true;
    EACH (const struct weighted_sample, sample, &series->samples)
        json_count(json, NULL, sample->weight);
    json->is_tight = false;
    json_end(json);
    json_end(json);
}

void export_speedscope(FILE *out, const struct export_request *request)
{
    struct call_tree tree = tree_for(request->model, request->figure);
    struct table all_series = ordered_samples(request, &tree);
    struct json *json = &(struct json){.out = out};

    json_object(json, NULL);
    json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_line(json, "\n ");
    json_text(json, "exporter", "arctally " ARCTALLY_VERSION);
    json_text(json, "name", request->title);
    write_frames(json, request->model);
    json_line(json, "\n ");
    json_array(json, "profiles");
    EACH (const struct sample_series, series, &all_series)
        write_profile(json, &tree, request->figure, series);
    while (json->depth)
        json_end(json);
}
