/* The reader goes through the chunks in order, and follows no link but that to a chunk's shadow. So
   it needs no more than that each word was written whole. */
#include "arena_reader.h"

#include "arctally-abi.h"
#include "counts.h"
#include "system.h"

#include <string.h>

struct mapping {
    uint64_t number;
    uint64_t bias, start, end;
    uint32_t module;
};

struct instance {
    const struct arena_instance *record;
    const struct description *description;
    uint32_t module;
};

struct lane {
    uint64_t number;
    struct total_thread thread;
    bool is_wanted, is_added;
    uint32_t index; /* in the tally */
};

/* A frame goes into the tally once it, or one of its callees, has time. */
struct frame {
    uint32_t lane, number;
    const struct arena_frame *record;
    uint32_t parent; /* among the reader's frames, or NO_INDEX */
    uint32_t index;  /* in the tally, or NO_INDEX */
};

/* A chunk's counts, from the one numbered `first` on. */
struct counts {
    const struct arena_chunk *chunk;
    const uint64_t *shadows; /* or NULL */
    size_t first;
};

/* Where a stub of one module leads. */
struct forward {
    uint64_t stub;
    uint64_t place;
};

struct reader {
    struct tally *tally;
    struct region scratch;
    const struct arena_header *header;
    size_t size;
    bool is_live, is_switched_on;
    const char *damage;
    char host[sizeof((struct arena_header *)0)->host + 1];
    uint32_t executable;
    struct table chunks, mappings, instances, lanes, frames, forwards, callers;
};

static void note_damage(struct reader *reader, const char *what)
{
    if (!reader->is_live && !reader->damage)
        reader->damage = what;
}

static void list_chunks(struct reader *reader, struct bytes arena)
{
    const size_t head = sizeof(struct arena_chunk);

    for (size_t at = sizeof(struct arena_header); at + head <= arena.size;) {
        const struct arena_chunk *chunk = (const void *)((const char *)arena.data + at);
        if (chunk->seal == (CHUNK_SEAL ^ at) && chunk->size % ARENA_ALIGNMENT == 0 &&
            chunk->size <= arena.size - at - head) {
            table_append(&reader->chunks, &chunk, 1);
            at += chunk->size;
        } else if (chunk->seal) {
            note_damage(reader, "a chunk's header is wrong");
        }
        at += head;
    }
}

/* The payload, if the chunk is of this type and holds at least `size` bytes. */
static const void *payload(struct reader *reader, const struct arena_chunk *chunk,
                           enum chunk_type type, size_t size)
{
    if (chunk->type != type)
        return NULL;
    if (chunk->size >= size)
        return chunk + 1;
    note_damage(reader, "a chunk is too short");
    return NULL;
}

static struct counts counts_of(struct reader *reader, const struct arena_chunk *chunk)
{
    const char *start = (const char *)reader->header;
    arena_ref ref = chunk->shadow;
    struct counts counts = {chunk, NULL, 0};

    if (!ref)
        return counts;
    if (ref % ARENA_ALIGNMENT == 0 && ref <= reader->size &&
        chunk_count_total(chunk) <= (reader->size - ref) / sizeof *counts.shadows &&
        is_shadow_of((const struct arena_chunk *)(start + ref) - 1,
                     (arena_ref)((const char *)(chunk + 1) - start)))
        counts.shadows = (const uint64_t *)(start + ref);
    else
        note_damage(reader, "a chunk's shadow is missing");
    return counts;
}

static uint64_t count_at(struct counts counts, size_t index)
{
    index += counts.first;
    return recorded_count(counts.chunk, chunk_count(counts.chunk, index),
                          counts.shadows ? counts.shadows[index] : 0);
}

