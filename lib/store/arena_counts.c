#include "arena_counts.h"

#include "arena_heaps.h"
#include "lib/base/system.h"
#include "lib/layout/counts.h"
#include "lib/profile/times.h"

#include <string.h>

/* What one lane recorded in one chunk and one region, from the count numbered `first` on. */
struct counts {
    const struct lane *lane;
    const struct arena_chunk *chunk;
    arena_ref region;
    const uint64_t *shadows; /* or NULL */
    const uint64_t *moved;   /* if not NULL, these are the counts */
    size_t first;
    uint32_t thread; /* in the tally, once it `has_thread` */
    bool has_thread;
};

/* A frame goes into the tally once it, or one of its callees, has time. */
struct frame {
    uint32_t lane, number;
    const struct arena_frame *record;
    uint32_t parent; /* among the frames, or NO_INDEX */
    uint32_t thread; /* the tally's thread that it was last added for, or NO_INDEX */
    uint32_t index;  /* and its index there */
};

struct frames {
    struct table all;     /* struct frame */
    struct table callers; /* struct frame *; scratch */
    uint32_t pid;         /* of the lane that is being read */
};

/* All that was moved from one chunk to one region. */
struct move {
    arena_ref from, region;
    struct table parts; /* const struct arena_moved * */
};

static const uint64_t *shadows_of(struct reader *reader, const struct arena_chunk *chunk)
{
    const struct arena_chunk *shadow = chunk->shadow ? chunk_at(reader, chunk->shadow) : NULL;

    if (shadow && !is_shadow_of(shadow, ref_of(reader, chunk)))
        note_damage(reader, "a chunk has another's shadow");
    return shadow
               ? payload(reader, shadow, CHUNK_SHADOW, chunk_count_total(chunk) * sizeof(uint64_t))
               : NULL;
}

static uint64_t count_at(const struct counts *counts, size_t index)
{
    index += counts->first;
    if (counts->moved)
        return counts->moved[index];
    return recorded_count(counts->chunk, chunk_count(counts->chunk, counts->chunk->type, index),
                          counts->shadows ? counts->shadows[index] : 0);
}

static const char *region_path(struct reader *reader, arena_ref ref)
{
    const struct arena_chunk *chunk = ref ? chunk_at(reader, ref) : NULL;
    const struct arena_region *region =
        chunk ? payload(reader, chunk, CHUNK_REGION, sizeof *region + 1) : NULL;

    if (region && ((const char *)region)[chunk->size - 1] == '\0')
        return (const char *)(region + 1);
    if (chunk)
        note_damage(reader, "a region is malformed");
    return "";
}

/* They belong to no one thread, so the first that is met in the region, or inside it, gets them. */
static void read_iterations(struct reader *reader, arena_ref region, struct total_thread thread)
{
    while (region && !table_find(&reader->iterated_regions, &region) &&
           table_intern(&reader->iterated_regions, &region)) {
        const char *path = region_path(reader, region);
        const struct arena_chunk *chunk = path[0] ? chunk_at(reader, region) : NULL;
        if (chunk && chunk->iterations)
            tally_add_count(reader->tally, ROW_MEASURE,
                            tally_add_thread(reader->tally, thread, reader->host, path),
                            &(uint64_t){MEASURE_ITERATIONS}, chunk->iterations);
        region = chunk ? ((const struct arena_region *)(chunk + 1))->parent : 0;
    }
}

