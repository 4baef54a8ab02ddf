#include "annotation.h"

#include "locations.h"
#include "tool/input/source_lines.h"
#include "tool/symbols/source_file.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

struct annotator {
    const struct model *model;
    uint32_t function; /* NO_INDEX for a whole file */
    uint32_t module;   /* its number; for a file, that of some code from it */
    struct annotation result;
    uint64_t first_line, last_line;
};

static struct annotated_line *line_numbered(struct annotator *annotator, uint64_t number)
{
    return record_for(&annotator->result.lines, &number);
}

/* NULL if the position is none of the annotation's. */
static struct annotated_line *line_at(struct annotator *annotator, struct position position)
{
    const char *path = annotator->result.path;

    if (annotator->function == NO_INDEX ? strcmp(position.path, path) != 0
                                        : position.function != annotator->function)
        return NULL;
    annotator->module = place_module(annotator->model->functions[position.function].place);
    return line_numbered(
        annotator, strcmp(base_name(position.path), base_name(path)) == 0 ? position.line : 0);
}

static void add_time(struct annotator *annotator)
{
    const struct model *model = annotator->model;
    uint32_t *groups = allocate(model->node_count, sizeof *groups);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        const struct annotated_line *line =
            has_reach(&node->figures, ON_STACK) ? line_at(annotator, position_of_node(node)) : NULL;
        groups[i] = line ? table_index(&annotator->result.lines, line) : NO_INDEX;
    }
    ADD_STACK_FIGURES(model, groups, &annotator->result.lines, struct annotated_line);
    for (size_t i = 0; i < model->node_count; i++)
        groups[i] = groups[i] == NO_INDEX ? NO_INDEX : 0;
    add_stack_figures(model, groups, 1, &annotator->result.figures, sizeof(struct figures));
    free(groups);
}

/* A call from inlined code counts on the innermost line that is shown. */
static void add_calls(struct annotator *annotator)
{
    EACH (const struct call, call, &annotator->model->profile->graph.calls) {
        struct chain chain = chain_of_call(annotator->model, call);
        struct annotated_line *line = NULL;
        struct figures calls = figures_of_calls(call->count);
        for (size_t i = chain.count; !line && i-- > 0;)
            line = line_at(annotator, chain_position(&chain, i));
        if (!line)
            continue;
        add_figures(&line->figures, &calls);
        add_figures(&annotator->result.figures, &calls);
        annotator->last_line = max_of(annotator->last_line, line->number);
    }
}

static void add_code(struct annotator *annotator)
{
    EACH (const struct code_node, node, &annotator->model->code) {
        struct figures instructions = figures_of_instructions(node->instructions);
        struct annotated_line *line = node->instructions || node->executions.is_counted
                                          ? line_at(annotator, node->position)
                                          : NULL;
        if (!line)
            continue;
        add_figures(&line->figures, &instructions);
        add_figures(&annotator->result.figures, &instructions);
        if (line->number)
            add_executions(&line->executions, node->executions);
    }
}

/* When the binary was built, or else when it ran; or 0. */
static time_t latest_build_time(const struct annotator *annotator)
{
    const struct profile *profile = annotator->model->profile;
    const struct module_source *source = profile_module_source(profile, annotator->module);
    const struct tally_module *module = tally_module(&profile->tally, annotator->module);
    const struct tally_module *program = main_module(&profile->tally);
    struct stat status;

    if (!module)
        return 0;
    time_t ran = program ? (time_t)(program->started_ns / NS_PER_SECOND) : 0;
    if (stat(source->chosen_binary ? source->chosen_binary : module->path, &status) != 0)
        return 0;
    return ran && !source->chosen_binary && status.st_mtime > ran ? ran : status.st_mtime;
}

static void add_text(struct annotator *annotator, const char *sources)
{
    struct profile *profile = annotator->model->profile;
    struct zone scratch = {0};
    struct source_file source;
    time_t built = latest_build_time(annotator);

    if (!source_file_read(&source, annotator->result.path, sources, &scratch)) {
        profile_warn(profile, "%s: cannot find the source file (see --source-dir)",
                     annotator->result.path);
        return;
    }
    if (built && source.changed > built)
        profile_warn(profile, "%s: it is newer than the binary, so its lines may have moved",
                     source.path);
    for (uint64_t number = 1; number <= source.lines.count; number++)
        if ((number >= annotator->first_line && number <= annotator->last_line) ||
            table_find(&annotator->result.lines, &number))
            line_numbered(annotator, number)->text =
                format_string("%s", *(const char **)table_at(&source.lines, number - 1));
    zone_release(&scratch);
}

static struct annotation finish(struct annotator *annotator, const char *sources)
{
    struct zone *zone = model_zone(annotator->model);

    annotator->result.lines = KEYED_TABLE(zone, struct annotated_line, figures);
    add_time(annotator);
    add_calls(annotator);
    add_code(annotator);
    if (annotator->result.path[0])
        add_text(annotator, sources);
    table_sort(&annotator->result.lines);
    if (zone->exhausted)
        checked(NULL);
    return annotator->result;
}

/* The model has not asked debug data about a function that never ran. */
static bool find_extent(struct annotator *annotator, const struct function *function)
{
    struct profile *profile = annotator->model->profile;
    struct table places = LIST(profile_zone(profile), uint64_t);
    struct table lines = LIST(profile_zone(profile), struct mapped_line);

    add_record(&places, &function->place);
    profile_find_sources_at(profile, &places);
    source_map_find(profile_module_source(profile, annotator->module)->map,
                    place_address(function->place), &lines);
    if (!lines.count)
        return false;
    const struct mapped_function *mapped = &((struct mapped_line *)lines.records)->function;
    annotator->result.path = mapped->file;
    annotator->first_line = function->line ? function->line : mapped->line;
    annotator->last_line = mapped->last_line;
    return true;
}

static bool explain_missing_lines(const struct annotator *annotator, struct failure *failure)
{
    struct profile *profile = annotator->model->profile;
    const struct tally_module *module = tally_module(&profile->tally, annotator->module);
    const char *chosen = profile_module_source(profile, annotator->module)->chosen_binary;
    const char *path = chosen ? chosen : module->path;
    struct binary binary;
    struct stat status;

    if ((module->flags & MODULE_GENERATED) || binary_open(&binary, path, &module->id, failure)) {
        if (!(module->flags & MODULE_GENERATED))
            binary_close(&binary);
        profile_warn(profile, "%s: no line table for %s; time by line needs a build with -g", path,
                     annotator->result.function->name);
    } else if (stat(path, &status) == 0) {
        return false;
    } else {
        profile_warn(profile, "%s; time by line needs it (see --binary)", failure->message);
    }
    return true;
}

bool annotate_function(const struct model *model, uint32_t function, const char *sources,
                       struct annotation *annotation, struct failure *failure)
{
    const struct function *shown = &model->functions[function];
    struct annotator annotator = {model,
                                  function,
                                  place_module(shown->place),
                                  {.function = shown, .path = shown->path},
                                  shown->line,
                                  max_of(shown->line, shown->last_line)};

    if (!annotator.module)
        profile_warn(model->profile, "%s is in no binary", shown->name);
    else if (!shown->last_line && !shown->is_inlined && !find_extent(&annotator, shown) &&
             !explain_missing_lines(&annotator, failure))
        return false;
    *annotation = finish(&annotator, sources);
    annotation->figures = shown->figures;
    return true;
}

struct annotation annotate_file(const struct model *model, const char *path, const char *sources)
{
    struct annotator annotator = {model, NO_INDEX, 0, {.path = path}, 1, UINT64_MAX};
    return finish(&annotator, sources);
}
