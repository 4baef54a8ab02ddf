/* The call graph for Graphviz, without the parts that are too small to be worth drawing. */
#include "display_names.h"
#include "export.h"
#include "tool/model/adjacency.h"
#include "tool/symbols/shorten.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/numbers.h"

#include <inttypes.h>
#include <stdlib.h>

/* By default a small graph is drawn whole, and any other pruned until it is within the limits. */
enum { SMALL_GRAPH = 40, MOST_FUNCTIONS = 150, MOST_ARCS = 400 };
/* An arc needs only a part of the threshold. */
enum { ARC_THRESHOLD_DIVISOR = 5, NAME_WIDTH = 80 };

struct drawing {
    const struct model *model;
    double threshold;
    bool *has_function, *has_arc;
    size_t function_count, functions_left_out, arc_count, arcs_left_out;
};

static double time_share(const struct model *model, struct amount amount)
{
    return percent_of(amount.value, model->whole.of[SELF_TIME].value);
}

/* The greater of the shares of time and of calls. */
static double weight_of(const struct model *model, const struct figures *figures)
{
    double time = time_share(model, figures->of[TOTAL_TIME]);
    double calls = percent_of(figures->of[CALL_COUNT].value, model->whole.of[CALL_COUNT].value);
    return time > calls ? time : calls;
}

static const struct arc *heaviest_caller(const struct model *model, const struct adjacency *callers,
                                         uint32_t function)
{
    const struct arc *best = NULL;

    for (size_t i = callers->starts[function]; i < callers->starts[function + 1]; i++) {
        const struct arc *arc = callers->arcs[i];
        if (arc->caller != function &&
            (!best || weight_of(model, ARC_FIGURES(arc)) > weight_of(model, ARC_FIGURES(best))))
            best = arc;
    }
    return best;
}

/* With the chain of its heaviest callers, so that the picture shows how it is reached. */
static void keep_function(struct drawing *drawing, const struct adjacency *callers,
                          uint32_t function)
{
    while (!drawing->has_function[function]) {
        drawing->has_function[function] = true;
        const struct arc *arc = heaviest_caller(drawing->model, callers, function);
        if (!arc)
            return;
        drawing->has_arc[table_index(&drawing->model->arcs, arc)] = true;
        function = arc->caller;
    }
}

static void choose_parts(struct drawing *drawing, const struct adjacency *callers, double threshold)
{
    const struct model *model = drawing->model;

    free(drawing->has_function);
    free(drawing->has_arc);
    *drawing = (struct drawing){
        .model = model,
        .threshold = threshold,
        .has_function = allocate(model->function_count, sizeof(bool)),
        .has_arc = allocate(model->arcs.count, sizeof(bool)),
    };
    for (uint32_t i = 0; i < model->function_count; i++) {
        const struct figures *figures = &model->functions[i].figures;
        if (was_seen(figures) && weight_of(model, figures) >= threshold)
            keep_function(drawing, callers, i);
    }
    EACH (const struct arc, arc, &model->arcs) {
        bool *is_kept = &drawing->has_arc[table_index(&model->arcs, arc)];
        drawing->has_function[arc->caller] |= threshold == 0;
        drawing->has_function[arc->callee] |= threshold == 0;
        *is_kept |= drawing->has_function[arc->caller] && drawing->has_function[arc->callee] &&
                    weight_of(model, ARC_FIGURES(arc)) >= threshold / ARC_THRESHOLD_DIVISOR;
        drawing->arc_count += *is_kept;
    }
    drawing->arcs_left_out = model->arcs.count - drawing->arc_count;
    for (size_t i = 0; i < model->function_count; i++) {
        drawing->function_count += drawing->has_function[i];
        drawing->functions_left_out +=
            was_seen(&model->functions[i].figures) && !drawing->has_function[i];
    }
}

static struct drawing plan_drawing(const struct export_request *request)
{
    static const double defaults[] = {0, 1, 2, 5, 10, 20, 50};
    struct adjacency callers = adjacency_of(request->model, CALLERS);
    struct drawing drawing = {.model = request->model};

    if (request->has_threshold) {
        choose_parts(&drawing, &callers, request->threshold);
        return drawing;
    }
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        choose_parts(&drawing, &callers, defaults[i]);
        if (drawing.function_count <= (i == 0 ? SMALL_GRAPH : MOST_FUNCTIONS) &&
            drawing.arc_count <= MOST_ARCS)
            break;
    }
    return drawing;
}

