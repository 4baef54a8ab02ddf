#include "log_writer.h"

#include "lib/base/hash.h"
#include "tool/symbols/lookup.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct known_module {
    struct module_id id;
    uint64_t path_hash;
    const char *name;
    uint32_t flags;
};

/* A string that a record already has, by its hash. */
struct shared_string {
    uint64_t hash;
    uint32_t offset;
};

/* For what is stored: hash_string may change between releases. */
static uint64_t stable_hash(const char *text)
{
    return log_checksum((struct bytes){text, strlen(text)});
}

/* False if the log was rotated or cut since. */
static bool is_same_log(const struct log_writer *writer, const struct log_reader *now)
{
    struct log_record_head head;

    return writer->last_offset && now->size >= writer->reader.offset &&
           read_exactly(now->fd, &head, sizeof head, writer->last_offset) == 0 &&
           head.checksum == writer->last_checksum;
}

static void learn(struct log_writer *writer, const struct log_record *record)
{
    EACH (const struct log_module, module, &record->parts[PART_MODULES]) {
        const char *name = log_string(record, module->name);
        struct known_module *known = checked(table_intern(&writer->modules, &module->id));
        *known = (struct known_module){
            module->id, module->path_hash,
            checked(zone_copy_string(&writer->zone, name, strnlen(name, NAME_MAX))), module->flags};
    }
    EACH (const struct log_function, function, &record->parts[PART_FUNCTIONS])
        checked(table_intern(&writer->functions, &function->key));
    writer->last_offset = record->offset;
    writer->last_checksum = record->checksum;
}

void log_writer_catch_up(struct log_writer *writer, int fd)
{
    struct log_reader *reader = &writer->reader;
    struct log_reader now;
    struct log_record record;
    struct failure failure;

    if (!log_reader_start(&now, &writer->zone, fd, &failure))
        die("%s: %s; it is left as it was", writer->path, failure.message);
    if (is_same_log(writer, &now)) {
        reader->fd = fd;
        reader->size = now.size;
        reader->skipped_bytes = 0;
    } else {
        zone_release(&writer->zone);
        *reader = now;
        writer->modules = KEYED_TABLE(&writer->zone, struct known_module, path_hash);
        writer->functions = KEYED_TABLE(&writer->zone, struct log_function, name);
        writer->last_offset = 0;
    }
    while (log_read(reader, &record))
        learn(writer, &record);
    if (reader->error)
        die("%s: cannot read: %s", writer->path, error_text(reader->error));
    if (reader->skipped_bytes) {
        describe_skipped(reader, &failure);
        print_message("warning: %s: %s", writer->path, failure.message);
    }
}

static noreturn void refuse_build(const struct log_writer *writer, const struct profile *profile,
                                  const struct known_module *logged, const struct tally_module *now)
{
    char logged_id[MODULE_ID_TEXT_SIZE], id[MODULE_ID_TEXT_SIZE];

    module_id_text(&logged->id, logged_id);
    module_id_text(&now->id, id);
    die("%s: this is a log of another build: it has %s with ID %s, and %s has %s with ID %s; start "
        "a new log",
        writer->path, logged->name, logged_id, profile->path, base_name(now->path), id);
}

/* Two files of one name can both be loaded; else a new ID under a known name is a rebuild. */
static void check_for_rebuilds(const struct log_writer *writer, const struct profile *profile)
{
    const struct table *modules = &profile->tally.modules;

    EACH (const struct tally_module, module, modules) {
        if (!(module->flags & MODULE_INSTRUMENTED) || table_find(&writer->modules, &module->id))
            continue;
        EACH (const struct known_module, known, &writer->modules)
            if (known->path_hash == stable_hash(module->path) ||
                (strcmp(known->name, base_name(module->path)) == 0 &&
                 !table_find(modules, &known->id)))
                refuse_build(writer, profile, known, module);
    }
}

/* If the log and the profile both have modules with these flags, they have to share one. */
static void check_for_overlap(const struct log_writer *writer, const struct profile *profile,
                              uint32_t flags)
{
    const struct known_module *logged = NULL;
    const struct tally_module *now = NULL;

    EACH (const struct known_module, known, &writer->modules) {
        if ((known->flags & flags) != flags)
            continue;
        if (table_find(&profile->tally.modules, &known->id))
            return;
        logged = logged ? logged : known;
    }
    EACH (const struct tally_module, module, &profile->tally.modules)
        if (!now && (module->flags & flags) == flags)
            now = module;
    if (logged && now)
        refuse_build(writer, profile, logged, now);
}

/* The same in every process and release. */
static uint64_t key_of(const struct tally *tally, uint64_t place, const char *import)
{
    const struct tally_module *module = tally_module(tally, place_module(place));
    const uint64_t words[] = {module ? log_checksum((struct bytes){&module->id, sizeof module->id})
                                     : 0,
                              import[0] ? 0 : place_address(place), stable_hash(import)};

    return log_checksum((struct bytes){words, sizeof words});
}

