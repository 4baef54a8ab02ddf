#include "wait_record.h"

#include "lib/base/hash.h"
#include "lib/profile/times.h"
#include "lib/profile/total.h"
#include "lib/store/run_state.h"
#include "tool/input/transfer.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

/* Past these, new ones are added up, so that a long run's record stays bounded. */
enum { MOST_LIVES = 8192, MOST_OBJECTS = 4096, MOST_FRAMES = 1 << 18 };
/* From then on, a stack keeps so many of its outermost frames, which as a rule take in main. */
enum { OUTER_FRAMES = 4 };
enum { MOST_STAMPS = 1 << 15, MOST_LONG_CALLS = 2048 };
/* A stamp grows across gaps of this length, until it is that long or as long as its time fills it.
 */
enum { LONGEST_GAP_NS = 10000000, LONGEST_SPARSE_STAMP_NS = 20000000, FILLING_PERCENT = 80 };

struct origin_key {
    uint32_t life, region;
};

struct region {
    uint64_t hash;
    const char *path;
};

struct time_spent {
    uint64_t origin; /* first, so that they sort by it */
    struct share share;
    uint32_t stamp; /* the index of its latest, unless they have been thinned since */
};

static struct long_call *long_call_at(void *calls, uint32_t index)
{
    return index < ((struct table *)calls)->count ? table_at(calls, index)
                                                  : table_append(calls, &(struct long_call){0}, 1);
}

void wait_record_init(struct wait_record *record, uint64_t id, int directory)
{
    struct zone *zone = &record->tally.zone;

    tally_init(&record->tally);
    checked(table_reserve(&record->tally.long_calls, MOST_LONG_CALLS) ? record : NULL);
    record->shelf = (struct call_shelf){0, MOST_LONG_CALLS, long_call_at, &record->tally.long_calls,
                                        CALL_IS_OF_WAITS};
    record->id = id;
    record->directory = directory;
    record->epoch = profile_epoch(directory);
    record->lives = LIST(zone, struct total_thread);
    record->origins = record->objects = SET(zone, uint64_t);
    record->regions = KEYED_TABLE(zone, struct region, path);
    record->amounts = KEYED_TABLE(zone, struct time_spent, share.count);
}

uint32_t record_module(struct wait_record *record, const struct traced_module *module,
                       bool is_executable)
{
    uint32_t flags = (is_executable ? MODULE_EXECUTABLE : 0) |
                     (module->runtime_end == UINT64_MAX ? MODULE_RUNTIME : 0);
    return tally_add_module(&record->tally, &module->binary.id, module->path, flags);
}

static uint32_t add_frame(struct wait_record *record, uint32_t parent, uint64_t place,
                          struct total_frame labels)
{
    labels.parent = parent;
    labels.place = place;
    return tally_add_frame(&record->tally, labels);
}

static struct total_frame labels_of(struct wait_record *record, struct cause cause)
{
    uint64_t hash = hash_string(cause.object);
    char object[PATH_MAX], holder_object[PATH_MAX];

    if (record->objects.count < MOST_OBJECTS)
        record_for(&record->objects, &hash);
    /* The strings may be the tally's own, which move as it grows. */
    snprintf(object, sizeof object, "%s",
             !cause.object[0] || table_find(&record->objects, &hash) ? cause.object
                                                                     : "<one of many>");
    snprintf(holder_object, sizeof holder_object, "%s",
             cause.holder_object ? cause.holder_object : "");
    cause.object = object;
    cause.holder_object = holder_object;
    return (struct total_frame){.use = cause.is_syscall ? FRAME_OF_SYSCALL : FRAME_OF_WAIT,
                                .cause = tally_add_cause(&record->tally, cause)};
}

/* Up to the caller of the innermost instrumented function, so that this keeps its figures. */
static size_t count_inner_frames(const struct wait_record *record, const struct process *process,
                                 const struct blocked_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct code_range *range = code_map_find(&process->map, stack->addresses[i]);
        if (range && is_instrumented(
                         function_containing(stored_description(range->module, record->directory),
                                             stack->addresses[i] - range->bias)))
            return i + 2;
    }
    return 2;
}

