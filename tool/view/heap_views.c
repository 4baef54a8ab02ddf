#include "heap_views.h"

#include "columns.h"
#include "json_fields.h"
#include "tool/util/memory.h"

#include <inttypes.h>

enum { USUAL_LINES = 20 };

static const enum figure shown[] = {SELF_PEAK, SELF_LEAKED, SELF_ALLOCATIONS, SELF_ALLOCATED,
                                    SELF_TEMPORARIES};

static const char *bytes_text(const struct model *model, enum figure figure)
{
    return format_string("%s",
                         format_bytes((char[CELL_SIZE]){0}, (double)model->whole.of[figure].value));
}

static const char *main_source(const struct heap_report *report, enum figure figure)
{
    const struct model *model = report->model;
    const struct group *most = NULL;

    EACH (const struct group, line, &report->lines)
        if (line->figures.of[figure].value > (most ? most->figures.of[figure].value : 0))
            most = line;
    if (!most)
        return "";
    const struct position *position = &most->position;
    return format_string(
        "; %.0f%% of that came from %s%s",
        percent_of(most->figures.of[figure].value, model->whole.of[figure].value),
        model->functions[position->function].source_name,
        position->line ? format_string(" at %s", line_name(position->path, position->line)) : "");
}

static const char *leak_sentence(const struct heap_report *report)
{
    const struct model *model = report->model;
    const char *bytes = bytes_text(model, SELF_LEAKED), *source = main_source(report, SELF_LEAKED);

    if (!model->whole.of[SELF_LEAKED].value)
        return shows_heap_growth(model) ? "no live bytes were seen to grow"
                                        : "no sampled block was left unfreed";
    if (shows_heap_growth(model))
        return format_string("live bytes grew by %s%s", bytes, source);
    return format_string("%s %s%s", bytes,
                         model->profile->tally.live_arenas ? "is live now" : "was not freed",
                         source);
}

const char *heap_answer(const struct heap_report *report)
{
    const struct model *model = report->model;
    const struct profile *profile = model->profile;
    const char *bytes = bytes_text(model, SELF_PEAK), *source = main_source(report, SELF_PEAK);
    uint64_t time_ns = 0;

    if (shows_heap_growth(model))
        return leak_sentence(report);
    if (!model->whole.of[SELF_ALLOCATIONS].value && !model->whole.of[SELF_PEAK].value)
        return "nothing was allocated";
    if (find_peak_time(model, &time_ns))
        return format_string("the heap peaked at %s after %.2f s%s", bytes, in_seconds(time_ns),
                             source);
    return format_string(profile->request.selection || profile->dropped_copies
                             ? "the chosen part held %s at the heap's peak%s"
                             : "the peaks of the processes' heaps add up to %s%s",
                         bytes, source);
}

void print_heap(const struct destination *destination, const struct heap_report *report)
{
    const struct model *model = report->model;
    const struct amount *whole = model->whole.of;
    size_t rows =
        min_of(report->lines.count, report->limit == SIZE_MAX ? USUAL_LINES : report->limit);
    struct text_table *table = new_table(NULL);
    char buffer[CELL_SIZE];

    print_line(destination, heap_answer(report));
    if (!shows_heap_growth(model))
        print_line(destination, leak_sentence(report));
    print_formatted(destination,
                    "%" PRIu64 " allocations of %s in all; about %.0f%% were freed at once",
                    whole[SELF_ALLOCATIONS].value, bytes_text(model, SELF_ALLOCATED),
                    percent_of(min_of(whole[SELF_TEMPORARIES].value, whole[SELF_ALLOCATIONS].value),
                               max_of(whole[SELF_ALLOCATIONS].value, 1)));
    print_line(destination, "");
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (is_measured(&model->whole, shown[i]))
            add_columns(table, COLUMNS({figure_kinds[shown[i]].name, NUMBERS,
                                        shown[i] == SELF_TEMPORARIES}));
    add_columns(table, LINE_COLUMNS);
    for (size_t row = 0; row < rows; row++) {
        const struct group *line = table_at(&report->lines, row);
        for (size_t i = 0; i < COUNT_OF(shown); i++)
            if (is_measured(&model->whole, shown[i]))
                add_text_cell(table, format_figure(buffer, &line->figures, shown[i]));
        add_line_cells(table, model, line->position);
    }
    print_table(destination, table, report->lines.count - rows);
    print_legend(destination);
}

void write_heap_json(struct json *json, const struct heap_report *report)
{
    const struct model *model = report->model;
    struct table curve = heap_curve(model);
    uint64_t time_ns = 0;

    if (find_peak_time(model, &time_ns))
        json_seconds(json, "peak_seconds", time_ns);
    json_section(json, "heap_lines");
    for (size_t i = 0; i < min_of(report->lines.count, report->limit); i++) {
        const struct group *line = table_at(&report->lines, i);
        json_object(json, NULL);
        json_text(json, "function", model->functions[line->position.function].name);
        json_text(json, "file", line->position.path);
        json_count(json, "line", line->position.line);
        for (size_t k = 0; k < COUNT_OF(shown); k++)
            if (is_measured(&model->whole, shown[k]))
                write_json_figure(json, figure_kinds[shown[k]].whole_key, &line->figures, shown[k]);
        json_end(json);
    }
    json_end(json);
    json_section(json, "heap_curve");
    EACH (const struct heap_step, step, &curve) {
        json_object(json, NULL);
        json_seconds(json, "seconds", step->time_ns);
        json_count(json, "bytes", step->bytes);
        json_end(json);
    }
    json_end(json);
}
