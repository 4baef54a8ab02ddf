/* One page that needs no network: html/page.html, with its @words@ filled in. The figures are
   compressed. The source is not, so that anyone can check what a page gives away. */
#include "html.h"
#include "page_parts.h"
#include "page_rows.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/view/text_table.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { SUMMARY_ROWS = 100, COMPRESSION_LEVEL = 4 };

static const unsigned char page[] = {
#include "host/tool/page/html/page.html.inc"
    0};
static const unsigned char style[] = {
#include "host/tool/page/html/page.css.inc"
#include "host/tool/page/html/views.css.inc"
    0};
static const unsigned char script[] = {
#include "host/tool/page/html/script.inc"
    0};

static void write_json(FILE *out, const struct export_request *request,
                       struct page_functions *functions)
{
    struct json *json = &(struct json){.out = out, .is_tight = true};

    json_object(json, NULL);
    json_text(json, "title", request->title);
    json_count(json, "enoughSamples", ENOUGH_SAMPLES);
    json_object(json, "metrics");
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const struct figure_kind *kind = &figure_kinds[figure];
        if (!is_page_metric(request->model, figure))
            continue;
        json_object(json, metric_name(figure));
        json_text(json, "subjects",
                  kind->reach == AT_TOP    ? "nodes"
                  : kind->reach == ON_ARCS ? "arcs"
                                           : "lines");
        json_bool(json, "isDuration", kind->unit == UNIT_NANOSECONDS);
        json_bool(json, "isBytes", kind->unit == UNIT_BYTES);
        json_bool(json, "isOptional", kind->is_optional);
        json_bool(json, "isMetered", kind->is_metered);
        json_bool(json, "isExactInSum", kind->is_exact_in_sum);
        json_bool(json, "isOfHeap", is_of_heap(figure));
        json_end(json);
    }
    json_end(json);
    write_page_profiles(json, request, functions);
    write_page_functions(json, "functions", functions);
    json_end(json);
}

static void write_data(FILE *out, const struct export_request *request,
                       struct page_functions *functions)
{
    struct text_stream stream;

    write_json(text_begin(&stream), request, functions);
    unsigned char *json = (unsigned char *)text_end(&stream);
    uLongf packed_size = compressBound(stream.size);
    unsigned char *packed = allocate(packed_size, 1);
    if (compress2(packed, &packed_size, json, stream.size, COMPRESSION_LEVEL) != Z_OK)
        checked(NULL);
    char *text = allocate(packed_size / 3 + 2, 4);
    b64_ntop(packed, packed_size, text, (packed_size / 3 + 2) * 4);
    fputs(text, out);
    free(text);
    free(packed);
    free(json);
}

static void write_as_text(FILE *out, const char *text)
{
    char *printable = printable_copy(text, SIZE_MAX);

    for (const char *at = printable; *at; at++)
        if (strchr("<>&", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    free(printable);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = *(const struct function *const *)left;
    const struct function *b = *(const struct function *const *)right;

    return FIRST_ORDER(compare_figures(&a->figures, &b->figures, TOTAL_TIME), (a > b) - (a < b));
}

/* For previews that run no script. */
static void write_summary(FILE *out, const struct model *model)
{
    const struct function **sorted = allocate(model->function_count, sizeof(void *));
    char cells[3][CELL_SIZE];
    size_t count = 0;

    for (size_t i = OUTSIDE + 1; i < model->function_count; i++)
        if (has_run(&model->functions[i]))
            sorted[count++] = &model->functions[i];
    qsort(sorted, count, sizeof(void *), compare_functions);
    fprintf(out, "%s\n\n%10s %10s %14s  function\n", describe_work(&model->whole), "self s",
            "total s", "calls");
    for (size_t i = 0; i < min_of(count, SUMMARY_ROWS); i++) {
        const struct figures *figures = &sorted[i]->figures;
        fprintf(out, "%10s %10s %14s  ", format_figure(cells[0], figures, SELF_TIME),
                format_figure(cells[1], figures, TOTAL_TIME),
                format_figure(cells[2], figures, CALL_COUNT));
        write_as_text(out, function_title(model, sorted[i]));
        fputc('\n', out);
    }
    free(sorted);
}

void export_html(FILE *out, const struct export_request *request)
{
    struct page_functions functions = page_functions_begin(request);

    for (const char *at = (const char *)page; *at; at++) {
        if (has_prefix(at, "@style@")) {
            fputs((const char *)style, out);
        } else if (has_prefix(at, "@script@")) {
            fputs((const char *)script, out);
        } else if (has_prefix(at, "@summary@")) {
            write_summary(out, request->model);
        } else if (has_prefix(at, "@data@")) {
            write_data(out, request, &functions);
        } else if (has_prefix(at, "@source@")) { /* after the data, which numbers the functions */
            write_page_source(out, request, &functions);
        } else {
            fputc(*at, out);
            continue;
        }
        at = strchr(at + 1, '@');
    }
}
