#include "lanes.h"

#include "lib/store/arena_holes.h"
#include "process.h"
#include "settings.h"
#include "summons.h"
#include "thread.h"

#include <sys/prctl.h>

/* Up to this many threads, and this much memory, each thread keeps a lane and a name of its own. */
enum { DISTINCT_LANES = 32, DISTINCT_BYTES = 2 << 20 };

/* arena_lane::owner holds the state above the pid and tid, so that a compare-and-swap fails if the
   lane has changed hands. */
enum lane_state {
    CHANGING, /* one thread is setting it up or clearing it */
    ACTIVE,
    IDLE,     /* its thread is dead; the process may be alive, and owns what is in plain memory */
    ORPHANED, /* its process is dead */
};

static arena_ref memory_lanes;

static uint64_t owner_word(enum lane_state state, uint32_t pid, uint32_t tid)
{
    return (uint64_t)state << 62 | (uint64_t)pid << 31 | tid;
}

static enum lane_state state_in(uint64_t owner)
{
    return (enum lane_state)(owner >> 62);
}

static uint32_t pid_in(uint64_t owner)
{
    return (uint32_t)(owner >> 31) & INT32_MAX;
}

static uint32_t tid_in(uint64_t owner)
{
    return (uint32_t)owner & INT32_MAX;
}

struct arena_lane *next_lane(const struct arena_lane *lane)
{
    struct arena_lane *next = arena_at(lane ? lane->next : LOAD(arena->lane_list));
    return next || (lane && (lane->flags & LANE_IN_MEMORY)) ? next : arena_at(LOAD(memory_lanes));
}

static bool has_ended(const struct arena_lane *lane, uint32_t pid)
{
    return lane->pid_namespace == process.pid_namespace && SYSCALL(kill, pid, 0) == -ESRCH;
}

bool lane_is_of_process(const struct arena_lane *lane, uint32_t number)
{
    return lane->process == number;
}

bool lane_is_of_process_or_ended(const struct arena_lane *lane, uint32_t number)
{
    return lane->process == number || has_ended(lane, lane->pid);
}

void lane_delete_timer(struct arena_lane *lane)
{
    if (lane->timer != NO_TIMER)
        SYSCALL(timer_delete, lane->timer);
    lane->timer = NO_TIMER;
}

/* Whether the calling thread runs on the thread-local storage that the lane's had. That shows the
   other to be dead, with no system call. */
static bool is_predecessor(const struct arena_lane *lane)
{
    return !thread.lane &&
           lane_chunk(lane)->thread_pointer == (uintptr_t)__builtin_thread_pointer();
}

bool lane_may_have_heir(const struct arena_lane *lane)
{
    return !is_predecessor(lane) && thread_may_keep_lane(lane_chunk(lane)->thread_pointer, lane);
}

/* Returns whether the lane's thread is, or may be, alive. */
static bool check_owner(struct arena_lane *lane)
{
    uint64_t owner = LOAD(lane->owner);
    enum lane_state state = state_in(owner);
    uint32_t pid = pid_in(owner);

    if (state == CHANGING || state == ORPHANED)
        return state == CHANGING;
    if (lane->process != process.number) {
        if (!has_ended(lane, pid))
            return true;
        if (COMPARE_AND_SWAP(lane->owner, owner, owner_word(ORPHANED, pid, 0)) && state == ACTIVE)
            FETCH_ADD(arena->idle_lanes, 1);
        return false;
    }
    if (state == ACTIVE && !is_predecessor(lane) &&
        SYSCALL(tgkill, pid, tid_in(owner), 0) != -ESRCH)
        return true;
    if (state == ACTIVE && COMPARE_AND_SWAP(lane->owner, owner, owner_word(CHANGING, pid, 0))) {
        if (pid == process.pid)
            lane_delete_timer(lane);
        STORE(lane->owner, owner_word(IDLE, pid, 0));
        FETCH_ADD(arena->idle_lanes, 1);
    }
    return false;
}

/* Sweeping only when the lanes have doubled keeps its cost per new thread constant. Where a sandbox
   forbids tgkill, each sweep finds one lane at most. */
static bool is_sweep_due(void)
{
    uint64_t block_bytes = 1;
    for (size_t i = 0; i < ARENA_SEGMENTS; i++)
        block_bytes += LOAD(arena->segments[i].used);
    uint64_t distinct = min_of(DISTINCT_LANES, DISTINCT_BYTES / block_bytes + 2);
    uint64_t live = may_call(SYS_tgkill) ? LOAD(arena->live_lanes) : 0;
    return LOAD(arena->lanes) >= max_of(distinct, 2 * live);
}

static void sweep(void)
{
    uint32_t live = 0;
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane))
        live += check_owner(lane);
    STORE(arena->live_lanes, live);
}