static uint32_t add_stack(struct wait_record *record, const struct process *process,
                          const struct blocked_stack *stack, struct total_frame labels)
{
    static struct blocked_stack shortened;
    const struct total_frame none = {0};
    uint32_t frame = stack->is_whole ? NO_INDEX : add_frame(record, NO_INDEX, PLACE_CUT_OFF, none);

    if (record->tally.frames.count >= MOST_FRAMES) {
        shortened = *stack;
        drop_middle_frames(&shortened, count_inner_frames(record, process, stack), OUTER_FRAMES);
        record->tally.summary.losses[LOSS_SHORTENED] += shortened.depth < stack->depth;
        stack = &shortened;
    }
    for (size_t depth = stack->depth; depth-- > 0;) {
        uint64_t address = stack->addresses[depth];
        const struct code_range *range = code_map_find(&process->map, address);
        uint32_t module = range ? record_module(record, range->module, false) : 0;
        frame = add_frame(record, frame,
                          module                     ? make_place(module, address - range->bias)
                          : address == PLACE_CUT_OFF ? PLACE_CUT_OFF
                                                     : PLACE_UNKNOWN,
                          depth ? none : labels);
    }
    return frame;
}

uint32_t record_stack(struct wait_record *record, const struct process *process,
                      const struct blocked_stack *stack, struct cause cause)
{
    return add_stack(record, process, stack, labels_of(record, cause));
}

uint32_t record_running(struct wait_record *record, const struct process *process,
                        const struct blocked_stack *stack, uint32_t cpu)
{
    return stack ? add_stack(record, process, stack, (struct total_frame){.cpu = cpu + 1})
                 : add_frame(record, NO_INDEX, PLACE_UNSAMPLED, (struct total_frame){0});
}

uint32_t record_stackless(struct wait_record *record, enum special_place place, struct cause cause)
{
    return add_frame(record, NO_INDEX, place, labels_of(record, cause));
}

uint32_t record_again(struct wait_record *record, uint32_t frame, struct cause cause)
{
    struct total_frame row = *(struct total_frame *)table_at(&record->tally.frames, frame);
    return add_frame(record, row.parent, row.place, labels_of(record, cause));
}

struct cause cause_of_frame(const struct wait_record *record, uint32_t frame)
{
    return tally_cause(&record->tally,
                       ((struct total_frame *)table_at(&record->tally.frames, frame))->cause);
}

uint32_t record_life(struct wait_record *record, const struct thread *thread)
{
    const struct process *process = thread->process;
    struct total_thread life = {.arena = record->id,
                                .lane = record->lives.count + 1,
                                .executable = process->executable,
                                .process = (uint32_t)process->pid,
                                .pid = (uint32_t)process->pid,
                                .tid = (uint32_t)thread->tid};

    if (record->lives.count >= MOST_LIVES)
        life = (struct total_thread){.executable = process->executable,
                                     .flags = THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES};
    for (uint32_t i = MOST_LIVES; i < record->lives.count; i++)
        if (((struct total_thread *)table_at(&record->lives, i))->executable == process->executable)
            return i;
    return table_index(&record->lives, add_record(&record->lives, &life));
}

uint32_t record_region(struct wait_record *record, const char *path)
{
    struct region *region = record_for_word(&record->regions, hash_string(path));

    if (!region->path)
        region->path = copy_in(&record->tally.zone, path);
    return table_index(&record->regions, region);
}

uint32_t record_origin(struct wait_record *record, const struct thread *thread)
{
    return index_for(&record->origins, &(struct origin_key){thread->life, thread->region_path});
}