/* A lane in a region becomes a thread of the tally when it first has something to add. */
static uint32_t thread_of(struct reader *reader, struct counts *counts)
{
    if (counts->has_thread)
        return counts->thread;

    const char *path =
        region_path(reader, counts->region ? counts->region : reader->header->root_region);
    struct total_thread thread = counts->lane->thread;
    thread.rank = (uint32_t)reader->header->rank;
    counts->has_thread = true;
    counts->thread = tally_add_thread(reader->tally, thread, reader->host, path);
    if (counts->thread != NO_INDEX)
        read_iterations(reader, counts->region, thread);
    return counts->thread;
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
                            const struct module_site *site, struct counts *counts, uint64_t calls)
{
    if (site->kind == SITE_CACHED)
        return past_stubs(reader,
                          permanent_place(reader, chunk_count(counts->chunk, counts->chunk->type,
                                                              counts->first + site->counter)));
    if (site->kind == SITE_DIRECT)
        return make_place(instance->module, site->target_address);
    if (site->kind == SITE_INDIRECT)
        return PLACE_UNKNOWN;
    const struct arena_instance *record = instance->record;
    const struct arena_binding *binding =
        find_exactly(bindings_of(record), record->binding_count, sizeof *binding,
                     instance->description->imports[site->import_index].slot);
    const uint8_t *guesses = (const uint8_t *)(bindings_of(record) + record->binding_count);
    if (binding && (record->flags & INSTANCE_MARKS_GUESSES) &&
        guesses[binding - bindings_of(record)])
        reader->tally->summary.losses[LOSS_GUESSED] += calls;
    return binding ? past_stubs(reader, stored_place(reader, binding->place)) : PLACE_UNKNOWN;
}

static void read_entries(struct reader *reader, const struct instance *instance,
                         struct counts *counts, const struct module_function *function)
{
    uint64_t entries = function->counter == NO_INDEX ? 0 : count_at(counts, function->counter);
    if (entries)
        tally_add_count(reader->tally, ROW_ENTRY, thread_of(reader, counts),
                        (uint64_t[]){make_place(instance->module, function->address)}, entries);
}

static uint32_t counter_of_calls(const struct module_site *site)
{
    return site->counter == NO_INDEX ? NO_INDEX : site->counter + (site->kind == SITE_CACHED);
}

static void read_calls(struct reader *reader, const struct instance *instance,
                       struct counts *counts, const struct module_site *site)
{
    uint64_t calls = site->counter == NO_INDEX ? 0 : count_at(counts, counter_of_calls(site));
    if (!counts->chunk->lane)
        reader->tally->summary.losses[LOSS_COMMON] += calls;
    if (calls)
        tally_add_count(reader->tally, ROW_ARC, thread_of(reader, counts),
                        (uint64_t[]){make_place(instance->module, site->address),
                                     site_target(reader, instance, site, counts, calls)},
                        calls);
}

static uint32_t counter_of_flow(const struct arctally_flow *flow)
{
    return flow->second == ARCTALLY_FLOW_IS_COUNTER ? flow->first : NO_INDEX;
}

static void read_flow(struct reader *reader, const struct instance *instance, struct counts *counts,
                      const struct arctally_flow *flow)
{
    uint64_t count = counter_of_flow(flow) == NO_INDEX ? 0 : count_at(counts, flow->first);
    if (count)
        tally_add_count(reader->tally, ROW_COUNTER, thread_of(reader, counts),
                        (uint64_t[]){make_place(instance->module, flow->first)}, count);
}

/* A module's functions, its sites and then its flows are read in batches. The counters of one batch
 * lie close together, so most batches of a thread that did little fall in a hole, and are skipped.
 */
enum { BATCH_SIZE = 512 };

/* For each batch, the bytes of the module's counters that it reads. NULL if memory ran out. */
static const struct span *find_batches(struct zone *zone, const struct description *d)
{
    size_t first_flow = d->function_count + d->site_count, total = first_flow + d->flow_count;
    struct span *batches = zone_take(zone, total / BATCH_SIZE + 1, sizeof *batches);

    for (size_t i = 0; batches && i < total; i++) {
        struct span *batch = &batches[i / BATCH_SIZE];
        uint64_t counter = i < d->function_count ? d->functions[i].counter
                           : i < first_flow ? counter_of_calls(&d->sites[i - d->function_count])
                                            : counter_of_flow(&d->flows[i - first_flow]);
        if (counter == NO_INDEX)
            continue;
        uint64_t start = counter * sizeof(uint64_t);
        batch->start = batch->end ? min_of(batch->start, start) : start;
        batch->end = max_of(batch->end, start + sizeof(uint64_t));
    }
    return batches;
}

