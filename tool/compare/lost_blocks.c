#include "lost_work.h"

#include "lib/base/hash.h"
#include "tool/util/memory.h"

/* What each side knows of the functions that have one symbol. */
struct namesakes {
    uint64_t hash;
    const char *name;
    bool has_blocks[SIDES], ran_with_blocks[SIDES], ran_without[SIDES], is_plain[SIDES];
};

/* No mode counts the instructions of a thunk. */
static bool is_in_another_mode(const struct module_function *range)
{
    return is_instrumented(range) && !(range->flags & (ARCTALLY_HAS_BLOCKS | ARCTALLY_THUNK |
                                                       ARCTALLY_RESOLVER | ARCTALLY_EXCLUDED));
}

/* Samples are not asked, so that the answer is the same in every run. */
static void add_called_functions(struct table *symbols, const struct model *model, enum side side)
{
    for (size_t i = OUTSIDE + 1; i < model->profile->graph.functions.count; i++) {
        const struct function *function = &model->functions[i];
        const struct figures *figures = &function->figures;
        if (!function->symbol[0])
            continue;
        struct namesakes *namesakes = record_for_word(symbols, hash_string(function->symbol));
        bool ran = figures->of[CALL_COUNT].value || figures->of[INSTRUCTIONS].value;
        namesakes->name = function->source_name;
        namesakes->has_blocks[side] |= figures->is_counted[INSTRUCTIONS];
        namesakes->ran_with_blocks[side] |= ran && figures->is_counted[INSTRUCTIONS];
        namesakes->ran_without[side] |= ran && !figures->is_counted[INSTRUCTIONS];
    }
}

/* A plain function that only plain code calls has no calls to show that it ran. A local one is left
   out, since its name may be another's by chance. */
static void add_plain_functions(struct table *symbols, const struct model *model, enum side side)
{
    EACH (const struct tally_module, module, &model->profile->tally.modules)
        for (size_t i = 0; module->description && i < module->description->function_count; i++) {
            const struct module_function *range = &module->description->functions[i];
            if ((range->flags & (FUNCTION_PLAIN | FUNCTION_LOCAL)) != FUNCTION_PLAIN)
                continue;
            struct namesakes *namesakes =
                record_for_word(symbols, hash_string(module->description->strings + range->name));
            namesakes->is_plain[side] = true;
        }
}

/* A plain one that both sides have tells nothing. It is a library's own copy of a template, say. */
static bool has_lost_blocks(const struct namesakes *namesakes, enum side side)
{
    return namesakes->ran_with_blocks[!side] && !namesakes->has_blocks[side] &&
           (namesakes->ran_without[side] ||
            (namesakes->is_plain[side] && !namesakes->is_plain[!side]));
}

static const char *find_lost_function(const struct model *const models[SIDES], struct zone *scratch)
{
    struct table symbols = KEYED_TABLE(scratch, struct namesakes, name);

    for (enum side side = BEFORE; side < SIDES; side++) {
        add_called_functions(&symbols, models[side], side);
        add_plain_functions(&symbols, models[side], side);
    }
    EACH (const struct namesakes, namesakes, &symbols)
        for (enum side side = BEFORE; side < SIDES; side++)
            if (has_lost_blocks(namesakes, side))
                return format_string("%s: %s was not built in blocks mode, as it was for %s",
                                     models[side]->profile->path, namesakes->name,
                                     models[!side]->profile->path);
    return NULL;
}

static bool has_other_mode(const struct model *model, uint32_t function)
{
    return is_in_another_mode(graph_function(&model->profile->graph, function)->range);
}

/* Work may also have gone to new functions, in a file that is new or has changed its mode. */
static const char *find_lost_file(const struct model *const models[SIDES], struct zone *scratch)
{
    struct table uncounted_before = SET(scratch, uint64_t);

    for (uint32_t i = 0; i < models[BEFORE]->profile->graph.functions.count; i++)
        if (has_other_mode(models[BEFORE], i))
            record_for_word(&uncounted_before,
                            hash_string(base_name(models[BEFORE]->functions[i].file)));
    for (uint32_t i = 0; i < models[AFTER]->profile->graph.functions.count; i++) {
        const struct function *function = &models[AFTER]->functions[i];
        if (has_other_mode(models[AFTER], i) && function->figures.of[CALL_COUNT].value &&
            !table_find(&uncounted_before, &(uint64_t){hash_string(base_name(function->file))}))
            return format_string("%s: %s in %s was not built in blocks mode",
                                 models[AFTER]->profile->path, function->source_name,
                                 function->file);
    }
    return NULL;
}

const char *why_blocks_differ(const struct model *const models[SIDES])
{
    for (enum side side = BEFORE; side < SIDES; side++)
        if (!models[side]->whole.is_counted[INSTRUCTIONS])
            return models[!side]->whole.is_counted[INSTRUCTIONS]
                       ? format_string("%s: it was not built in blocks mode, as %s was",
                                       models[side]->profile->path, models[!side]->profile->path)
                       : NULL;

    struct zone scratch = {0};
    const char *reason = find_lost_file(models, &scratch);
    if (!reason)
        reason = find_lost_function(models, &scratch);
    zone_release(&scratch);
    return reason;
}