static void read_mapping(struct reader *reader, const struct arena_chunk *chunk)
{
    const struct arena_mapping *record = payload(reader, chunk, CHUNK_MAPPING, sizeof *record + 1);
    if (!record || !record->number)
        return;
    if (((const char *)record)[chunk->size - 1] != '\0') {
        note_damage(reader, "a module's path has no end");
        return;
    }
    struct mapping *mapping = table_intern(&reader->mappings, &(uint64_t){record->number});
    if (!mapping)
        return;
    mapping->bias = record->bias;
    mapping->start = record->start;
    mapping->end = record->end;
    mapping->module =
        tally_add_module(reader->tally, &record->id, (const char *)(record + 1), record->flags);
    if ((record->flags & MODULE_EXECUTABLE) && !reader->executable)
        reader->executable = mapping->module;
}

static const struct mapping *mapping_numbered(struct reader *reader, uint64_t number)
{
    const struct mapping *mapping = table_find(&reader->mappings, &number);
    if (number && !mapping)
        note_damage(reader, "it refers to a module that it does not list");
    return mapping && mapping->module ? mapping : NULL;
}

static uint64_t stored_place(struct reader *reader, uint64_t place)
{
    if (!place_module(place))
        return place ? place : PLACE_UNKNOWN;
    const struct mapping *mapping = mapping_numbered(reader, place_module(place));
    return mapping ? make_place(mapping->module, place) : PLACE_UNKNOWN;
}

static uint64_t loaded_place(struct reader *reader, uint32_t mapping_number, uint64_t address)
{
    const struct mapping *mapping = mapping_numbered(reader, mapping_number);
    return mapping ? make_place(mapping->module, address - mapping->bias) : PLACE_UNKNOWN;
}

static uint64_t permanent_place(const struct reader *reader, uint64_t address)
{
    EACH (const struct mapping, mapping, &reader->mappings)
        if (mapping->module && address >= mapping->start && address < mapping->end)
            return make_place(mapping->module, address - mapping->bias);
    return PLACE_UNKNOWN;
}

static const struct arena_binding *bindings_of(const struct arena_instance *record)
{
    return (const void *)(record + 1);
}

static bool read_instance(struct reader *reader, const struct arena_chunk *chunk,
                          struct failure *failure)
{
    const struct arena_instance *record = payload(reader, chunk, CHUNK_INSTANCE, sizeof *record);
    const struct mapping *mapping = record ? mapping_numbered(reader, record->mapping) : NULL;
    if (!mapping)
        return true;
    if (record->binding_count > (chunk->size - sizeof *record) / sizeof(struct arena_binding) ||
        record->offset % sizeof(uint64_t) != 0) {
        note_damage(reader, "a module's record is malformed");
        return true;
    }
    for (size_t i = 0; i < record->binding_count; i++) {
        const struct arena_binding *binding = &bindings_of(record)[i];
        struct forward *forward = table_intern(
            &reader->forwards, &(uint64_t){make_place(mapping->module, binding->address)});
        if (forward)
            forward->place = stored_place(reader, binding->place);
    }
    if (record->counter_count == 0)
        return true;

    if (!tally_describe(reader->tally, mapping->module, failure))
        return false;
    const struct tally_module *module = tally_module(reader->tally, mapping->module);
    struct instance instance = {record, module->description, mapping->module};
    if (instance.description &&
        instance.description->info->counter_count == record->counter_count) {
        table_append(&reader->instances, &instance, 1);
    } else if (instance.description) {
        note_damage(reader, "a module's counters do not match its description");
    } else if (record->flags & INSTANCE_DESCRIPTION_UNSAVED) {
        reader->tally->summary.losses[LOSS_MODULES]++;
    } else {
        return fail_undescribed(module, failure);
    }
    return true;
}

static void add_lane(struct reader *reader, const struct arena_lane *record)
{
    const struct tally *tally = reader->tally;
    struct lane *lane = table_intern(&reader->lanes, &(uint64_t){record->number});
    if (!lane)
        return;
    lane->is_wanted = !tally->only_arena || record->process == tally->only_process;
    lane->thread = (struct total_thread){
        .arena = reader->header->id,
        .lane = record->number,
        .executable = reader->executable,
        .process = record->process,
        .pid = record->pid,
        .tid = record->tid,
        .flags = record->flags & (THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES),
    };
    reader->is_switched_on |= record->number && !is_off(record->control.state);
    memcpy(lane->thread.name, record->name, sizeof record->name);
}

