#include "total.h"

#include "lib/base/system.h"

#include <string.h>

enum {
    SUMMARY,
    MODULES,
    THREADS,
    ENTRIES,
    ARCS,
    FRAMES,
    COUNTERS,
    CAUSES,
    ABSORBED,
    STRINGS,
    VIEWS
};

/* Each array turns the file's numbers into the tally's. */
struct reader {
    struct tally *tally;
    struct table_view views[VIEWS];
    uint32_t *modules, *threads, *frames;
    bool is_damaged;
};

static const char *string_at(struct reader *reader, uint32_t offset)
{
    if (offset < reader->views[STRINGS].count)
        return (const char *)reader->views[STRINGS].records + offset;
    reader->is_damaged = true;
    return "";
}

static uint32_t renumber(struct reader *reader, const uint32_t *numbers, size_t count,
                         uint64_t index)
{
    if (index < count)
        return numbers[index];
    reader->is_damaged = true;
    return 0;
}

static uint32_t module_number(struct reader *reader, uint32_t number)
{
    return renumber(reader, reader->modules, reader->views[MODULES].count + 1, number);
}

static uint32_t thread_index(struct reader *reader, uint64_t index)
{
    return renumber(reader, reader->threads, reader->views[THREADS].count, index);
}

static uint64_t place_of(struct reader *reader, uint64_t place)
{
    uint32_t module = module_number(reader, place_module(place));
    return module || !place_module(place) ? make_place(module, place) : PLACE_UNKNOWN;
}

/* Returns the region's path. */
static const char *split_old_field(const char *text, uint32_t *rank)
{
    const char *end = strchr(text, OLD_RANK_END);
    uint32_t number = 0;

    for (const char *digit = text; *digit >= '0' && *digit <= '9'; digit++)
        number = 10 * number + (uint32_t)(*digit - '0');
    *rank = *text >= '0' && *text <= '9' ? number + 1 : 0;
    return end ? end + 1 : "";
}

static void read_modules_and_threads(struct reader *reader)
{
    const struct total_module *modules = reader->views[MODULES].records;
    for (size_t i = 0; i < reader->views[MODULES].count; i++) {
        reader->modules[i + 1] = tally_add_module(
            reader->tally, &modules[i].id, string_at(reader, modules[i].path), modules[i].flags);
        tally_note_start(reader->tally, reader->modules[i + 1], modules[i].started_ns);
    }

    const struct total_thread *threads = reader->views[THREADS].records;
    for (size_t i = 0; i < reader->views[THREADS].count; i++) {
        struct total_thread thread = threads[i];
        thread.executable = module_number(reader, thread.executable);
        thread.snapshot = 0;
        const char *region = string_at(reader, thread.region);
        if (thread.old_rank_and_region)
            region = split_old_field(string_at(reader, thread.old_rank_and_region), &thread.rank);
        reader->threads[i] =
            tally_add_thread(reader->tally, thread, string_at(reader, thread.host), region);
    }
}

static void read_causes(struct reader *reader)
{
    const struct total_cause *causes = reader->views[CAUSES].records;

    for (size_t i = 0; i < reader->views[CAUSES].count; i++) {
        const struct total_cause *row = &causes[i];
        if (max_of(row->kind, row->holder_kind) >= WAIT_KINDS)
            continue;
        struct cause cause = {
            row->kind,        string_at(reader, row->object),        row->is_holder != 0,
            row->holder_kind, string_at(reader, row->holder_object), row->is_estimate != 0};
        reader->is_damaged |= tally_add_cause(reader->tally, cause) != row->id;
    }
}

