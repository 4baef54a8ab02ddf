/* One sampled profile, with a sample for each distinct stack. Frames are indexed like functions. */
#include "arctally-version.h"
#include "display_names.h"
#include "export.h"
#include "tool/model/call_tree.h"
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

/* Lists either the stack or the weight of each sample. */
static void write_samples(struct json *json, const struct call_tree *tree, enum figure figure,
                          bool as_stacks)
{
    json_line(json, "\n ");
    json_rows(json, as_stacks ? "samples" : "weights", as_stacks ? "\n  " : NULL);
    json->is_tight = true;
    for (size_t i = 0; i < tree->node_count; i++) {
        uint64_t weight = tree->nodes[i].figures.of[figure].value;
        if (weight && as_stacks) {
            json_array(json, NULL);
            for (size_t depth = call_tree_stack(tree, i); depth-- > 0;)
                json_count(json, NULL, tree->nodes[tree->stack[depth]].function);
            json_end(json);
        } else if (weight) {
            json_count(json, NULL, weight);
        }
    }
    json->is_tight = false;
    json_end(json);
}

void export_speedscope(FILE *out, const struct export_request *request)
{
    struct call_tree tree = tree_for(request->model, request->figure);
    struct json *json = &(struct json){.out = out};

    json_object(json, NULL);
    json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_line(json, "\n ");
    json_text(json, "exporter", "arctally " ARCTALLY_VERSION);
    json_text(json, "name", request->title);
    write_frames(json, request->model);
    json_line(json, "\n ");
    json_array(json, "profiles");
    json_object(json, NULL);
    json_text(json, "type", "sampled");
    json_text(json, "name", request->title);
    json_text(json, "unit",
              figure_kinds[request->figure].unit == UNIT_COUNT ? "none" : "nanoseconds");
    json_count(json, "startValue", 0);
    json_count(json, "endValue", request->model->whole.of[request->figure].value);
    write_samples(json, &tree, request->figure, true);
    write_samples(json, &tree, request->figure, false);
    while (json->depth)
        json_end(json);
}