/* A lane becomes a thread of the tally when it first has something to add. */
static uint32_t thread_of(struct reader *reader, struct lane *lane)
{
    if (!lane->is_added)
        lane->index = tally_add_thread(reader->tally, lane->thread, reader->host, "");
    lane->is_added = true;
    return lane->index;
}

/* Follows PLT stubs, which stand for a function wherever its address has to be the same for all. */
static uint64_t past_stubs(const struct reader *reader, uint64_t place)
{
    for (int hops = 0; hops < 4; hops++) {
        const struct module_import *import =
            import_of_stub(tally_description(reader->tally, place), place_address(place));
        uint64_t key = import ? make_place(place_module(place), import->slot) : place;
        const struct forward *forward = table_find(&reader->forwards, &key);
        if (!forward || forward->place == PLACE_UNKNOWN)
            break;
        place = forward->place;
    }
    return place;
}

static uint64_t site_target(struct reader *reader, const struct instance *instance,
                            const struct module_site *site, struct counts counts)
{
    if (site->kind == SITE_CACHED)
        return past_stubs(
            reader,
            permanent_place(reader, chunk_count(counts.chunk, counts.first + site->counter)));
    if (site->kind == SITE_DIRECT)
        return make_place(instance->module, site->target);
    if (site->kind == SITE_INDIRECT)
        return PLACE_UNKNOWN;
    const struct arena_binding *binding =
        find_exactly(bindings_of(instance->record), instance->record->binding_count,
                     sizeof *binding, instance->description->imports[site->target].slot);
    return binding ? past_stubs(reader, stored_place(reader, binding->place)) : PLACE_UNKNOWN;
}

static void read_counters(struct reader *reader, struct lane *lane, const struct instance *instance,
                          struct counts counts)
{
    const struct description *d = instance->description;

    for (size_t i = 0; i < d->function_count; i++) {
        const struct module_function *f = &d->functions[i];
        uint64_t entries = f->counter == NO_INDEX ? 0 : count_at(counts, f->counter);
        if (entries)
            tally_add_entry(reader->tally, (struct total_entry){
                                               thread_of(reader, lane),
                                               make_place(instance->module, f->address),
                                               entries,
                                           });
    }
    for (size_t i = 0; i < d->site_count; i++) {
        const struct module_site *site = &d->sites[i];
        uint64_t calls = site->counter == NO_INDEX
                             ? 0
                             : count_at(counts, site->counter + (site->kind == SITE_CACHED));
        if (calls)
            tally_add_arc(reader->tally, (struct total_arc){
                                             thread_of(reader, lane),
                                             make_place(instance->module, site->address),
                                             site_target(reader, instance, site, counts),
                                             calls,
                                         });
    }
}

static void read_block(struct reader *reader, struct lane *lane, struct counts counts)
{
    const struct arena_chunk *chunk = counts.chunk;

    EACH (const struct instance, instance, &reader->instances) {
        const struct arena_instance *record = instance->record;
        if (record->segment != chunk->index)
            continue;
        counts.first = record->offset / sizeof(uint64_t);
        if (record->offset <= chunk->size &&
            record->counter_count <= (chunk->size - record->offset) / sizeof(uint64_t))
            read_counters(reader, lane, instance, counts);
        else if (chunk->lane) /* a common block may have lost the race to open its segment */
            note_damage(reader, "a block of counters is too short");
    }
}

static void read_chains(struct reader *reader, struct lane *lane, struct counts counts)
{
    for (size_t i = 0; i < chunk_count_total(counts.chunk); i++) {
        const struct graph_chain *entry = &chunk_chains(counts.chunk)[i];
        uint64_t calls = count_at(counts, i);
        if (!calls)
            continue;
        uint64_t site = loaded_place(reader, entry->site_mapping, entry->site);
        uint64_t target = loaded_place(reader, entry->target_mapping, entry->target);
        tally_add_arc(reader->tally, (struct total_arc){thread_of(reader, lane), site,
                                                        past_stubs(reader, target), calls});
    }
}

