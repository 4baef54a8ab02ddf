#include "total.h"

#include "lib/base/system.h"
#include "times.h"

#include <string.h>

/* The tables of rows come first, each at its enum row_kind. */
enum {
    SUMMARY = ROW_KINDS,
    MODULES,
    THREADS,
    OLD_FRAMES,
    CAUSES,
    TIMED_FRAMES,
    STAMPS,
    LONG_CALLS,
    ABSORBED,
    STRINGS,
    VIEWS
};

const enum table_type row_table_types[ROW_KINDS] = {TABLE_ENTRIES, TABLE_ARCS, TABLE_FRAMES,
                                                    TABLE_COUNTERS, TABLE_MEASURES};

/* Each array turns the file's numbers into the tally's. */
struct reader {
    struct tally *tally;
    struct table_view views[VIEWS];
    uint32_t *modules, *threads, *frames;
    uint64_t old_elapsed_cause;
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
        if (row->kind == OLD_WAIT_ELAPSED)
            reader->old_elapsed_cause = row->id;
        if (max_of(row->kind, row->holder_kind) >= WAIT_KINDS)
            continue;
        struct cause cause = {row->kind,
                              string_at(reader, row->object),
                              row->is_holder != 0,
                              row->holder_kind,
                              string_at(reader, row->holder_object),
                              row->is_estimate != 0,
                              row->is_syscall != 0,
                              row->has_failed != 0,
                              row->syscall_number};
        reader->is_damaged |= tally_add_cause(reader->tally, cause) != row->id;
    }
}

static void read_counts(struct reader *reader, enum row_kind kind)
{
    const struct table_view *view = &reader->views[kind];
    const size_t last_key = key_count_of(kind), width = last_key + 2;
    const uint64_t *words = view->records;
    struct table *rows = &reader->tally->rows[kind];

    if (kind == ROW_ARC)
        table_expect(rows, view->count);
    for (size_t i = 0; i < view->count; i++) {
        const uint64_t *row = words + i * width;
        const uint64_t *ahead = words + min_of(i + PREFETCH_DISTANCE, view->count - 1) * width;
        uint64_t keys[] = {place_of(reader, row[1]), place_of(reader, row[last_key])};
        bool is_old = kind == ROW_COUNTER && keys[0] == PLACE_OLD_ITERATIONS;
        if (kind == ROW_ARC)
            table_prefetch(rows,
                           (uint64_t[]){0, place_of(reader, ahead[1]), place_of(reader, ahead[2])});
        tally_add_count(reader->tally, is_old ? ROW_MEASURE : kind, thread_index(reader, row[0]),
                        is_old ? &(uint64_t){MEASURE_ITERATIONS} : keys, row[last_key + 1]);
    }
}

static void read_frame(struct reader *reader, struct total_frame frame, size_t index)
{
    reader->is_damaged |= frame.use >= FRAME_USES;
    frame.place = place_of(reader, frame.place);
    if (frame.parent != NO_INDEX)
        frame.parent = renumber(reader, reader->frames, index, frame.parent);
    reader->frames[index] = tally_add_frame(reader->tally, frame);
}

static void read_old_frame(struct reader *reader, struct old_frame old, size_t index)
{
    struct total_frame frame = {thread_index(reader, old.thread), old.parent, old.place,
                                .nanoseconds = old.nanoseconds, .samples = old.samples};

    if (!(old.cpu_or_cause & CAUSE_BIT)) {
        frame.cpu = (uint32_t)old.cpu_or_cause;
    } else if (old.cpu_or_cause != reader->old_elapsed_cause) {
        frame.use = FRAME_OF_WAIT;
        frame.cause = old.cpu_or_cause;
    } else {
        tally_add_count(reader->tally, ROW_MEASURE, frame.thread, &(uint64_t){MEASURE_ELAPSED_NS},
                        old.nanoseconds);
        tally_add_count(reader->tally, ROW_MEASURE, frame.thread, &(uint64_t){MEASURE_LOOKS},
                        old.samples);
        frame.nanoseconds = frame.samples = 0;
    }
    read_frame(reader, frame, index);
}