static uint64_t *function_keys(const struct profile *profile)
{
    uint64_t *keys = allocate(profile->graph.functions.count, sizeof *keys);

    EACH (const struct source_function, function, &profile->graph.functions)
        keys[table_index(&profile->graph.functions, function)] = key_of(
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

static void add_names(struct log_record *record, const struct log_writer *writer,
                      const struct model *model, const uint64_t *keys)
{
    struct tally *tally = &model->profile->tally;
    struct table shared = KEYED_TABLE(&tally->zone, struct shared_string, offset);

    EACH (const struct tally_module, module, &tally->modules) {
        if (!(module->flags & MODULE_INSTRUMENTED) || table_find(&writer->modules, &module->id))
            continue;
        struct log_module entry = {module->id, stable_hash(module->path),
                                   add_string(record, &shared, base_name(module->path)),
                                   module->flags};
        checked(table_append(&record->parts[PART_MODULES], &entry, 1));
    }
    for (size_t i = OUTSIDE + 1; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        if (table_find(&writer->functions, &keys[i]) ||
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
        struct span span = model->nodes[i].self;
        for (uint32_t at = i; span.nanoseconds && at != NO_INDEX; at = model->nodes[at].parent) {
            uint32_t function = model->nodes[at].function;
            if (function == OUTSIDE || last_stack[function] == i + 1)
                continue;
            last_stack[function] = i + 1;
            const struct source_function *code = graph_function(&profile->graph, function);
            uint64_t counter = code->is_named_by_import ? key_of(&profile->tally, code->place, "")
                                                        : keys[function];
            struct log_time *time =
                checked(table_intern(times, (uint64_t[]){counter, frames[i].cpu}));
            time->function = keys[function];
            time->self_ns += at == i ? span.nanoseconds : 0;
            time->self_samples += at == i ? span.samples : 0;
            time->total_ns += span.nanoseconds;
            time->total_samples += span.samples;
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
    return site && site->kind == SITE_IMPORT ? key_of(tally, call->site, callee->symbol)
                                             : key_of(tally, callee->place, "");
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

static void add_figures_and_warnings(struct log_record *record, const struct model *model,
                                     const uint64_t *keys)
{
    add_calls(&record->parts[PART_CALLS], model->profile, keys);
    add_times(&record->parts[PART_TIMES], model, keys);
    EACH (const char *const, warning, &model->profile->warnings) {
        uint32_t offset = strings_add(&record->parts[PART_STRINGS], *warning, strlen(*warning));
        checked(table_append(&record->parts[PART_WARNINGS], &offset, 1));
    }
}

static void write_or_undo(const struct log_writer *writer, const struct table *bytes)
{
    int fd = writer->reader.fd;

    signal(SIGXFSZ, SIG_IGN);
    for (size_t done = 0; done < bytes->count;) {
        ssize_t written = write(fd, table_at(bytes, done), bytes->count - done);
        if (written < 0) {
            const char *cause = error_text(errno);
            bool is_torn = done && ftruncate(fd, (off_t)writer->reader.size) != 0;
            die("%s: cannot write: %s%s", writer->path, cause,
                is_torn ? "; its last record is torn" : "");
        }
        done += (size_t)written;
    }
}

void log_writer_append(const struct log_writer *writer, struct profile *profile, uint64_t time_ns)
{
    struct tally *tally = &profile->tally;
    struct table bytes = LIST(&tally->zone, char);
    struct file_prefix prefix = make_prefix(FILE_LOG);
    struct log_record names, figures;
    struct log_snapshot snapshot = {writer->reader.last_number + 1, time_ns, tally->epoch,
                                    tally->summary.processes, tally->summary.threads};

    check_for_rebuilds(writer, profile);
    check_for_overlap(writer, profile, MODULE_INSTRUMENTED | MODULE_EXECUTABLE);
    check_for_overlap(writer, profile, MODULE_INSTRUMENTED);

    add_uncalled_functions(profile);
    const struct model *model =
        model_build_scoped(profile, (struct model_scope){.omits_arcs = true});
    uint64_t *keys = function_keys(profile);
    log_record_init(&names, &tally->zone);
    log_record_init(&figures, &tally->zone);
    add_names(&names, writer, model, keys);
    checked(table_append(&figures.parts[PART_SNAPSHOT], &snapshot, 1));
    add_figures_and_warnings(&figures, model, keys);
    free(keys);

    if (writer->reader.size < sizeof prefix)
        table_append(&bytes, (char *)&prefix + writer->reader.size,
                     sizeof prefix - writer->reader.size);
    if (!log_record_assemble(&names, &bytes) || !log_record_assemble(&figures, &bytes) ||
        tally->zone.exhausted)
        checked(NULL);
    write_or_undo(writer, &bytes);
}