static void add_stamp(struct wait_record *record, struct time_spent *spent, struct share share)
{
    struct table *stamps = &record->tally.stamps;
    const struct origin_key *origin = table_at(&record->origins, spent->origin);
    struct stamp *last = spent->stamp < stamps->count ? table_at(stamps, spent->stamp) : NULL;
    struct stamp stamp = {record->now_ns,
                          share.count,
                          share.count,
                          (uint32_t)share.samples,
                          share.row,
                          (uint32_t)spent->origin,
                          ((struct total_thread *)table_at(&record->lives, origin->life))->tid};

    if (last && last->frame == stamp.frame && last->origin == stamp.origin &&
        stamp_start(&stamp) <= last->end_ns + LONGEST_GAP_NS &&
        (last->length_ns < LONGEST_SPARSE_STAMP_NS ||
         percent_of(last->nanoseconds, last->length_ns) >= FILLING_PERCENT)) {
        join_stamps(last, &stamp);
        last->length_ns = max_of(last->length_ns, last->nanoseconds); /* both may end at once */
        return;
    }
    if (stamps->count && stamps->count % MOST_STAMPS == 0)
        thin_stamps(stamps, MOST_STAMPS / 2);
    spent->stamp = table_index(stamps, add_record(stamps, &stamp));
}

static void add_share(struct wait_record *record, uint32_t origin, struct share share)
{
    struct time_spent *spent = record_for(&record->amounts, &(struct time_spent){origin, share, 0});
    spent->share.count += share.count;
    spent->share.samples += share.samples;
    if (record->now_ns && share.kind == ROW_FRAME)
        add_stamp(record, spent, share);
}

void record_time(struct wait_record *record, uint32_t origin, uint32_t frame, uint64_t nanoseconds,
                 uint64_t samples)
{
    if (frame != NO_INDEX && (nanoseconds | samples))
        add_share(record, origin, (struct share){frame, ROW_FRAME, nanoseconds, samples});
}

static void add_measure(struct wait_record *record, uint32_t origin, uint64_t measure,
                        uint64_t count)
{
    uint32_t row = tally_add_count(&record->tally, ROW_MEASURE, 0, &measure, 0);
    add_share(record, origin, (struct share){row, ROW_MEASURE, count, 0});
}

void record_look(struct wait_record *record, uint32_t origin, uint64_t nanoseconds)
{
    add_measure(record, origin, MEASURE_ELAPSED_NS, nanoseconds);
    add_measure(record, origin, MEASURE_LOOKS, 1);
}

bool follow_reset(struct wait_record *record)
{
    uint64_t before = record->epoch;

    record->epoch = profile_epoch(record->directory);
    if (record->epoch == before)
        return false;
    EACH (struct time_spent, spent, &record->amounts)
        spent->share.count = spent->share.samples = 0;
    EACH (struct long_call, call, &record->tally.long_calls)
        *call = (struct long_call){0};
    record->tally.stamps.count = 0;
    return true;
}

int wait_record_save(struct wait_record *record, const char *suffix)
{
    struct tally file;
    char host[HOST_NAME_MAX + 1] = "";

    tally_init(&file);
    file.keeps_counts_by_thread = true;
    file.thread_limit = SIZE_MAX;
    file.summary = record->tally.summary;
    gethostname(host, sizeof host - 1);
    struct transfer transfer = transfer_begin(&file, &record->tally, &file.zone);
    struct table amounts = LIST(&file.zone, struct time_spent);
    EACH (const struct time_spent, spent, &record->amounts)
        add_record(&amounts, spent);
    table_sort(&amounts);
    uint32_t *threads = allocate_in(&file.zone, record->origins.count, sizeof *threads);
    memset(threads, 0xff, record->origins.count * sizeof *threads);
    EACH (const struct time_spent, spent, &amounts) {
        const struct origin_key *origin = table_at(&record->origins, spent->origin);
        struct total_thread life = *(struct total_thread *)table_at(&record->lives, origin->life);
        life.executable = transfer.modules[life.executable];
        if (!(spent->share.count | spent->share.samples))
            continue;
        if (threads[spent->origin] == NO_INDEX)
            threads[spent->origin] = tally_add_thread(
                &file, life, host,
                ((struct region *)table_at(&record->regions, origin->region))->path);
        transfer_share(&transfer, threads[spent->origin], spent->share);
    }
    transfer_times(&transfer, threads);
    int error = total_write(&file, &LIST(&file.zone, uint64_t), record->directory,
                            format_in(&file.zone, "%016" PRIx64 "%s", record->id, suffix));
    tally_release(&file);
    return error;
}
