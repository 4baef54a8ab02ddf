#include "arena_peek.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "lib/layout/counts.h"
#include "lib/store/directory.h"
#include "tool/record/tracee.h"
#include "tool/util/memory.h"

#include <limits.h>
#include <unistd.h>

static bool read_at(const struct process *process, arena_ref ref, void *buffer, size_t size)
{
    return ref && ref < ARENA_SIZE_LIMIT &&
           read_exactly(process->arena_file, buffer, size, ref) == 0;
}

/* A lane that was taken over lies anywhere in the list. */
static void assign_lanes(struct process *process, const struct subjects *subjects)
{
    struct zone scratch = {0};
    struct table laneless = KEYED_TABLE(&scratch, struct listed, thread);
    struct arena_lane lane;
    arena_ref ref = process->arena.lane_list;

    EACH (const struct listed, listed, &subjects->threads)
        if (listed->thread->process == process && !listed->thread->lane)
            ((struct listed *)record_for_word(&laneless, (uint64_t)listed->thread->own_tid))
                ->thread = listed->thread;
    for (uint32_t i = 0, missing = laneless.count;
         missing && i < process->arena.lanes && read_at(process, ref, &lane, sizeof lane);
         i++, ref = lane.next) {
        const struct listed *found = table_find(&laneless, &(uint64_t){lane.tid});
        if (found && !found->thread->lane) {
            found->thread->lane = ref;
            found->thread->stamp = process->stamp - 1;
            missing--;
        }
    }
    zone_release(&scratch);
}

static void open_arena(struct process *process, int directory, const struct subjects *subjects)
{
    char name[ARENA_NAME_SIZE];

    close_file(process->arena_file);
    arena_file_name(process->map.arena, name);
    process->arena_file = process->map.arena ? open_at(directory, name, O_RDWR) : -1;
    process->arena = (struct arena_header){0};
    EACH (const struct listed, listed, &subjects->threads)
        if (listed->thread->process == process)
            listed->thread->lane = listed->thread->region = 0;
}

void peek_at_arena(struct process *process, int directory, const struct subjects *subjects,
                   bool seeks_lanes)
{
    if (process->map.arena != process->arena.id && (seeks_lanes || process->arena.id))
        open_arena(process, directory, subjects);
    uint64_t switches = process->arena.losses[LOSS_SWITCHES];
    uint32_t threads = process->arena.threads;
    if (process->arena_file < 0 ||
        read_exactly(process->arena_file, &process->arena, sizeof process->arena, 0) != 0)
        return;
    process->stamp += switches != process->arena.losses[LOSS_SWITCHES];
    if (seeks_lanes || threads != process->arena.threads)
        assign_lanes(process, subjects);
}

static uint32_t region_at(const struct process *process, arena_ref ref, struct wait_record *record)
{
    char path[PATH_MAX] = "";

    if (ref && ref < ARENA_SIZE_LIMIT &&
        pread(process->arena_file, path, sizeof path - 1,
              (off_t)(ref + sizeof(struct arena_region))) < 0)
        path[0] = '\0';
    return record_region(record, path);
}

void peek_at_lane(struct thread *thread, struct wait_record *record)
{
    struct process *process = thread->process;
    struct arena_lane lane;

    thread->stamp = process->stamp;
    thread->is_off = process->is_off;
    thread->has_timer = false;
    if (!read_at(process, thread->lane, &lane, sizeof lane) ||
        lane.tid != (uint32_t)thread->own_tid) {
        thread->lane = 0;
        return;
    }
    struct arena_chunk chunk;
    thread->has_timer = lane.timer != NO_TIMER &&
                        read_at(process, thread->lane - sizeof chunk, &chunk, sizeof chunk) &&
                        chunk.timer_hold == TIMER_FREE;
    if (thread->arena_id && thread->arena_id != process->arena.id) /* it has called exec */
        thread->life = record_life(record, thread);
    thread->arena_id = process->arena.id;
    struct total_thread *life = table_at(&record->lives, thread->life);
    if (life->arena) {
        life->arena = process->arena.id;
        life->lane = lane.number;
        life->executable = process->executable;
        life->process = lane.process;
        life->pid = lane.pid;
        life->tid = lane.tid;
        life->flags = lane.flags & (THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES);
        life->rank = (uint32_t)process->arena.rank;
    }

    arena_ref region = lane.region ? lane.region : process->arena.root_region;
    process->stamp += region != thread->region || is_off(lane.control.state) != process->is_off;
    thread->is_off = process->is_off = is_off(lane.control.state);
    if (region != thread->region)
        thread->region_path = region_at(process, region, record);
    thread->region = region;
}