static void read_counts(struct reader *reader)
{
    const struct total_entry *entries = reader->views[ENTRIES].records;
    for (size_t i = 0; i < reader->views[ENTRIES].count; i++)
        tally_add_entry(reader->tally, (struct total_entry){thread_index(reader, entries[i].thread),
                                                            place_of(reader, entries[i].function),
                                                            entries[i].count});

    const struct total_arc *arcs = reader->views[ARCS].records;
    table_expect(&reader->tally->arcs, reader->views[ARCS].count);
    for (size_t i = 0; i < reader->views[ARCS].count; i++) {
        const struct total_arc *ahead =
            &arcs[min_of(i + PREFETCH_DISTANCE, reader->views[ARCS].count - 1)];
        table_prefetch(&reader->tally->arcs, (uint64_t[]){0, place_of(reader, ahead->site),
                                                          place_of(reader, ahead->target)});
        tally_add_arc(reader->tally,
                      (struct total_arc){thread_index(reader, arcs[i].thread),
                                         place_of(reader, arcs[i].site),
                                         place_of(reader, arcs[i].target), arcs[i].count});
    }

    const struct total_counter *counters = reader->views[COUNTERS].records;
    for (size_t i = 0; i < reader->views[COUNTERS].count; i++)
        tally_add_counter(reader->tally,
                          (struct total_counter){thread_index(reader, counters[i].thread),
                                                 place_of(reader, counters[i].place),
                                                 counters[i].count});

    const struct total_frame *frames = reader->views[FRAMES].records;
    for (size_t i = 0; i < reader->views[FRAMES].count; i++) {
        struct total_frame frame = frames[i];
        frame.thread = thread_index(reader, frame.thread);
        frame.place = place_of(reader, frame.place);
        if (frame.parent != NO_INDEX)
            frame.parent = renumber(reader, reader->frames, i, frame.parent);
        reader->frames[i] = tally_add_frame(reader->tally, frame);
    }
}

bool total_parse(struct tally *tally, struct bytes file, struct table_view *absorbed,
                 struct failure *failure)
{
    struct reader reader = {
        .tally = tally,
        .views =
            {
                [SUMMARY] = {.type = TABLE_SUMMARY, .record_size = sizeof(struct total_summary)},
                [MODULES] = {.type = TABLE_MODULES, .record_size = sizeof(struct total_module)},
                [THREADS] = {.type = TABLE_THREADS, .record_size = sizeof(struct total_thread)},
                [ENTRIES] = {.type = TABLE_ENTRIES, .record_size = sizeof(struct total_entry)},
                [ARCS] = {.type = TABLE_ARCS, .record_size = sizeof(struct total_arc)},
                [FRAMES] = {.type = TABLE_FRAMES, .record_size = sizeof(struct total_frame)},
                [COUNTERS] = {.type = TABLE_COUNTERS, .record_size = sizeof(struct total_counter)},
                [CAUSES] = {.type = TABLE_CAUSES, .record_size = sizeof(struct total_cause)},
                [ABSORBED] = {.type = TABLE_ABSORBED, .record_size = sizeof(uint64_t)},
                [STRINGS] = {.type = TABLE_STRINGS, .record_size = 1},
            },
    };
    if (!tables_parse(&tally->zone, file, FILE_TOTAL, reader.views, VIEWS, failure))
        return false;
    if (reader.views[SUMMARY].count != 1)
        return fail(failure, "damaged: a table is missing");

    struct zone *zone = &tally->zone;
    reader.modules = zone_take(zone, reader.views[MODULES].count + 1, sizeof(uint32_t));
    reader.threads = zone_take(zone, reader.views[THREADS].count, sizeof(uint32_t));
    reader.frames = zone_take(zone, reader.views[FRAMES].count, sizeof(uint32_t));
    if (!zone->exhausted) {
        tally_add_summary(tally, reader.views[SUMMARY].records);
        read_modules_and_threads(&reader);
        read_causes(&reader);
        read_counts(&reader);
    }
    *absorbed = reader.views[ABSORBED];
    if (reader.is_damaged)
        return fail(failure, "damaged: its tables contradict each other");
    return !zone->exhausted || fail(failure, "%s", error_text(ENOMEM));
}
