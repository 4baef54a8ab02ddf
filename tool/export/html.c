/* One page that needs no network: html/page.html, with @style@, @script@ and @data@ filled in.
   html/profile.js reads the rows that are written here. */
#include "export.h"
#include "lib/base/system.h"
#include "timeline.h"
#include "tool/model/call_tree.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <string.h>

static const unsigned char page[] = {
#include "host/tool/export/html/page.html.inc"
    0};
static const unsigned char style[] = {
#include "host/tool/export/html/page.css.inc"
    0};
static const unsigned char script[] = {
#include "host/tool/export/html/profile.js.inc"
/* Each of these uses those before it. */
#include "host/tool/export/html/flame.js.inc"
#include "host/tool/export/html/tables.js.inc"
#include "host/tool/export/html/timeline.js.inc"
/* This one starts the page. */
#include "host/tool/export/html/page.js.inc"
    0};

static void write_figures(FILE *out, const struct figures *figures)
{
    if (figures->is_counted[CALL_COUNT])
        fprintf(out, ",%" PRIu64, figures->of[CALL_COUNT].value);
    else
        fputs(",null", out);
    fprintf(out, ",%" PRIu64 ",%" PRIu64, figures->of[TOTAL_TIME].value,
            figures->of[TOTAL_TIME].samples);
}

static void write_function(FILE *out, const struct model *model, const struct function *function)
{
    write_json_string(out, function_title(model, function));
    fputc(',', out);
    write_json_string(out, function->module);
    fputc(',', out);
    write_json_string(out, function->file);
    fprintf(out, ",%" PRIu32 ",%d,%" PRIu64 ",%" PRIu64, function->line,
            function->is_instrumented && !function->is_inlined,
            function->figures.of[SELF_TIME].value, function->figures.of[SELF_TIME].samples);
    write_figures(out, &function->figures);
}

static void write_rows(FILE *out, const struct model *model)
{
    struct call_tree tree = call_tree_of(model);

    fputs("\"functions\":[", out);
    for (size_t i = 0; i < model->function_count; i++) {
        fputs(i ? ",\n[" : "\n[", out);
        write_function(out, model, &model->functions[i]);
        fputc(']', out);
    }
    fputs("],\n\"arcs\":[", out);
    EACH (const struct arc, arc, &model->arcs) {
        fprintf(out, "%s\n%" PRIu32 ",%" PRIu32, arc == model->arcs.records ? "" : ",", arc->caller,
                arc->callee);
        write_figures(out, &arc->figures);
    }
    /* Node 0 is the page's own root, above those of the tree. */
    fputs("],\n\"nodes\":[\n[-1,-1,0,0]", out);
    for (size_t i = 0; i < tree.node_count; i++) {
        const struct call_node *node = &tree.nodes[i];
        fprintf(out, ",\n[%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64 "]",
                node->parent == NO_INDEX ? 0 : node->parent + 1, node->function,
                node->figures.of[SELF_TIME].value, node->figures.of[SELF_TIME].samples);
    }
    fputc(']', out);
}

/* As one more warning. */
static void write_estimates(FILE *out, const struct model *model)
{
    enum { MOST_NAMES = 5 };
    const char *names = "";
    size_t count = 0;

    for (size_t i = 0; i < model->function_count; i++)
        if (is_estimated(&model->functions[i].figures) && count++ < MOST_NAMES)
            names = format_in(model_zone(model), "%s%s %.80s", names, count > 1 ? "," : "",
                              model->functions[i].source_name);
    if (!count)
        return;
    fputs(model->profile->warnings.count ? "," : "", out);
    write_json_string(out,
                      format_in(model_zone(model),
                                "total times are estimated from the counts of tail calls for%s%s",
                                names, count > MOST_NAMES ? " and more" : ""));
}

static void write_data(FILE *out, const struct export_request *request)
{
    const struct model *model = request->model;
    const struct profile *profile = model->profile;

    fputs("{\"title\":", out);
    write_json_string(out, request->title);
    fprintf(out,
            ",\"time\":%" PRIu64 ",\"samples\":%" PRIu64 ",\"calls\":%" PRIu64
            ",\"processes\":%" PRIu64 ",\"threads\":%" PRIu64 ",\"isRunning\":%d,\"warnings\":[",
            model->whole.of[SELF_TIME].value, model->whole.of[SELF_TIME].samples,
            model->whole.of[CALL_COUNT].value, profile->tally.summary.processes,
            profile->tally.summary.threads, profile->tally.live_arenas != 0);
    EACH (const char *const, warning, &profile->warnings) {
        fputs(warning == profile->warnings.records ? "" : ",", out);
        write_json_string(out, *warning);
    }
    write_estimates(out, model);
    fprintf(out, "],\"enoughSamples\":%d,\n", ENOUGH_SAMPLES);
    if (has_snapshots(profile)) {
        fputs("\"timeline\":", out);
        write_timeline(out, model);
        fputs(",\n", out);
    }
    write_rows(out, model);
    fputc('}', out);
}

void export_html(FILE *out, const struct export_request *request)
{
    for (const char *at = (const char *)page; *at; at++) {
        if (has_prefix(at, "@style@")) {
            fputs((const char *)style, out);
        } else if (has_prefix(at, "@script@")) {
            fputs((const char *)script, out);
        } else if (has_prefix(at, "@data@")) {
            write_data(out, request);
        } else {
            fputc(*at, out);
            continue;
        }
        at = strchr(at + 1, '@');
    }
}