/* A lane's name that has not changed may be older than one that another thread has given. */
void peek_at_name(struct thread *thread, struct wait_record *record)
{
    struct total_thread *life = table_at(&record->lives, thread->life);
    struct arena_lane lane;

    if (!life->arena || !read_at(thread->process, thread->lane, &lane, sizeof lane) ||
        lane.tid != (uint32_t)thread->own_tid)
        return;
    lane.name[sizeof lane.name - 1] = '\0';
    if (hash_string(lane.name) != thread->lane_name_hash)
        memcpy(life->name, lane.name, sizeof life->name);
    thread->lane_name_hash = hash_string(lane.name);
}

static bool find_instance(const struct process *process, const struct module_id *id,
                          struct arena_instance *instance)
{
    struct arena_mapping mapping = {.next = process->arena.mapping_list};
    uint32_t left = min_of(process->arena.mappings, MAX_MODULES);

    do
        if (!left-- || !read_at(process, mapping.next, &mapping, sizeof mapping))
            return false;
    while (memcmp(&mapping.id, id, sizeof *id) != 0);
    instance->next = process->arena.instance_list;
    for (left = MAX_MODULES; left && read_at(process, instance->next, instance, sizeof *instance);
         left--)
        if (instance->mapping == mapping.number && instance->counter_count)
            return instance->segment < ARENA_SEGMENTS;
    return false;
}

arena_ref peek_at_counters(struct thread *thread, const struct module_id *id)
{
    struct process *process = thread->process;
    uint64_t key =
        hash_bytes(hash_word(process->arena.id, process->arena.instance_list), id, sizeof *id);
    struct known_instance *known = &process->instances[key % COUNT_OF(process->instances)];
    arena_ref block = 0;

    if (known->key != key)
        known->key = find_instance(process, id, &known->record) ? key : 0;
    if (!known->key || !read_at(process,
                                thread->lane + offsetof(struct arena_lane, counters) +
                                    known->record.segment * sizeof block,
                                &block, sizeof block))
        return 0;
    return block && block < ARENA_SIZE_LIMIT ? block + known->record.offset : 0;
}

static void resolve_places(const struct process *process, const uint64_t *places,
                           struct blocked_stack *stack)
{
    struct arena_mapping mapping;
    arena_ref ref = process->arena.mapping_list;

    memset(stack->addresses, 0, stack->depth * sizeof *stack->addresses);
    for (uint32_t left = min_of(process->arena.mappings, MAX_MODULES);
         left && read_at(process, ref, &mapping, sizeof mapping); left--, ref = mapping.next)
        for (size_t i = 0; i < stack->depth; i++)
            if (place_module(places[i]) == mapping.number)
                stack->addresses[i] = mapping.bias + place_address(places[i]);
}

bool peek_at_held_stack(struct process *process, uint64_t owner_word, struct blocked_stack *stack)
{
    struct lock_watch *watch = &process->arena.watches[hash_word(0, owner_word) % WATCHED_LOCKS];
    struct held_stack held;
    uint64_t serial = 0;

    if (process->arena_file < 0)
        return false;
    if (watch->owner_word != owner_word &&
        pwrite(process->arena_file, &owner_word, sizeof owner_word,
               (char *)&watch->owner_word - (char *)&process->arena) > 0)
        watch->owner_word = owner_word;
    if (!watch->stack || !tracee_read(process->reader, watch->stack, &held, sizeof held) ||
        !tracee_read(process->reader, watch->stack, &serial, sizeof serial) ||
        serial != held.serial || serial % 2 || held.owner_word != owner_word ||
        held.depth - 1 >= HELD_STACK_DEPTH)
        return false;
    stack->is_whole = held.places[held.depth - 1] != PLACE_CUT_OFF;
    stack->depth = held.depth - !stack->is_whole;
    resolve_places(process, held.places, stack);
    return stack->depth > 0;
}
