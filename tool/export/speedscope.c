/* Sampled profiles, in the order of time where that is known. Frames are indexed like functions. */
#include "arctally-version.h"
#include "display_names.h"
#include "export.h"
#include "thread_stamps.h"
#include "tool/model/call_tree.h"
#include "tool/util/json.h"
#include "tool/util/memory.h"

#include <inttypes.h>

struct weighted_sample {
    uint64_t weight;
    size_t node; /* of the call tree */
};

struct sample_series {
    const char *name;
    struct table samples; /* struct weighted_sample */
};

/* A stack's stamps can add up to more than its figure, since figures are set against the
   processes' own CPU time, and a joined stamp names only one of its samples' stacks. */
struct budget {
    uint64_t stamped, left;
};

struct orderer {
    const struct export_request *request;
    const struct call_tree *tree;
    struct budget *budgets; /* by node of the tree */
    struct table all_series;
    const char *next_name; /* of the series that the next sample starts, or NULL */
};

/* NO_INDEX if the stamp is not of the request's figure. */
static uint32_t tree_node_of(const struct orderer *orderer, const struct stamp *stamp)
{
    const struct model *model = orderer->request->model;
    uint32_t node = node_of_stamp(model, stamp);

    return node == NO_INDEX || figure_of_frame(tally_frame(&model->profile->tally, stamp->frame)) !=
                                   orderer->request->figure
               ? NO_INDEX
               : orderer->tree->of_stack_node[node];
}

static void start_series(struct orderer *orderer, const char *name)
{
    struct sample_series series = {name, LIST(orderer->all_series.zone, struct weighted_sample)};

    add_record(&orderer->all_series, &series);
    orderer->next_name = NULL;
}

static void add_sample(struct orderer *orderer, size_t node, uint64_t weight)
{
    if (!weight)
        return;
    if (orderer->next_name)
        start_series(orderer, orderer->next_name);

    struct sample_series *series = table_at(&orderer->all_series, orderer->all_series.count - 1);
    struct weighted_sample *last =
        series->samples.count ? table_at(&series->samples, series->samples.count - 1) : NULL;
    if (last && last->node == node)
        last->weight += weight;
    else
        add_record(&series->samples, &(struct weighted_sample){weight, node});
    orderer->budgets[node].left -= weight;
}

static void add_thread(struct orderer *orderer, const struct stamped_thread *thread)
{
    if (orderer->request->parts_threads)
        orderer->next_name =
            format_string("%s (tid %" PRIu32 ", pid %" PRIu32 ")", stamped_thread_name(thread),
                          thread->key.tid, thread->key.pid);
    EACH (const struct stamp, stamp, &thread->stamps) {
        uint32_t node = tree_node_of(orderer, stamp);
        if (node == NO_INDEX)
            continue;
        struct budget *budget = &orderer->budgets[node];
        uint64_t weight = budget->stamped > budget->left
                              ? in_proportion(stamp->nanoseconds, budget->left, budget->stamped)
                              : stamp->nanoseconds;
        add_sample(orderer, node, min_of(weight, budget->left));
        budget->stamped -= stamp->nanoseconds;
    }
}

/* Weighted stacks in the order of their stamps, which add up to each stack's figure exactly. One
   thread follows another, and what no stamp accounts for comes last, with a sample for each stack.
   If the request parts threads, each of those is a series; else all are one. Returns a LIST of
   struct sample_series, which has at least one. */
static struct table ordered_samples(const struct export_request *request,
                                    const struct call_tree *tree)
{
    struct zone *zone = model_zone(request->model);
    struct table threads = stamps_by_thread(request->model);
    struct orderer orderer = {request, tree,
                              allocate_in(zone, tree->node_count, sizeof(struct budget)),
                              LIST(zone, struct sample_series), request->title};

    for (size_t i = 0; i < tree->node_count; i++)
        orderer.budgets[i].left = tree->nodes[i].figures.of[request->figure].value;
    EACH (const struct stamped_thread, thread, &threads)
        EACH (const struct stamp, stamp, &thread->stamps) {
            uint32_t node = tree_node_of(&orderer, stamp);
            if (node != NO_INDEX)
                orderer.budgets[node].stamped += stamp->nanoseconds;
        }
    EACH (const struct stamped_thread, thread, &threads)
        add_thread(&orderer, thread);
    if (request->parts_threads)
        orderer.next_name = "<no time stamp>";
    for (size_t i = 0; i < tree->node_count; i++)
        add_sample(&orderer, i, orderer.budgets[i].left);
    if (!orderer.all_series.count)
        start_series(&orderer, request->title);
    return orderer.all_series;
}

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
