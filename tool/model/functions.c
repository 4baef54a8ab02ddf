#include "functions.h"

#include "lib/base/hash.h"
#include "tool/symbols/names.h"
#include "tool/symbols/readable.h"
#include "tool/symbols/spelling.h"
#include "tool/util/memory.h"

#include <string.h>

enum key_kind { BY_DEBUG_KEY, BY_NAME, BY_PATH, INLINED_COPIES };

struct function_key {
    uint64_t hash;
    uint32_t module, kind;
    uint32_t function; /* its index + 1 */
};

/* Hooks call these, and the time is theirs. */
static bool is_part_of_hooks(const char *symbol)
{
    return symbol && (strcmp(symbol, ARCTALLY_OWN_PREFIX "load") == 0 ||
                      strcmp(symbol, ARCTALLY_OWN_PREFIX "miss") == 0);
}

static struct function *add_function(struct function_maker *maker, const struct function *function)
{
    struct model *model = maker->model;
    struct function *added = add_record(&maker->functions, function);

    const char *readable = readable_name(model_zone(model), added->name, added->file, added->line);
    added->is_named_by_compiler = readable != added->name;
    added->source_name = with_usual_types(model_zone(model), readable);
    added->is_folded = (model->scope.folds_std && added->is_std) || is_part_of_hooks(added->symbol);
    model->functions = maker->functions.records;
    model->function_count = maker->functions.count;
    return added;
}

struct function_maker make_real_functions(struct model *model, struct zone *scratch)
{
    struct tally *tally = &model->profile->tally;
    const struct call_graph *graph = &model->profile->graph;
    struct function_maker maker = {model, LIST(model_zone(model), struct function),
                                   KEYED_TABLE(scratch, struct function_key, function), false};

    table_reserve(&maker.functions, graph->functions.count);
    EACH (const struct source_function, source, &graph->functions) {
        const struct module_function *range = source->range;
        const char *file =
            range ? tally_description(tally, source->place)->strings + range->file : "";
        add_function(&maker, &(struct function){
                                 .identity = source->identity,
                                 .name = function_name(tally, source),
                                 .symbol = source->symbol,
                                 .module = module_name(tally, source->place),
                                 .file = file,
                                 .path = file,
                                 .line = range ? range->line : 0,
                                 .place = source->place,
                                 .kind = source->kind,
                                 .is_instrumented = is_instrumented(range),
                                 .is_std = is_std_symbol(source->symbol),
                                 .figures.is_counted[CALL_COUNT] =
                                     is_instrumented(range) || source->kind == KIND_OUTSIDE,
                                 .figures.lacks_plain_callers =
                                     !is_instrumented(range) && source->kind != KIND_OUTSIDE,
                                 .figures.is_counted[INSTRUCTIONS] =
                                     range && (range->flags & ARCTALLY_HAS_BLOCKS),
                             });
    }
    return maker;
}

static struct function_key *key_for(struct function_maker *maker, uint64_t place,
                                    enum key_kind kind, uint64_t hash)
{
    return record_for(&maker->keys, &(struct function_key){hash, place_module(place), kind, 0});
}

/* It stays the same when a function that was only inlined so far is called as well. */
static uint64_t identity_from(const struct model *model, uint64_t place, uint64_t key)
{
    return hash_word(function_identity(&model->profile->tally, place - place_address(place), ""),
                     key);
}

void describe_real_function(struct function_maker *maker, uint32_t index,
                            const struct mapped_function *mapped)
{
    struct function *function = &maker->model->functions[index];

    if (function->kind != KIND_CODE)
        return;
    struct function_key *key = key_for(maker, function->place, BY_DEBUG_KEY, mapped->key);
    bool is_first = !function->last_line;
    if (!key->function) {
        key->function = index + 1;
        if (is_first)
            function->identity = identity_from(maker->model, function->place, mapped->key);
    }
    if (!function->file[0]) {
        function->file = mapped->file;
        function->line = mapped->line;
    }
    if (strcmp(base_name(function->file), base_name(mapped->file)) == 0) {
        function->path = mapped->file;
        key_for(maker, function->place, BY_PATH, hash_string(mapped->file))->function = index + 1;
        function->last_line = (uint32_t)max_of(function->last_line, mapped->last_line);
    }
}

