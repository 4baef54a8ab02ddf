#include "flat_snapshot.h"

#include "lib/base/hash.h"
#include "tool/model/build.h"
#include "tool/util/memory.h"

#include <stdlib.h>

/* A string that a record already has, by its hash. */
struct shared_string {
    uint64_t hash;
    uint32_t offset;
};

static uint64_t *function_keys(const struct profile *profile)
{
    uint64_t *keys = allocate(profile->graph.functions.count, sizeof *keys);

    EACH (const struct source_function, function, &profile->graph.functions)
        keys[table_index(&profile->graph.functions, function)] = function_identity(
            &profile->tally, function->place, function->is_named_by_import ? function->symbol : "");
    return keys;
}

static uint32_t add_string(struct log_record *record, struct table *shared, const char *text)
{
    struct shared_string *string = checked(table_intern(shared, &(uint64_t){hash_string(text)}));
    if (!string->offset)
        string->offset = strings_add(&record->parts[PART_STRINGS], text, strlen(text));
    return string->offset;
}

static void add_names(struct log_record *record, const struct table *named,
                      const struct model *model, const uint64_t *keys)
{
    struct table shared = KEYED_TABLE(model_zone(model), struct shared_string, offset);

    for (size_t i = OUTSIDE + 1; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        if (table_find(named, &keys[i]) ||
            !(function->is_instrumented || was_seen(&function->figures)))
            continue;
        struct log_function entry = {
            .key = keys[i],
            .line = function->line,
            .flags = (function->is_instrumented ? LOG_INSTRUMENTED : 0) |
                     (function->kind == KIND_UNSAMPLED ? LOG_UNSAMPLED : 0),
        };
        entry.name = add_string(record, &shared, function->name);
        entry.module = add_string(record, &shared, function->module);
        entry.file = add_string(record, &shared, function->file);
        checked(table_append(&record->parts[PART_FUNCTIONS], &entry, 1));
    }
}

/* A function that is on a stack several times counts once. */
static void add_times(struct table *times, const struct model *model, const uint64_t *keys)
{
    const struct profile *profile = model->profile;
    const struct total_frame *frames = profile->tally.frames.records;
    uint32_t *last_stack = allocate(model->function_count, sizeof *last_stack);

    *times = KEYED_TABLE(times->zone, struct log_time, function);
    for (uint32_t i = 0; i < model->node_count; i++) {
        struct amount amount = model->nodes[i].figures.of[SELF_TIME];
        for (uint32_t at = i; amount.value && at != NO_INDEX; at = model->nodes[at].parent) {
            uint32_t function = model->nodes[at].function;
            if (function == OUTSIDE || last_stack[function] == i + 1)
                continue;
            last_stack[function] = i + 1;
            const struct source_function *code = graph_function(&profile->graph, function);
            uint64_t counter = code->is_named_by_import
                                   ? function_identity(&profile->tally, code->place, "")
                                   : keys[function];
            struct log_time *time = checked(
                table_intern(times, (uint64_t[]){counter, frames[model->nodes[i].frame].cpu}));
            time->function = keys[function];
            time->self_ns += at == i ? amount.value : 0;
            time->self_samples += at == i ? amount.samples : 0;
            time->total_ns += amount.value;
            time->total_samples += amount.samples;
        }
    }
    free(last_stack);
}

/* A call by name counts under the caller's module and that name, and any other under its target. */
static uint64_t call_counter(const struct profile *profile, const struct call *call, uint64_t key)
{
    const struct tally *tally = &profile->tally;
    const struct source_function *callee = graph_function(&profile->graph, call->callee);
    if (!callee->is_named_by_import)
        return key;

    const struct module_site *site =
        site_at(tally_description(tally, call->site), place_address(call->site));
    return site && site->kind == SITE_IMPORT ? function_identity(tally, call->site, callee->symbol)
                                             : function_identity(tally, callee->place, "");
}

static void add_calls(struct table *calls, const struct profile *profile, const uint64_t *keys)
{
    *calls = KEYED_TABLE(calls->zone, struct log_calls, function);
    EACH (const struct call, call, &profile->graph.calls) {
        if (!call->count || call->callee == OUTSIDE)
            continue;
        uint64_t counter = call_counter(profile, call, keys[call->callee]);
        struct log_calls *entry = checked(table_intern(calls, &counter));
        entry->function = keys[call->callee];
        entry->calls += call->count;
    }
}

void add_flat_rows(struct log_record *names, struct log_record *snapshot, const struct table *named,
                   struct profile *profile)
{
    call_graph_add_uncalled(&profile->graph);
    const struct model *model = model_build(profile, (struct model_scope){.omits_arcs = true});
    uint64_t *keys = function_keys(profile);

    add_names(names, named, model, keys);
    add_calls(&snapshot->parts[PART_CALLS], profile, keys);
    add_times(&snapshot->parts[PART_TIMES], model, keys);
    free(keys);
}