static void read_counters(struct reader *reader, struct instance *instance, struct counts *counts)
{
    const struct description *d = instance->description;
    size_t first_flow = d->function_count + d->site_count, total = first_flow + d->flow_count;
    uint64_t base = ref_of(reader, counts->chunk) + instance->record->offset;

    if (!instance->batches)
        instance->batches = find_batches(&reader->scratch, d);
    for (size_t first = 0; instance->batches && first < total; first += BATCH_SIZE) {
        struct span batch = instance->batches[first / BATCH_SIZE];
        if (!counts->moved &&
            !spans_overlap(reader->filled, (struct span){base + batch.start, base + batch.end}))
            continue;
        for (size_t i = first; i < min_of(first + BATCH_SIZE, total); i++)
            if (i < d->function_count)
                read_entries(reader, instance, counts, &d->functions[i]);
            else if (i < first_flow)
                read_calls(reader, instance, counts, &d->sites[i - d->function_count]);
            else
                read_flow(reader, instance, counts, &d->flows[i - first_flow]);
    }
}

static void read_block(struct reader *reader, struct counts *counts)
{
    const struct arena_chunk *chunk = counts->chunk;

    EACH (struct instance, instance, &reader->instances) {
        const struct arena_instance *record = instance->record;
        if (record->segment != chunk->segment)
            continue;
        counts->first = record->offset / sizeof(uint64_t);
        if (record->offset <= chunk->size &&
            record->counter_count <= (chunk->size - record->offset) / sizeof(uint64_t))
            read_counters(reader, instance, counts);
        else if (chunk->lane) /* a common block may have lost the race to open its segment */
            note_damage(reader, "a block of counters is too short");
    }
}

static void read_chains(struct reader *reader, struct counts *counts)
{
    for (size_t i = 0; i < chunk_count_total(counts->chunk); i++) {
        const struct graph_chain *entry = &chunk_chains(counts->chunk)[i];
        uint64_t calls = count_at(counts, i);
        if (!calls)
            continue;
        uint64_t site = loaded_place(reader, entry->site_mapping, entry->site);
        uint64_t target = entry->target_mapping
                              ? loaded_place(reader, entry->target_mapping, entry->target)
                              : generated_place(reader, counts->lane->thread.pid, entry->target);
        tally_add_count(reader->tally, ROW_ARC, thread_of(reader, counts),
                        (uint64_t[]){site, past_stubs(reader, target)}, calls);
    }
}

static bool is_metered(const struct arena_frame *record)
{
    uint32_t use = record->cpu - FRAME_HAS_USE;
    return use >= FRAME_OF_LIBRARY_WORK && use < FRAME_USES;
}

static void add_frame(struct reader *reader, const struct frames *frames, struct frame *frame,
                      struct total_frame total)
{
    total.parent = NO_INDEX;
    if (frame->parent != NO_INDEX)
        total.parent = ((const struct frame *)table_at(&frames->all, frame->parent))->index;
    else if (frame->record->parent) /* it was stored in plain memory, or after this copy was made */
        total.parent = tally_add_frame(
            reader->tally, (struct total_frame){total.thread, NO_INDEX, .place = PLACE_CUT_OFF});
    uint64_t place = frame->record->place;
    total.place = !place_module(place) && place >= PLACE_FIRST_ADDRESS
                      ? generated_place(reader, frames->pid, place)
                      : stored_place(reader, place);
    if (!is_metered(frame->record))
        total.cpu = frame->record->cpu;
    else if (!total.use)
        total.use = frame->record->cpu - FRAME_HAS_USE;
    frame->thread = total.thread;
    frame->index = tally_add_frame(reader->tally, total);
}

static void add_stack(struct reader *reader, struct frames *frames, struct frame *innermost,
                      struct total_frame total)
{
    struct table *callers = &frames->callers;

    for (uint32_t at = innermost->parent; at != NO_INDEX;) {
        struct frame *caller = table_at(&frames->all, at);
        if (caller->thread == total.thread || !table_append(callers, &caller, 1))
            break;
        at = caller->parent;
    }
    while (callers->count > 0)
        add_frame(reader, frames, *(struct frame **)table_at(callers, --callers->count),
                  (struct total_frame){.thread = total.thread});
    add_frame(reader, frames, innermost, total);
}

