/* The reader goes through the chunks in order, and follows none of the runtime's lists. So it needs
 * no more than that each word was written whole. */
#include "arena_reader.h"

#include "arena_counts.h"
#include "lib/base/system.h"
#include "lib/layout/counts.h"

#include <string.h>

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

static bool read_instance(struct reader *reader, const struct arena_chunk *chunk,
                          struct failure *failure)
{
    const struct arena_instance *record = payload(reader, chunk, CHUNK_INSTANCE, sizeof *record);
    const struct mapping *mapping = record ? mapping_numbered(reader, record->mapping) : NULL;
    if (!mapping)
        return true;
    size_t binding_size = sizeof(struct arena_binding) + !!(record->flags & INSTANCE_MARKS_GUESSES);
    if (record->binding_count > (chunk->size - sizeof *record) / binding_size ||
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
    struct instance instance = {record, module->description, mapping->module, NULL};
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
    lane->region = record->region;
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
    memcpy(summary.losses, header->losses, sizeof header->losses);
    memcpy(summary.losses + FIRST_LOSSES, header->more_losses, sizeof header->more_losses);
    /* A process that is switched off has nothing to lose by its end. */
    uint64_t unfinished = summary.processes - min_of(summary.processes, summary.exited_processes);
    uint64_t left = (uint64_t)header->left_processes + header->unwatched_processes;
    summary.losses[LOSS_LEFT] = reader->is_live || (header->lanes && !reader->is_switched_on)
                                    ? unfinished
                                    : min_of(left, unfinished);
    summary.losses[LOSS_ORDERS] = header->order / 4;
    summary.losses[LOSS_PAUSED] = reader->is_live && header->lanes && !reader->is_switched_on;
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
    read_arena_counts(reader);
    read_summary(reader);
    if (reader->damage)
        return fail(failure, "damaged: %s", reader->damage);
    if (reader->scratch.exhausted || reader->tally->zone.exhausted)
        return fail(failure, "%s", error_text(ENOMEM));
    return true;
}

static bool parse(struct tally *tally, struct bytes arena, const struct table *filled, bool is_live,
                  struct failure *failure)
{
    if (!check_prefix(arena, FILE_ARENA, sizeof(struct arena_header), failure))
        return false;

    struct reader reader = {
        .tally = tally, .header = arena.data, .filled = filled, .is_live = is_live};
    struct zone *scratch = &reader.scratch;
    reader.chunks = LIST(scratch, const void *);
    reader.instances = LIST(scratch, struct instance);
    reader.mappings = KEYED_TABLE(scratch, struct mapping, bias);
    reader.lanes = KEYED_TABLE(scratch, struct lane, thread);
    reader.generators = KEYED_TABLE(scratch, struct generator, module);
    reader.forwards = KEYED_TABLE(scratch, struct forward, place);
    memcpy(reader.host, reader.header->host, sizeof reader.header->host);

    list_chunks(&reader, arena);
    bool ok = read_chunks(&reader, failure);
    zone_release(scratch);
    return ok;
}

bool arena_parse(struct tally *tally, struct bytes arena, bool is_live, struct failure *failure)
{
    struct span all = {0, arena.size};
    struct table filled = {.records = &all, .count = 1, .record_size = sizeof all};
    return parse(tally, arena, &filled, is_live, failure);
}

/* The copy goes in the zone of `filled`. */
static bool copy_arena(int fd, bool is_live, struct bytes *copy, struct table *filled,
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

    void *data = zone_take(filled->zone, used, 1);
    int error = data ? read_sparse(fd, data, used, filled) : -ENOMEM;
    *copy = (struct bytes){data, used};
    return !error || fail(failure, "cannot read: %s", error_text(error));
}

/* A copy has to be made again if the program was switched meanwhile: it could hold a shadow that is
 * newer than its count, or lack one. */
static bool was_switched_meanwhile(int fd, struct bytes copy)
{
    const struct arena_header *then = copy.data;
    struct arena_header now;

    return read_exactly(fd, &now, sizeof now, 0) == 0 &&
           (now.losses[LOSS_SWITCHES] != then->losses[LOSS_SWITCHES] ||
            (now.losses[LOSS_SWITCHES] && now.used != copy.size));
}

bool arena_read(struct tally *tally, int fd, bool is_live, struct failure *failure)
{
    enum { COPY_ATTEMPTS = 4 };
    struct zone zone = {0};
    struct bytes copy = {0};
    struct table filled = {0};
    bool ok = false;

    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        zone_release(&zone);
        filled = LIST(&zone, struct span);
        ok = copy_arena(fd, is_live, &copy, &filled, failure) && copy.data;
        if (!ok || !is_live || !was_switched_meanwhile(fd, copy))
            break;
    }
    ok = ok && parse(tally, copy, &filled, is_live, failure);
    zone_release(&zone);
    return ok;
}