static void add_frame(struct reader *reader, uint32_t thread, struct frame *frame,
                      uint64_t nanoseconds, uint64_t samples)
{
    uint32_t parent = NO_INDEX;

    if (frame->parent != NO_INDEX)
        parent = ((const struct frame *)table_at(&reader->frames, frame->parent))->index;
    else if (frame->record->parent) /* it was stored in plain memory, or after this copy was made */
        parent = tally_add_frame(reader->tally,
                                 (struct total_frame){thread, NO_INDEX, PLACE_CUT_OFF, 0, 0, 0});
    frame->index = tally_add_frame(reader->tally,
                                   (struct total_frame){thread, parent,
                                                        stored_place(reader, frame->record->place),
                                                        frame->record->cpu, nanoseconds, samples});
}

static void add_callers(struct reader *reader, uint32_t thread, const struct frame *callee)
{
    struct table *callers = &reader->callers;

    for (uint32_t at = callee->parent; at != NO_INDEX;) {
        struct frame *caller = table_at(&reader->frames, at);
        if (caller->index != NO_INDEX || !table_append(callers, &caller, 1))
            break;
        at = caller->parent;
    }
    while (callers->count > 0)
        add_frame(reader, thread, *(struct frame **)table_at(callers, --callers->count), 0, 0);
}

static void read_frames(struct reader *reader, struct lane *lane, struct counts counts)
{
    const struct arena_chunk *chunk = counts.chunk;
    const struct arena_frame *records = (const void *)(chunk + 1);

    for (size_t i = 0; i < chunk->size / sizeof *records; i++) {
        struct frame key = {.lane = chunk->lane, .number = records[i].parent};
        const struct frame *parent = key.number ? table_find(&reader->frames, &key) : NULL;
        uint32_t parent_at = parent ? table_index(&reader->frames, parent) : NO_INDEX;
        key.number = (uint32_t)(chunk->index + i);
        struct frame *frame = records[i].place ? table_intern(&reader->frames, &key) : NULL;
        if (!frame || frame->record)
            continue;
        *frame = (struct frame){key.lane, key.number, &records[i], parent_at, NO_INDEX};

        uint64_t nanoseconds = count_at(counts, 2 * i);
        uint64_t samples = count_at(counts, 2 * i + 1);
        if (nanoseconds || samples) {
            add_callers(reader, thread_of(reader, lane), frame);
            add_frame(reader, thread_of(reader, lane), frame, nanoseconds, samples);
        }
    }
}

static void read_lane_data(struct reader *reader, const struct arena_chunk *chunk)
{
    if (!holds_counts(chunk))
        return;
    struct lane *lane = table_find(&reader->lanes, &(uint64_t){chunk->lane});
    if (!lane)
        note_damage(reader, "it refers to a thread that it does not list");
    if (!lane || !lane->is_wanted)
        return;
    if (chunk->type == CHUNK_COUNTERS)
        read_block(reader, lane, counts_of(reader, chunk));
    else if (chunk->type == CHUNK_FRAMES)
        read_frames(reader, lane, counts_of(reader, chunk));
    else
        read_chains(reader, lane, counts_of(reader, chunk));
}

static void read_summary(struct reader *reader)
{
    const struct arena_header *header = reader->header;
    struct total_summary summary = {
        .processes = header->processes,
        .exited_processes = header->exited_processes,
        .threads = header->threads,
        .sample_period_ns = header->sample_period_ns,
        .store_error = header->store_error,
    };
    memcpy(summary.losses, header->losses, sizeof summary.losses);
    tally_add_summary(reader->tally, &summary);
    tally_note_start(reader->tally, reader->executable, header->started_ns);
    reader->tally->live_arenas += reader->is_live;
    reader->tally->paused_arenas += reader->is_live && !reader->is_switched_on;
}

