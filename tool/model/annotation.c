#include "annotation.h"

#include "tool/symbols/line_table.h"
#include "tool/symbols/source_file.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

struct code_range {
    uint64_t address, size;
    struct line_table lines;
};

/* It stays open, since file names point into it and the next function may need it. */
struct opened_binary {
    const char *path; /* NULL until it has been tried */
    bool is_open;
    struct binary binary;
    Dwarf *dwarf;
    time_t built; /* 0 if it is not known */
};

struct annotator {
    const struct model *model;
    uint32_t index;
    const struct source_function *source;
    struct table ranges; /* struct code_range: those with debug information, by address */
    struct table lines;
    const char *file, *directory;
    uint64_t first_line, last_line;
    time_t built;
};

static struct annotated_line *line_numbered(struct annotator *annotator, uint64_t number)
{
    return checked(table_intern(&annotator->lines, &number));
}

static uint32_t own_line(const struct annotator *annotator, uint64_t address)
{
    struct code_range *range = (struct code_range *)find_at_or_before(
        annotator->ranges.records, annotator->ranges.count, sizeof *range, address);
    if (!range || address - range->address >= range->size)
        return 0;
    struct source_line found = line_table_find(&range->lines, address);
    return found.file && strcmp(base_name(found.file), base_name(annotator->file)) == 0 ? found.line
                                                                                        : 0;
}

/* Its clones and cold ranges too. */
static void add_ranges(struct annotator *annotator, const struct binary *binary, Dwarf *dwarf)
{
    const struct description *description =
        tally_description(&annotator->model->profile->tally, annotator->source->place);

    for (size_t i = 0; annotator->source->range && i < description->function_count; i++) {
        const struct module_function *code = &description->functions[i];
        struct code_range range = {.address = code->address, .size = code->size};
        if (&description->functions[code->source] != annotator->source->range ||
            !image_bytes(&binary->image, code->address, code->size) ||
            !line_table_open(&range.lines, dwarf, code, annotator->ranges.zone))
            continue;
        checked(table_append(&annotator->ranges, &range, 1));
        if (code != annotator->source->range)
            continue;
        struct source_line entry = line_table_find(&range.lines, code->address);
        annotator->directory = range.lines.directory;
        if (!annotator->file[0] && entry.file) {
            annotator->file = entry.file;
            annotator->first_line = entry.line;
        }
    }
    EACH (const struct code_range, range, &annotator->ranges)
        for (uint64_t offset = 0; offset < range->size; offset++)
            annotator->last_line =
                max_of(annotator->last_line, own_line(annotator, range->address + offset));
}

static bool open_binary(struct opened_binary *opened, struct profile *profile,
                        const struct tally_module *module, const char *chosen, struct error *error)
{
    struct failure failure;
    struct stat status;

    opened->path = chosen ? chosen : module->path;
    bool exists = stat(opened->path, &status) == 0;
    opened->is_open = binary_open(&opened->binary, opened->path, &module->id, &failure);
    if (!opened->is_open) {
        if (exists || chosen)
            return set_error(error, "%s", failure.message);
        profile_warn(profile, "%s; time by line needs it (see --binary)", failure.message);
        return true;
    }
    opened->built = exists ? status.st_mtime : 0;
    opened->dwarf = open_dwarf(&opened->binary);
    return true;
}

static bool read_binary(struct annotator *annotator, struct annotation_inputs *inputs,
                        struct error *error)
{
    struct profile *profile = annotator->model->profile;
    uint32_t number = place_module(annotator->source->place);

    if (!inputs->opened)
        inputs->opened = allocate(profile->tally.modules.count + 1, sizeof *inputs->opened);
    struct opened_binary *opened = &inputs->opened[number];
    if (!opened->path &&
        !open_binary(opened, profile, tally_module(&profile->tally, number), inputs->binary, error))
        return false;
    if (!opened->is_open)
        return true;
    annotator->built = opened->built;
    add_ranges(annotator, &opened->binary, opened->dwarf);
    if (!annotator->ranges.count)
        profile_warn(profile, "%s: no line table for %s; time by line needs a build with -g",
                     opened->path, annotator->model->functions[annotator->index].name);
    return true;
}

static void add_time(struct annotator *annotator)
{
    const struct model *model = annotator->model;
    const struct total_frame *frames = model->profile->tally.frames.records;
    uint32_t *groups = allocate(model->node_count, sizeof *groups);

    for (size_t i = 0; i < model->node_count; i++) {
        groups[i] = NO_INDEX;
        if (model->nodes[i].function != annotator->index ||
            !model->nodes[i].figures.of[TOTAL_TIME].value)
            continue;
        struct annotated_line *line = line_numbered(
            annotator, own_line(annotator, place_address(frames[model->nodes[i].frame].place)));
        groups[i] = table_index(&annotator->lines, line);
    }
    ADD_STACK_FIGURES(model, groups, &annotator->lines, struct annotated_line);
    free(groups);
}

static void add_calls(struct annotator *annotator)
{
    const struct profile *profile = annotator->model->profile;

    EACH (const struct call, call, &profile->graph.calls) {
        if (call->caller != annotator->index)
            continue;
        const struct module_site *site =
            site_at(tally_description(&profile->tally, call->site), place_address(call->site));
        struct annotated_line *line = line_numbered(annotator, site ? site->line : 0);
        line->figures.of[CALL_COUNT].value += call->count;
        line->figures.is_counted[CALL_COUNT] = true;
        annotator->last_line = max_of(annotator->last_line, line->number);
    }
}

static void add_text(struct annotator *annotator, const char *sources)
{
    struct profile *profile = annotator->model->profile;
    struct zone scratch = {0};
    struct source_file source;

    if (!source_file_read(&source, annotator->file, annotator->directory, sources, &scratch)) {
        profile_warn(profile, "%s: cannot find the source file (see --source-dir)",
                     annotator->file);
        return;
    }
    if (annotator->built && source.changed > annotator->built)
        profile_warn(profile, "%s: it is newer than the binary, so its lines may have moved",
                     source.path);
    for (uint64_t number = 1; number <= source.lines.count; number++)
        if ((number >= annotator->first_line && number <= annotator->last_line) ||
            table_find(&annotator->lines, &number))
            line_numbered(annotator, number)->text =
                format_string("%s", *(const char **)table_at(&source.lines, number - 1));
    zone_release(&scratch);
}

bool annotate(const struct model *model, uint32_t function, struct annotation_inputs *inputs,
              struct annotation *annotation, struct error *error)
{
    struct zone *zone = model_zone(model);
    const struct function *shown = &model->functions[function];
    struct annotator annotator = {
        .model = model,
        .index = function,
        .source = graph_function(&model->profile->graph, function),
        .ranges = LIST(zone, struct code_range),
        .lines = KEYED_TABLE(zone, struct annotated_line, figures),
        .file = shown->file,
        .first_line = shown->line,
        .last_line = shown->line,
    };

    if (!place_module(annotator.source->place))
        profile_warn(model->profile, "%s is in no binary", shown->name);
    else if (!read_binary(&annotator, inputs, error))
        return false;
    add_time(&annotator);
    add_calls(&annotator);
    if (annotator.file[0])
        add_text(&annotator, inputs->sources);
    table_sort(&annotator.lines);
    if (zone->exhausted)
        checked(NULL);
    *annotation = (struct annotation){shown, annotator.lines};
    return true;
}