static struct frame *find_frame(struct frames *frames, uint32_t lane, uint32_t number,
                                const struct arena_frame *record)
{
    const struct frame *parent =
        record->parent ? table_find(&frames->all, (uint32_t[]){lane, record->parent}) : NULL;
    uint32_t parent_at = parent ? table_index(&frames->all, parent) : NO_INDEX;
    struct frame *frame = table_intern(&frames->all, (uint32_t[]){lane, number});

    if (frame && !frame->record)
        *frame = (struct frame){lane, number, record, parent_at, NO_INDEX, NO_INDEX};
    return frame;
}

static void read_frames(struct reader *reader, struct frames *frames, struct counts *counts)
{
    const struct arena_chunk *chunk = counts->chunk;
    const struct arena_frame *records = (const void *)(chunk + 1);

    frames->pid = counts->lane->thread.pid;
    for (size_t i = 0; i < chunk->size / sizeof *records; i++) {
        struct total_frame total = {.nanoseconds = count_at(counts, 2 * i),
                                    .samples = count_at(counts, 2 * i + 1)};
        bool has_time = total.nanoseconds || total.samples;
        if (!records[i].place || (counts->moved && !has_time) ||
            (reader->tally->skips_meters && is_metered(&records[i])))
            continue;
        struct frame *frame =
            find_frame(frames, chunk->lane, (uint32_t)(chunk->first_item + i), &records[i]);
        if (!frame || !has_time)
            continue;
        total.thread = thread_of(reader, counts);
        total.place = records[i].place;
        if (total.thread != NO_INDEX)
            add_stack(reader, frames, frame, total);
        else if (!is_metered(&records[i])) /* only its time is noted */
            tally_add_frame(reader->tally, total);
    }
}

static void read_counts(struct reader *reader, struct frames *frames, struct counts counts)
{
    counts.lane = table_find(&reader->lanes, &(uint64_t){counts.chunk->lane});
    if (!counts.lane)
        note_damage(reader, "it refers to a thread that it does not list");
    if (!counts.lane || !counts.lane->is_wanted)
        return;
    if (!counts.moved) {
        counts.region = counts.lane->region;
        counts.shadows = shadows_of(reader, counts.chunk);
    }
    if (counts.chunk->type == CHUNK_COUNTERS)
        read_block(reader, &counts);
    else if (counts.chunk->type == CHUNK_FRAMES)
        read_frames(reader, frames, &counts);
    else
        read_chains(reader, &counts);
}

static void read_move(struct reader *reader, struct frames *frames, const struct move *move)
{
    const struct arena_chunk *chunk = chunk_at(reader, move->from);
    size_t total = chunk ? chunk_count_total(chunk) : 0;
    struct zone scratch = {0};
    uint64_t *moved = total ? zone_take(&scratch, total, sizeof *moved) : NULL;

    EACH (const struct arena_moved *const, part, &move->parts)
        for (size_t i = 0;
             moved && (*part)->first < total && i < min_of(MOVED_COUNTS, total - (*part)->first);
             i++)
            moved[(*part)->first + i] += (*part)->counts[i];
    if (moved)
        read_counts(reader, frames,
                    (struct counts){.chunk = chunk, .region = move->region, .moved = moved});
    reader->scratch.exhausted |= scratch.exhausted;
    zone_release(&scratch);
}

struct timed_chunk {
    struct reader *reader;
    struct frames *frames;
    struct counts latest; /* which knows the thread of the latest origin */
};

static uint32_t timed_origin(void *data, uint32_t origin)
{
    struct timed_chunk *timed = data;
    arena_ref region = (arena_ref)origin * ARENA_ALIGNMENT;

    timed->latest.has_thread &= timed->latest.region == region;
    timed->latest.region = region;
    return thread_of(timed->reader, &timed->latest);
}