static bool can_adopt(const struct arena_lane *lane, enum lane_state state)
{
    if (lane->region != LOAD(process.region)) /* the lane's counts would pass to another region */
        return false;
    if (state == IDLE)
        return lane->process == process.number && !lane_may_have_heir(lane);
    /* A dead process's lane is not reused if each process writes its own file, or reads or resets
     * its own counts. */
    return state == ORPHANED && !(lane->flags & LANE_USES_MEMORY) && !settings.gmon_prefix &&
           !settings.mon_directory && !(LOAD(arena->flags) & ARENA_KEEPS_PROCESSES) &&
           arena_map_all();
}

static bool fill_blocks(const struct arena_lane *lane)
{
    for (size_t i = 0; i < ARENA_SEGMENTS; i++)
        if (!arena_fill_holes(lane->counters[i]))
            return false;
    return true;
}

static struct arena_lane *adopt_lane(uint64_t new_owner, bool *was_orphaned)
{
    if ((int32_t)LOAD(arena->idle_lanes) <= 0)
        return NULL;
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane)) {
        uint64_t owner = LOAD(lane->owner);
        if (!can_adopt(lane, state_in(owner)) || !COMPARE_AND_SWAP(lane->owner, owner, new_owner))
            continue;
        if (!fill_blocks(lane)) {
            STORE(lane->owner, owner);
            return NULL;
        }
        FETCH_ADD(arena->idle_lanes, -1);
        lane->flags = (lane->flags & ~LANE_HAS_OWN_REGION) | THREAD_SEVERAL;
        if (state_in(owner) == ORPHANED) {
            lane->flags |= THREAD_SEVERAL_PROCESSES;
            lane->sampler_memory = 0;
            *was_orphaned = true;
        }
        return lane;
    }
    return NULL;
}

static struct arena_lane *add_lane(uint64_t owner)
{
    arena_ref ref = arena_take(CHUNK_LANE, 0, 0, sizeof(struct arena_lane));
    bool is_in_memory = !ref;
    struct arena_lane *lane = arena_at(ref ? ref : (ref = arena_take_memory(sizeof *lane)));
    if (!lane)
        return NULL;
    lane->owner = owner;
    lane->flags = is_in_memory ? LANE_IN_MEMORY : 0;
    STORE(lane->number, FETCH_ADD(arena->lanes, 1) + 1);
    arena_push(is_in_memory ? &memory_lanes : &arena->lane_list, ref);
    return lane;
}

struct arena_lane *lane_acquire(bool *was_orphaned)
{
    long ids[] = {SYSCALL(getpid, 0), SYSCALL(gettid, 0)};
    uint32_t pid = ids[0] < 0 ? process.pid : (uint32_t)ids[0];
    /* A thread whose ID is 0 is taken to be alive, since the kernel calls that ID invalid. */
    uint32_t tid = ids[1] < 0 ? 0 : (uint32_t)ids[1];
    uint64_t owner = owner_word(CHANGING, pid, tid);

    struct arena_lane *lane = adopt_lane(owner, was_orphaned);
    if (!lane && is_sweep_due()) {
        sweep();
        lane = adopt_lane(owner, was_orphaned);
    }
    if (!lane && !(lane = add_lane(owner)))
        return NULL;
    lane->process = process.number;
    lane->pid_namespace = process.pid_namespace;
    lane->pid = pid;
    lane->tid = tid;
    lane->timer = NO_TIMER;
    lane_chunk(lane)->timer_hold = TIMER_FREE;
    lane_chunk(lane)->thread_pointer = (uintptr_t)__builtin_thread_pointer();
    SYSCALL(prctl, PR_GET_NAME, lane->name);
    STORE(lane->owner, owner_word(ACTIVE, pid, tid));
    FETCH_ADD(arena->threads, 1);
    return lane;
}

void lanes_visit_own(void (*visit)(struct arena_lane *lane, bool is_alive))
{
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane))
        if (lane->process == process.number)
            visit(lane, check_owner(lane));
}

bool lane_visit_if_dead(struct arena_lane *lane, void (*visit)(struct arena_lane *lane))
{
    if (check_owner(lane))
        return false;
    uint64_t owner = LOAD(lane->owner);
    if ((state_in(owner) != IDLE && state_in(owner) != ORPHANED) ||
        !COMPARE_AND_SWAP(lane->owner, owner, owner_word(CHANGING, pid_in(owner), 0)))
        return false;
    visit(lane);
    STORE(lane->owner, owner);
    return true;
}

void lanes_forget_parent(void)
{
    for (const struct arena_lane *lane = summons.is_guest ? next_lane(NULL) : NULL; lane;
         lane = next_lane(lane)) {
        uint64_t thread_pointer = lane_chunk(lane)->thread_pointer;
        if (lane->process == process.number &&
            thread_pointer != (uintptr_t)__builtin_thread_pointer() &&
            thread_may_keep_lane(thread_pointer, lane) && is_readable(thread_pointer))
            thread_clear_control_block(thread_pointer);
    }
    memory_lanes = 0;
}