static bool read_chunks(struct reader *reader, struct failure *failure)
{
    typedef const struct arena_chunk *const chunk_pointer;

    EACH (chunk_pointer, chunk, &reader->chunks)
        read_mapping(reader, *chunk);
    add_lane(reader, &(struct arena_lane){.process = 1,
                                          .flags = THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES});
    EACH (chunk_pointer, chunk, &reader->chunks) {
        const struct arena_lane *lane = payload(reader, *chunk, CHUNK_LANE, sizeof *lane);
        if (lane && lane->number)
            add_lane(reader, lane);
        if (!read_instance(reader, *chunk, failure))
            return false;
    }
    EACH (chunk_pointer, chunk, &reader->chunks)
        read_lane_data(reader, *chunk);
    read_summary(reader);
    if (reader->damage)
        return fail(failure, "damaged: %s", reader->damage);
    if (reader->scratch.exhausted || reader->tally->region.exhausted)
        return fail(failure, "%s", error_text(ENOMEM));
    return true;
}

bool arena_parse(struct tally *tally, struct bytes arena, bool is_live, struct failure *failure)
{
    if (!check_prefix(arena, FILE_ARENA, sizeof(struct arena_header), failure))
        return false;

    struct reader reader = {
        .tally = tally, .header = arena.data, .size = arena.size, .is_live = is_live};
    struct region *scratch = &reader.scratch;
    reader.chunks = LIST(scratch, const void *);
    reader.instances = LIST(scratch, struct instance);
    reader.mappings = KEYED_TABLE(scratch, struct mapping, bias);
    reader.lanes = KEYED_TABLE(scratch, struct lane, thread);
    reader.frames = KEYED_TABLE(scratch, struct frame, record);
    reader.callers = LIST(scratch, struct frame *);
    reader.forwards = KEYED_TABLE(scratch, struct forward, place);
    memcpy(reader.host, reader.header->host, sizeof reader.header->host);

    list_chunks(&reader, arena);
    bool ok = read_chunks(&reader, failure);
    region_release(scratch);
    return ok;
}

static bool copy_arena(struct region *region, int fd, bool is_live, struct bytes *copy,
                       struct failure *failure)
{
    struct arena_header header = {0};
    uint64_t file_size = 0;

    if (!read_file_start(fd, FILE_ARENA, &header, sizeof header, &file_size, failure))
        return false;
    uint64_t used = header.used & ~ARENA_SHRINKING;
    if (used > ARENA_SIZE_LIMIT)
        return fail(failure, "damaged: it claims %lu bytes, past the limit of %lu", used,
                    ARENA_SIZE_LIMIT);
    if (used > file_size) {
        fail(failure, "the file is cut off (truncated) after %lu of %lu bytes", file_size, used);
        failure->is_transient = is_live;
        return false;
    }
    if (used < sizeof header)
        return fail(failure, "damaged: its header is malformed");

    void *data = region_take(region, used, 1);
    int error = data ? read_exactly(fd, data, used, 0) : -ENOMEM;
    *copy = (struct bytes){data, used};
    return !error || fail(failure, "cannot read: %s", error_text(error));
}

/* A shadow that is newer than its count, or that came after the copy began, would be misread. */
static bool was_cut_meanwhile(int fd, struct bytes copy)
{
    const struct arena_header *then = copy.data;
    struct arena_header now;

    return read_exactly(fd, &now, sizeof now, 0) == 0 &&
           (now.losses[LOSS_CUTS] != then->losses[LOSS_CUTS] ||
            (now.losses[LOSS_CUTS] && now.used != copy.size));
}

bool arena_read(struct tally *tally, int fd, bool is_live, struct failure *failure)
{
    enum { COPY_ATTEMPTS = 4 };
    struct region region = {0};
    struct bytes copy = {0};
    bool ok = false;

    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        region_release(&region);
        ok = copy_arena(&region, fd, is_live, &copy, failure);
        if (!ok || !is_live || !was_cut_meanwhile(fd, copy))
            break;
    }
    ok = ok && arena_parse(tally, copy, is_live, failure);
    region_release(&region);
    return ok;
}