/* Graphviz reads backslashes and HTML entities in a quoted label. */
static void write_label_text(FILE *out, const char *text)
{
    char *fitted = printable_copy(text, NAME_WIDTH);

    for (const char *at = fitted; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
        if (*at == '&')
            fputs("amp;", out);
    }
    free(fitted);
}

static void write_calls(FILE *out, uint64_t calls)
{
    fprintf(out, "%" PRIu64 " call%s", calls, calls == 1 ? "" : "s");
}

static void write_node(FILE *out, const struct model *model, size_t index, const char *title)
{
    const struct figures *figures = &model->functions[index].figures;
    double self = time_share(model, figures->of[SELF_TIME]);

    fprintf(out, "  f%zu [label=\"", index);
    write_label_text(out, title);
    if (figures->of[TOTAL_TIME].value)
        fprintf(out, "\\n%.1f%% total%s, %.1f%% self", time_share(model, figures->of[TOTAL_TIME]),
                is_estimated(figures) ? " (estimated)" : "", self);
    if (figures->of[CALL_COUNT].value) {
        fputs("\\n", out);
        write_calls(out, figures->of[CALL_COUNT].value);
    }
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figures->of[figure].value && is_optional_count(&model->whole, figure) &&
            is_in_tables(&model->whole, figure))
            fprintf(out, "\\n%" PRIu64 " %s", figures->of[figure].value, figure_kinds[figure].name);
    /* The saturation rises fast at first: few functions have more than a tenth of the time. */
    fprintf(out, "\", fillcolor=\"0.07 %.3f 1\"];\n", 0.03 + 0.8 * self / (self + 15));
}

static void write_edge(FILE *out, const struct model *model, const struct arc *arc)
{
    const struct figures *figures = ARC_FIGURES(arc);
    /* The time from <outside> is on the arcs from the plain callers already. */
    double share = arc->caller == OUTSIDE ? 0 : time_share(model, figures->of[TOTAL_TIME]);

    fprintf(out, "  f%" PRIu32 " -> f%" PRIu32 " [label=\"", arc->caller, arc->callee);
    if (share > 0)
        fprintf(out, "%.1f%%%s", share, figures->is_counted[CALL_COUNT] ? "\\n" : "");
    if (figures->is_counted[CALL_COUNT])
        write_calls(out, figures->of[CALL_COUNT].value);
    fprintf(out, "\", penwidth=%.2f%s];\n", 1 + share / 25,
            figures->is_counted[CALL_COUNT] ? "" : ", style=dashed");
}

/* Only the names that are drawn have to be told apart. */
static void write_nodes(FILE *out, const struct drawing *drawing)
{
    const struct model *model = drawing->model;
    char **titles = distinct_names(model, AS_TITLE);
    struct zone zone = {0};
    const char **drawn = allocate_in(&zone, model->function_count, sizeof *drawn);
    size_t count = 0;

    for (size_t i = 0; i < model->function_count; i++)
        if (drawing->has_function[i])
            drawn[count++] = titles[i];
    const char **label = shortened_names(&zone, drawn, count, NAME_WIDTH);
    for (size_t i = 0; i < model->function_count; i++)
        if (drawing->has_function[i])
            write_node(out, model, i, *label++);
    zone_release(&zone);
}

void export_dot(FILE *out, const struct export_request *request)
{
    const struct model *model = request->model;
    struct drawing drawing = plan_drawing(request);

    fputs("digraph profile {\n  graph [fontname=Helvetica, labelloc=t, label=\"", out);
    write_label_text(out, request->title);
    fprintf(out, ": %.3f s of CPU time, ", in_seconds(model->whole.of[SELF_TIME].value));
    write_calls(out, model->whole.of[CALL_COUNT].value);
    if (drawing.functions_left_out || drawing.arcs_left_out) {
        const char *note = format_string(
            "--threshold %g leaves out %zu function%s and %zu arc%s", drawing.threshold,
            drawing.functions_left_out, drawing.functions_left_out == 1 ? "" : "s",
            drawing.arcs_left_out, drawing.arcs_left_out == 1 ? "" : "s");
        fprintf(out, "\\n%s", note);
        print_message("%s", note);
    }
    fputs("\"];\n  node [fontname=Helvetica, shape=box, style=\"filled,rounded\"];\n"
          "  edge [fontname=Helvetica, fontsize=11, color=gray40];\n",
          out);
    write_nodes(out, &drawing);
    EACH (const struct arc, arc, &model->arcs)
        if (drawing.has_arc[table_index(&model->arcs, arc)])
            write_edge(out, model, arc);
    fputs("}\n", out);
}
