#include "page_functions.h"

#include "lib/base/hash.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"

#include <string.h>

/* As html/data.js has them. */
enum {
    INSTRUMENTED = 1,
    COUNTED = 2,
    STD = 4,
    INLINED = 8,
    HAS_REAL_COPY = 16,
    OWN = 32,
    ESTIMATED = 64,
    NEW = 128,
    GONE = 256,
    LACKS_CALLS = 512,
    LACKS_INSTRUCTIONS = 1024,
    NAME_FOLLOWS_LABEL = 2048
};

struct named_change {
    uint64_t name; /* from name_key */
    uint32_t change;
};

/* It is the same in both runs, even if the executable was renamed. No change has such an index. */
static uint64_t name_key(const struct model *model, const struct function *function)
{
    const struct tally *tally = &model->profile->tally;
    const struct tally_module *program = main_module(tally);
    bool is_in_program = program && strcmp(function->module, base_name(program->path)) == 0;
    uint64_t hash = hash_word(hash_string(function->name), hash_string(base_name(function->file)));

    return hash_word(hash, hash_string(is_in_program ? "" : function->module)) | UINT64_C(1) << 63;
}

struct page_functions page_functions_begin(const struct export_request *request)
{
    const struct diff *diff = request->diff;
    struct zone *zone = model_zone(request->model);
    struct page_functions functions = {diff, KEYED_TABLE(zone, struct page_function, model),
                                       KEYED_TABLE(zone, struct named_change, change)};

    for (uint32_t i = 0; diff && i < diff->count; i++) {
        const struct change *change = &diff->changes[i];
        uint64_t name =
            name_key(diff->models[change->ran[AFTER] ? AFTER : BEFORE], change->function);
        ((struct named_change *)record_for(&functions.changes, &name))->change = i;
    }
    page_function_number(&functions, request->model, OUTSIDE);
    return functions;
}

/* A comparison pairs only what has figures. A page also mentions functions that have none in one
   run or in both, such as an inlined one that only makes calls, and pairs those by name. */
static uint64_t key_of(const struct page_functions *functions, const struct model *model,
                       uint32_t function)
{
    const struct diff *diff = functions->diff;

    if (function == OUTSIDE)
        return UINT64_MAX;
    if (!diff)
        return function;
    uint32_t change = diff->change_of[model == diff->models[BEFORE] ? BEFORE : AFTER][function];
    if (change != NO_INDEX)
        return change;
    uint64_t name = name_key(model, &model->functions[function]);
    const struct named_change *named = table_find(&functions->changes, &name);
    return named ? named->change : name;
}

uint32_t page_function_number(struct page_functions *functions, const struct model *model,
                              uint32_t function)
{
    uint64_t key = key_of(functions, model, function);
    struct page_function *known = record_for(&functions->all, &key);

    if (!known->model) {
        known->model = model;
        known->function = &model->functions[function];
    }
    known->is_counted |= model->functions[function].figures.is_counted[CALL_COUNT];
    return table_index(&functions->all, known);
}

static unsigned flags_of_change(const struct diff *diff, const struct page_function *entry)
{
    if (entry->key >= diff->count)
        return LACKS_CALLS | LACKS_INSTRUCTIONS;
    const struct change *change = &diff->changes[entry->key];

    return !change->ran[BEFORE] * NEW | !change->ran[AFTER] * GONE |
           !is_change_known(change, CALL_COUNT) * LACKS_CALLS |
           !is_change_known(change, INSTRUCTIONS) * LACKS_INSTRUCTIONS |
           is_estimated(&change->figures[BEFORE]) * ESTIMATED;
}

/* Then the page gets only the rest of the name. */
static bool is_name_after_label(const struct page_function *entry)
{
    return has_prefix(entry->function->source_name, entry->label);
}

static unsigned flags_of(const struct diff *diff, const struct page_function *entry)
{
    const struct function *function = entry->function;
    bool is_std = function->is_std || is_std_header(function->path);

    return function->is_instrumented * INSTRUMENTED | entry->is_counted * COUNTED | is_std * STD |
           function->is_inlined * INLINED | function->has_real_copy * HAS_REAL_COPY |
           (function->is_instrumented && !is_std) * OWN |
           is_name_after_label(entry) * NAME_FOLLOWS_LABEL |
           is_estimated(&function->figures) * ESTIMATED | (diff ? flags_of_change(diff, entry) : 0);
}

void write_page_functions(struct json *json, const char *key,
                          const struct page_functions *functions)
{
    enum { LABEL, NAME, MODULE, FILE_NAME, LINE, FLAGS, COLUMNS };
    static const char *const keys[COLUMNS] = {"label", "name", "module", "file", "line", "flags"};

    give_labels(&functions->all);
    json_object(json, key);
    for (int column = 0; column < COLUMNS; column++) {
        json_array(json, keys[column]);
        EACH (const struct page_function, entry, &functions->all) {
            const struct function *function = entry->function;
            size_t repeated =
                column == NAME && is_name_after_label(entry) ? strlen(entry->label) : 0;
            const char *texts[] = {entry->label, function->source_name + repeated, function->module,
                                   function->file};
            if (column >= LINE)
                json_count(json, NULL,
                           column == LINE ? function->line : flags_of(functions->diff, entry));
            else
                json_text(json, NULL, texts[column]);
        }
        json_end(json);
    }
    json_end(json);
}
