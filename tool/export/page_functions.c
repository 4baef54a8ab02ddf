#include "page_functions.h"

#include "lib/layout/forms.h"
#include "tool/symbols/names.h"
#include "tool/symbols/patterns.h"
#include "tool/symbols/shorten.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* As html/data.js has them. */
enum {
    INSTRUMENTED = 1,
    COUNTED = 2,
    STD = 4,
    INLINED = 8,
    HAS_REAL_COPY = 16,
    OWN = 32,
    ESTIMATED = 64
};
/* What overloads and instances get to tell them apart, in columns. */
enum { ROOM_FOR_DIFFERENCES = 32 };

struct page_functions page_functions_begin(const struct export_request *request)
{
    struct page_functions functions = {
        request->diff, KEYED_TABLE(model_zone(request->model), struct page_function, model)};

    page_function_number(&functions, request->model, OUTSIDE);
    return functions;
}

uint32_t page_function_number(struct page_functions *functions, const struct model *model,
                              uint32_t function)
{
    const struct diff *diff = functions->diff;
    enum side side = diff && model == diff->models[BEFORE] ? BEFORE : AFTER;
    uint32_t change = diff ? diff->change_of[side][function] : NO_INDEX;
    uint64_t key = function == OUTSIDE  ? UINT64_MAX
                   : change != NO_INDEX ? change
                                        : (uint64_t)(side + 1) << 32 | function;
    struct page_function *known = record_for(&functions->all, &key);

    if (!known->model) {
        known->model = model;
        known->function = &model->functions[function];
    }
    known->is_counted |= model->functions[function].figures.is_counted[CALL_COUNT];
    return table_index(&functions->all, known);
}

static int compare_labels(const void *left, const void *right)
{
    const struct page_function *a = *(struct page_function *const *)left;
    const struct page_function *b = *(struct page_function *const *)right;

    int order = strcmp(a->label, b->label);
    if (!order)
        order = strcmp(a->function->source_name, b->function->source_name);
    return order ? order : (a > b) - (a < b);
}

/* For two that have one whole name. */
static const char *qualifier(const struct function *own, const struct function *other,
                             struct zone *zone)
{
    if (strcmp(own->module, other->module) != 0 || !own->file[0])
        return own->module;
    if (strcmp(base_name(own->file), base_name(other->file)) != 0)
        return base_name(own->file);
    return format_in(zone, "%s:%" PRIu32, own->file, own->line);
}

/* With the qualifiers that follow them; or "". */
static const char *parameters_of(const char *name, struct zone *zone)
{
    char *head = copy_in(zone, name);

    drop_parameters(head);
    return name + strlen(head);
}

/* What sets a function apart from the one with the likeliest name. */
static const char *difference(const struct function *own, const struct function *other,
                              struct zone *zone)
{
    const char *name = own->source_name, *parameters = parameters_of(name, zone);
    size_t start = common_length(name, other->source_name);

    if (strcmp(name, other->source_name) == 0)
        return format_in(zone, " [%s]", qualifier(own, other, zone));
    if (name + start >= parameters) {
        const char *stub = format_in(zone, "f%s", parameters);
        return *shortened_names(zone, &stub, 1, ROOM_FOR_DIFFERENCES) + 1;
    }
    while (start > 0 && !strchr("<(, :", name[start - 1]))
        start--;
    return format_in(
        zone, "<…%s>",
        printable_copy(
            format_in(zone, "%.*s", (int)(1 + strcspn(name + start + 1, ",>")), name + start),
            ROOM_FOR_DIFFERENCES));
}

static void add_differences(struct page_function **group, size_t count, struct zone *zone)
{
    for (size_t i = 0; i < count; i++) {
        const struct function *own = group[i]->function, *before = group[i ? i - 1 : 1]->function,
                              *after = group[i + 1 < count ? i + 1 : i - 1]->function;
        bool is_like_next = common_length(own->source_name, after->source_name) >
                            common_length(own->source_name, before->source_name);
        group[i]->label = format_in(zone, "%s%s", group[i]->label,
                                    difference(own, is_like_next ? after : before, zone));
    }
}

static void add_numbers(struct page_function **group, size_t count, struct zone *zone)
{
    for (size_t i = 0; i < count; i++)
        group[i]->label = format_in(zone, "%s #%zu", group[i]->label, i + 1);
}

static void tell_apart(struct page_function **all, size_t count, struct zone *zone,
                       void (*mend)(struct page_function **, size_t, struct zone *))
{
    qsort(all, count, sizeof(void *), compare_labels);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(all[first]->label, all[end]->label) == 0)
            end++;
        if (end - first > 1)
            mend(all + first, end - first, zone);
    }
}

/* A label is the name without its return type, parameters and template arguments. */
static void give_labels(const struct table *all)
{
    struct page_function **sorted = allocate(all->count, sizeof(void *));

    EACH (struct page_function, entry, all) {
        entry->label = !entry->function->is_named_by_compiler
                           ? shortest_form(entry->function->source_name)
                           : *shortened_names(all->zone, &entry->function->source_name, 1, 80);
        sorted[table_index(all, entry)] = entry;
    }
    tell_apart(sorted, all->count, all->zone, add_differences);
    tell_apart(sorted, all->count, all->zone, add_numbers);
    free(sorted);
}

static unsigned flags_of(const struct page_function *entry)
{
    const struct function *function = entry->function;
    bool is_std = function->is_std || is_std_header(function->path);

    return function->is_instrumented * INSTRUMENTED | entry->is_counted * COUNTED | is_std * STD |
           function->is_inlined * INLINED | function->has_real_copy * HAS_REAL_COPY |
           (function->is_instrumented && !is_std) * OWN |
           is_estimated(&function->figures) * ESTIMATED;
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
            /* A name that is its label is left empty. */
            const char *texts[] = {entry->label,
                                   column == NAME &&
                                           strcmp(function->source_name, entry->label) != 0
                                       ? function->source_name
                                       : "",
                                   function->module, function->file};
            if (column >= LINE)
                json_count(json, NULL, column == LINE ? function->line : flags_of(entry));
            else
                json_text(json, NULL, texts[column]);
        }
        json_end(json);
    }
    json_end(json);
}