static uint64_t hash_of_name(const char *name, size_t length, const char *file, uint32_t line)
{
    return hash_word(hash_word(hash_bytes(0, name, length), hash_string(base_name(file))), line);
}

/* Debug data was not asked about the real copies that never ran, so they are found by name. It
   gives no parameters for a function without a linkage name. */
static void add_name_keys(struct function_maker *maker)
{
    const struct model *model = maker->model;

    for (uint32_t i = 0; i < model->profile->graph.functions.count; i++) {
        const struct function *function = &model->functions[i];
        const size_t lengths[] = {strlen(function->name), strcspn(function->name, "(")};
        for (size_t j = 0; function->is_instrumented && !function->has_real_copy && j < 2; j++)
            key_for(maker, function->place, BY_NAME,
                    hash_of_name(function->name, lengths[j], function->file, function->line))
                ->function = i + 1;
    }
    maker->has_name_keys = true;
}

/* Its index + 1, or 0. */
static uint32_t real_copy_of(struct function_maker *maker, uint64_t place, const char *name,
                             const struct mapped_function *mapped)
{
    uint32_t found = key_for(maker, place, BY_DEBUG_KEY, mapped->key)->function;

    if (!found && !maker->has_name_keys)
        add_name_keys(maker);
    return found ? found
                 : key_for(maker, place, BY_NAME,
                           hash_of_name(name, strlen(name), mapped->file, mapped->line))
                       ->function;
}

static bool is_std_function(const struct mapped_function *mapped)
{
    return is_std_symbol(mapped->symbol) || is_std_header(mapped->file) ||
           has_prefix(mapped->name, "std::") || has_prefix(mapped->name, "__gnu_cxx::");
}

static uint32_t add_inlined(struct function_maker *maker, uint32_t host,
                            const struct mapped_function *mapped)
{
    struct model *model = maker->model;
    uint64_t place = make_place(place_module(model->functions[host].place), 0);
    const char *name =
        mapped->symbol[0] ? demangled(model_zone(model), mapped->symbol) : mapped->name;
    uint32_t real = real_copy_of(maker, place, name, mapped);
    /* A file goes by the name that the compiler was given, where a real function has that. */
    uint32_t neighbour = key_for(maker, place, BY_PATH, hash_string(mapped->file))->function;

    if (real && !model->scope.keeps_inlined_apart) {
        describe_real_function(maker, real - 1, mapped);
        return real - 1;
    }
    add_function(maker, &(struct function){
                            .identity = identity_from(model, place, mapped->key),
                            .place = place,
                            .name = real ? model->functions[real - 1].name : name,
                            .symbol = mapped->symbol,
                            .module = model->functions[host].module,
                            .file = neighbour ? model->functions[neighbour - 1].file : mapped->file,
                            .path = mapped->file,
                            .line = mapped->line,
                            .last_line = mapped->last_line,
                            .kind = KIND_CODE,
                            .is_instrumented = model->functions[host].is_instrumented,
                            .is_std = is_std_function(mapped),
                        });
    return maker->functions.count - 1;
}

uint32_t inlined_function(struct function_maker *maker, uint32_t host,
                          const struct mapped_function *mapped)
{
    const struct model_scope *scope = &maker->model->scope;
    uint64_t place = maker->model->functions[host].place;

    if (scope->inlining == INLINED_NONE ||
        ((scope->inlining == INLINED_BUT_STD || scope->folds_std) && is_std_function(mapped)))
        return NO_INDEX;
    uint32_t number = key_for(maker, place, INLINED_COPIES, mapped->key)->function;
    if (!number) {
        number = add_inlined(maker, host, mapped) + 1;
        key_for(maker, place, INLINED_COPIES, mapped->key)->function = number;
    }
    return number - 1;
}