static uint32_t timed_frame(void *data, uint32_t number)
{
    struct timed_chunk *timed = data;
    struct frame *frame =
        table_find(&timed->frames->all, (uint32_t[]){timed->latest.chunk->lane, number});

    if (frame && frame->index == NO_INDEX)
        add_stack(timed->reader, timed->frames, frame,
                  (struct total_frame){.thread = timed->latest.thread});
    return frame ? frame->index : NO_INDEX;
}

static void read_times(struct reader *reader, struct frames *frames,
                       const struct arena_chunk *chunk)
{
    const struct lane *lane = table_find(&reader->lanes, &(uint64_t){chunk->lane});
    const struct renumbering numbers = {
        timed_origin, timed_frame, &(struct timed_chunk){reader, frames, {lane, .chunk = chunk}}};

    if (!lane || !lane->is_wanted)
        return;
    frames->pid = lane->thread.pid;
    if (chunk->type == CHUNK_STAMPS)
        copy_stamps(&reader->tally->stamps, (const void *)(chunk + 1),
                    chunk->size / sizeof(struct stamp), &numbers);
    else
        copy_long_calls(&reader->tally->long_calls, (const void *)(chunk + 1),
                        chunk->size / sizeof(struct long_call), &numbers);
}

static void add_level(struct reader *reader, struct frames *frames, const struct heap_level *level)
{
    const struct lane *lane = table_find(&reader->lanes, &(uint64_t){level->lane});
    struct frame *frame = table_find(&frames->all, (uint32_t[]){level->lane, level->frame});
    struct total_frame total = level->amounts;

    if (!lane || !lane->is_wanted)
        return;
    frames->pid = lane->thread.pid;
    total.thread = thread_of(reader, &(struct counts){.lane = lane, .region = level->region});
    if (level->measure)
        tally_add_count(reader->tally, ROW_MEASURE, total.thread, &level->measure,
                        total.nanoseconds);
    else if (frame && total.thread != NO_INDEX)
        add_stack(reader, frames, frame, total);
}

/* A region in which nothing was counted still has its iterations, and any thread may hold them. */
static void read_remaining_iterations(struct reader *reader)
{
    const struct lane *holder = NULL;

    EACH (const struct lane, lane, &reader->lanes)
        holder = !holder && lane->is_wanted ? lane : holder;
    EACH (const struct arena_chunk *const, chunk, &reader->chunks) {
        arena_ref region = ref_of(reader, *chunk);
        if (holder && (*chunk)->type == CHUNK_REGION && (*chunk)->iterations &&
            !table_find(&reader->iterated_regions, &region))
            thread_of(reader, &(struct counts){.lane = holder, .region = region});
    }
}

void read_arena_counts(struct reader *reader)
{
    struct zone *scratch = &reader->scratch;
    struct frames frames = {KEYED_TABLE(scratch, struct frame, record),
                            LIST(scratch, struct frame *), 0};
    struct table moves = KEYED_TABLE(scratch, struct move, parts);

    reader->iterated_regions = (struct table){
        .zone = scratch, .record_size = sizeof(arena_ref), .key_size = sizeof(arena_ref)};
    EACH (const struct arena_chunk *const, chunk, &reader->chunks) {
        const struct arena_moved *part = payload(reader, *chunk, CHUNK_MOVED, sizeof *part);
        struct move *move =
            part ? table_intern(&moves, (arena_ref[]){(*chunk)->moved_from, part->region}) : NULL;
        if (move && !move->parts.zone)
            move->parts = LIST(scratch, const struct arena_moved *);
        if (move)
            table_append(&move->parts, &part, 1);
        if (holds_counts(*chunk))
            read_counts(reader, &frames, (struct counts){.chunk = *chunk});
    }
    EACH (const struct move, move, &moves)
        read_move(reader, &frames, move);
    struct table levels = list_heap_levels(reader);
    EACH (const struct heap_level, level, &levels)
        add_level(reader, &frames, level);
    if (!reader->tally->only_arena)
        read_remaining_iterations(reader);
    EACH (const struct arena_chunk *const, chunk, &reader->chunks)
        if (reader->tally->keeps_times && holds_times((*chunk)->type))
            read_times(reader, &frames, *chunk);
}
