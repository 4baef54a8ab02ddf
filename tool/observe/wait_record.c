#include "wait_record.h"

#include "lib/base/hash.h"
#include "lib/profile/total.h"
#include "tool/input/transfer.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

/* Past these, new ones are added up, so that a long run's record stays bounded. */
enum { MOST_LIVES = 8192, MOST_OBJECTS = 4096, MOST_FRAMES = 1 << 20 };

struct origin_key {
    uint32_t life, region;
};

struct region {
    uint64_t hash;
    const char *path;
};

struct time_spent {
    uint32_t frame, origin; /* in this order, they sort by origin */
    uint64_t nanoseconds, samples;
};

void wait_record_init(struct wait_record *record, uint64_t id)
{
    struct zone *zone = &record->tally.zone;

    tally_init(&record->tally);
    record->id = id;
    record->lives = LIST(zone, struct total_thread);
    record->origins = record->objects =
        (struct table){.zone = zone, .record_size = sizeof(uint64_t), .key_size = sizeof(uint64_t)};
    record->regions = KEYED_TABLE(zone, struct region, path);
    record->amounts = KEYED_TABLE(zone, struct time_spent, nanoseconds);
}

uint32_t record_module(struct wait_record *record, const struct traced_module *module,
                       bool is_executable)
{
    uint32_t flags = (is_executable ? MODULE_EXECUTABLE : 0) |
                     (module->runtime_end == UINT64_MAX ? MODULE_RUNTIME : 0);
    return tally_add_module(&record->tally, &module->binary.id, module->path, flags);
}

static uint32_t add_frame(struct wait_record *record, uint32_t parent, uint64_t place,
                          uint64_t cause)
{
    return tally_add_frame(&record->tally,
                           (struct total_frame){.parent = parent, .place = place, .cpu = cause});
}

static uint64_t add_cause(struct wait_record *record, struct cause cause)
{
    uint64_t hash = hash_string(cause.object);
    char object[PATH_MAX], holder_object[PATH_MAX];

    if (record->objects.count < MOST_OBJECTS)
        checked(table_intern(&record->objects, &hash));
    /* The strings may be the tally's own, which move as it grows. */
    snprintf(object, sizeof object, "%s",
             !cause.object[0] || table_find(&record->objects, &hash) ? cause.object
                                                                     : "<one of many>");
    snprintf(holder_object, sizeof holder_object, "%s",
             cause.holder_object ? cause.holder_object : "");
    cause.object = object;
    cause.holder_object = holder_object;
    return tally_add_cause(&record->tally, cause);
}

static uint32_t add_stack(struct wait_record *record, const struct process *process,
                          const struct blocked_stack *stack, uint64_t cause)
{
    size_t depth = record->tally.frames.count < MOST_FRAMES ? stack->depth : 1;
    uint32_t frame = stack->is_whole && depth == stack->depth
                         ? NO_INDEX
                         : add_frame(record, NO_INDEX, PLACE_CUT_OFF, NO_CPU);

    while (depth-- > 0) {
        const struct code_range *range = code_map_find(&process->map, stack->addresses[depth]);
        uint32_t module = range ? record_module(record, range->module, false) : 0;
        frame = add_frame(record, frame,
                          module ? make_place(module, stack->addresses[depth] - range->bias)
                                 : PLACE_UNKNOWN,
                          depth ? NO_CPU : cause);
    }
    return frame;
}

uint32_t record_stack(struct wait_record *record, const struct process *process,
                      const struct blocked_stack *stack, struct cause cause)
{
    return add_stack(record, process, stack, add_cause(record, cause));
}

uint32_t record_running(struct wait_record *record, const struct process *process,
                        const struct blocked_stack *stack, uint32_t cpu)
{
    return stack ? add_stack(record, process, stack, cpu + 1)
                 : add_frame(record, NO_INDEX, PLACE_UNSAMPLED, NO_CPU);
}

uint32_t record_stackless(struct wait_record *record, struct cause cause)
{
    return add_frame(record, NO_INDEX, PLACE_UNSAMPLED, add_cause(record, cause));
}

uint32_t record_again(struct wait_record *record, uint32_t frame, struct cause cause)
{
    struct total_frame row = *(struct total_frame *)table_at(&record->tally.frames, frame);
    return add_frame(record, row.parent, row.place, add_cause(record, cause));
}

struct cause cause_of_frame(const struct wait_record *record, uint32_t frame)
{
    return tally_cause(&record->tally,
                       ((struct total_frame *)table_at(&record->tally.frames, frame))->cpu);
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
    return table_index(&record->lives, checked(table_append(&record->lives, &life, 1)));
}

uint32_t record_region(struct wait_record *record, const char *path)
{
    struct region *region = checked(table_intern(&record->regions, &(uint64_t){hash_string(path)}));

    if (!region->path)
        region->path = format_in(&record->tally.zone, "%s", path);
    return table_index(&record->regions, region);
}

uint32_t record_origin(struct wait_record *record, uint32_t life, uint32_t region)
{
    return table_index(&record->origins,
                       checked(table_intern(&record->origins, &(struct origin_key){life, region})));
}

void record_time(struct wait_record *record, uint32_t origin, uint32_t frame, uint64_t nanoseconds,
                 uint64_t samples)
{
    if (frame == NO_INDEX || !(nanoseconds | samples))
        return;
    struct time_spent *spent = checked(table_intern(&record->amounts, (uint32_t[]){frame, origin}));
    spent->nanoseconds += nanoseconds;
    spent->samples += samples;
}

void forget_times(struct wait_record *record)
{
    EACH (struct time_spent, spent, &record->amounts)
        spent->nanoseconds = spent->samples = 0;
}

int wait_record_save(struct wait_record *record, int directory, const char *suffix)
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
        checked(table_append(&amounts, spent, 1));
    table_sort(&amounts);
    EACH (const struct time_spent, spent, &amounts) {
        const struct origin_key *origin = table_at(&record->origins, spent->origin);
        struct total_thread life = *(struct total_thread *)table_at(&record->lives, origin->life);
        life.executable = transfer.modules[life.executable];
        if (spent->nanoseconds)
            transfer_share(
                &transfer,
                tally_add_thread(
                    &file, life, host,
                    ((struct region *)table_at(&record->regions, origin->region))->path),
                (struct share){spent->frame, ROW_FRAME, spent->nanoseconds, spent->samples});
    }
    int error = total_write(&file, &LIST(&file.zone, uint64_t), directory,
                            format_in(&file.zone, "%016" PRIx64 "%s", record->id, suffix));
    tally_release(&file);
    return error;
}