static void read_rows(struct reader *reader)
{
    const struct table_view *frames = &reader->views[ROW_FRAME], *old = &reader->views[OLD_FRAMES];

    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
        if (kind != ROW_FRAME)
            read_counts(reader, kind);
    for (size_t i = 0; i < frames->count; i++) {
        struct total_frame frame = ((const struct total_frame *)frames->records)[i];
        frame.thread = thread_index(reader, frame.thread);
        read_frame(reader, frame, i);
    }
    for (size_t i = 0; i < old->count; i++)
        read_old_frame(reader, ((const struct old_frame *)old->records)[i], i);
}

static uint32_t timed_origin(void *reader, uint32_t origin)
{
    uint32_t thread = thread_index(reader, origin);
    return ((struct reader *)reader)->is_damaged ? NO_INDEX : thread;
}

static uint32_t timed_frame(void *data, uint32_t frame)
{
    struct reader *reader = data;
    uint32_t row = renumber(reader, reader->frames, reader->views[TIMED_FRAMES].count, frame);
    return reader->is_damaged ? NO_INDEX : row;
}

static void read_times(struct reader *reader)
{
    const struct table_view *views = reader->views;
    const struct renumbering numbers = {timed_origin, timed_frame, reader};

    for (size_t i = 0; i < views[TIMED_FRAMES].count; i++) {
        struct total_frame frame = ((const struct total_frame *)views[TIMED_FRAMES].records)[i];
        frame.nanoseconds = frame.samples = frame.thread = 0;
        read_frame(reader, frame, i);
    }
    copy_stamps(&reader->tally->stamps, views[STAMPS].records, views[STAMPS].count, &numbers);
    copy_long_calls(&reader->tally->long_calls, views[LONG_CALLS].records, views[LONG_CALLS].count,
                    &numbers);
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
                [OLD_FRAMES] = {.type = TABLE_OLD_FRAMES, .record_size = sizeof(struct old_frame)},
                [CAUSES] = {.type = TABLE_CAUSES, .record_size = sizeof(struct total_cause)},
                [TIMED_FRAMES] = {.type = TABLE_TIMED_FRAMES,
                                  .record_size = sizeof(struct total_frame)},
                [STAMPS] = {.type = TABLE_STAMPS, .record_size = sizeof(struct stamp)},
                [LONG_CALLS] = {.type = TABLE_LONG_CALLS, .record_size = sizeof(struct long_call)},
                [ABSORBED] = {.type = TABLE_ABSORBED, .record_size = sizeof(uint64_t)},
                [STRINGS] = {.type = TABLE_STRINGS, .record_size = 1},
            },
    };
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
        reader.views[kind] = (struct table_view){.type = row_table_types[kind],
                                                 .record_size = tally->rows[kind].record_size};
    if (!tables_parse(&tally->zone, file, FILE_TOTAL, reader.views, VIEWS, failure))
        return false;
    if (reader.views[SUMMARY].count != 1)
        return fail(failure, "damaged: a table is missing");

    struct zone *zone = &tally->zone;
    reader.modules = zone_take(zone, reader.views[MODULES].count + 1, sizeof(uint32_t));
    reader.threads = zone_take(zone, reader.views[THREADS].count, sizeof(uint32_t));
    reader.frames = zone_take(zone,
                              reader.views[ROW_FRAME].count + reader.views[OLD_FRAMES].count +
                                  reader.views[TIMED_FRAMES].count,
                              sizeof(uint32_t));
    if (!zone->exhausted) {
        tally_add_summary(tally, reader.views[SUMMARY].records);
        read_modules_and_threads(&reader);
        read_causes(&reader);
        read_rows(&reader);
        if (tally->keeps_times)
            read_times(&reader);
    }
    *absorbed = reader.views[ABSORBED];
    if (reader.is_damaged)
        return fail(failure, "damaged: its tables contradict each other");
    return !zone->exhausted || fail(failure, "%s", error_text(ENOMEM));
}
