/* One sampled profile, with a sample for each distinct stack. Frames are indexed like functions. */
#include "arctally-version.h"
#include "display_names.h"
#include "export.h"
#include "tool/model/call_tree.h"
#include "tool/util/escape.h"

#include <inttypes.h>

static void write_frames(FILE *out, const struct model *model)
{
    char **titles = distinct_names(model, AS_TITLE);

    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        fputs(i ? ",\n  {\"name\": " : "\n  {\"name\": ", out);
        write_json_string(out, titles[i]);
        if (function->file[0]) {
            fputs(", \"file\": ", out);
            write_json_string(out, function->file);
        }
        if (function->line)
            fprintf(out, ", \"line\": %" PRIu32, function->line);
        fputc('}', out);
    }
}

static void write_samples(FILE *out, const struct call_tree *tree, enum figure figure)
{
    const char *separator = "";

    for (size_t i = 0; i < tree->node_count; i++) {
        if (!tree->nodes[i].figures.of[figure].value)
            continue;
        fprintf(out, "%s\n  [", separator);
        for (size_t depth = call_tree_stack(tree, i); depth-- > 0;)
            fprintf(out, "%" PRIu32 "%c", tree->nodes[tree->stack[depth]].function,
                    depth ? ',' : ']');
        separator = ",";
    }
}

static void write_weights(FILE *out, const struct call_tree *tree, enum figure figure)
{
    const char *separator = "";

    for (size_t i = 0; i < tree->node_count; i++) {
        if (!tree->nodes[i].figures.of[figure].value)
            continue;
        fprintf(out, "%s%" PRIu64, separator, tree->nodes[i].figures.of[figure].value);
        separator = ",";
    }
}

void export_speedscope(FILE *out, const struct export_request *request)
{
    struct call_tree tree = tree_for(request->model, request->figure);

    fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
          " \"exporter\": \"arctally " ARCTALLY_VERSION "\", \"name\": ",
          out);
    write_json_string(out, request->title);
    fputs(",\n \"shared\": {\"frames\": [", out);
    write_frames(out, request->model);
    fputs("]},\n \"profiles\": [{\"type\": \"sampled\", \"name\": ", out);
    write_json_string(out, request->title);
    fprintf(out, ", \"unit\": \"%s\", \"startValue\": 0, \"endValue\": %" PRIu64,
            figure_kinds[request->figure].unit == UNIT_COUNT ? "none" : "nanoseconds",
            request->model->whole.of[request->figure].value);
    fputs(",\n \"samples\": [", out);
    write_samples(out, &tree, request->figure);
    fputs("],\n \"weights\": [", out);
    write_weights(out, &tree, request->figure);
    fputs("]}]}\n", out);
}
