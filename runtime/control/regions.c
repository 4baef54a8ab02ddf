#include "regions.h"

#include "arctally.h"
#include "lib/base/hash.h"
#include "lib/store/switches.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"

#include <string.h>

enum { LONGEST_PATH = 4095 };

/* Look-up tables, private to this process, for the regions and moved counts in the arena. */
struct known_region {
    arena_ref parent;
    uint64_t name_hash;
    arena_ref region;
};

struct known_home {
    arena_ref chunk, region;
    uint64_t first;
    struct arena_moved *moved;
};

struct known_lane {
    uint64_t number;
    arena_ref latest_moved; /* this and all older ones are among the homes */
};

static struct {
    struct zone storage;
    struct table regions, homes, lanes;
} known;

static _Thread_local struct {
    arena_ref region;
    unsigned depth;
    unsigned alone_from; /* the depth of the outermost region that covers no other thread, or 0 */
} own __attribute__((tls_model("initial-exec")));

/* The argument and the result of follow_main_thread, since lanes_visit_own passes no data. */
static arena_ref next_region;
static bool moved_all;

static bool last_change_led;

static void forget_all(void)
{
    known.storage = (struct zone){0};
    known.regions = KEYED_TABLE(&known.storage, struct known_region, region);
    known.homes = KEYED_TABLE(&known.storage, struct known_home, moved);
    known.lanes = KEYED_TABLE(&known.storage, struct known_lane, latest_moved);
}

static const char *path_of(arena_ref ref)
{
    const struct arena_region *region = arena_at(ref ? ref : arena->root_region);
    return region ? (const char *)(region + 1) : "";
}

/* Searches the arena before adding the region, since another process may have added it. */
static arena_ref intern_region(arena_ref parent, const char *name)
{
    static char path[LONGEST_PATH + 1];
    const char *outer = path_of(parent);

    format_text(path, sizeof path, "%s%s", outer, outer[0] ? PATH_SEPARATOR : "");
    size_t start = strlen(path);
    format_text(path + start, sizeof path - start, "%s", name);
    for (char *separator = path + start; (separator = strchr(separator, PATH_SEPARATOR[0]));)
        *separator = ' ';
    if (strcmp(name, ARCTALLY_PAUSE_REGION) == 0) {
        const struct arena_region *paused = arena_at(parent);
        format_text(path, sizeof path, "%s", path_of(paused ? paused->parent : 0));
    }

    const struct arena_region *region = NULL;
    for (arena_ref ref = LOAD(arena->region_list); (region = arena_at(ref)); ref = region->next)
        if (region->parent == parent && strcmp(path_of(ref), path) == 0)
            return ref;
    size_t size = strlen(path) + 1;
    arena_ref ref = arena_take(CHUNK_REGION, 0, 0, sizeof *region + size);
    struct arena_region *added = arena_at(ref);
    if (added) {
        added->parent = parent;
        memcpy(added + 1, path, size);
        arena_push(&arena->region_list, ref);
    }
    return ref;
}

void regions_init(void)
{
    forget_all();
    arena->rank = settings.rank;
    if (settings.root_region)
        STORE(arena->root_region, intern_region(0, settings.root_region));
}

/* Adds the lane's chunks of moved counts to the table. A lane that was adopted from another process
 * has some that this one has not seen. */
static void learn_homes(const struct arena_lane *lane)
{
    struct known_lane *seen = table_intern(&known.lanes, &(uint64_t){lane->number});
    struct arena_chunk *chunk = NULL;

    for (arena_ref ref = lane->control.moved;
         seen && ref != seen->latest_moved && (chunk = arena_chunk_at(ref, 0));
         ref = chunk->older) {
        struct arena_moved *moved = (void *)(chunk + 1);
        struct known_home *home = table_intern(
            &known.homes, (uint64_t[]){chunk->moved_from, moved->region, moved->first});
        if (home)
            home->moved = moved;
    }
    if (seen)
        seen->latest_moved = lane->control.moved;
}

static uint64_t *find_home(void *data, arena_ref from, size_t index)
{
    struct arena_lane *lane = data;
    uint64_t first = index - index % MOVED_COUNTS;
    struct known_home *home = table_intern(&known.homes, (uint64_t[]){from, lane->region, first});

    if (home && !home->moved) {
        arena_ref ref = arena_take(CHUNK_MOVED, lane->number, from, sizeof *home->moved);
        if (!(home->moved = arena_at(ref)))
            return NULL;
        home->moved->region = lane->region;
        home->moved->first = first;
        ((struct arena_chunk *)home->moved - 1)->older = lane->control.moved;
        STORE(lane->control.moved, ref);
    }
    return home ? &home->moved->counts[index - first] : NULL;
}

static void enter_next_region(struct arena_lane *lane)
{
    if (lane->region == next_region)
        return;
    learn_homes(lane);
    moved_all &= switch_move_counts(&lane->control, find_home, lane);
    STORE(lane->region, next_region);
}

static void follow_main_thread(struct arena_lane *lane, bool is_alive)
{
    if (!is_alive || !(lane->flags & LANE_HAS_OWN_REGION))
        enter_next_region(lane);
}

/* Moves the calling thread's lane to the region that `own` now names. If the thread `leads`, the
 * lanes that follow the main thread move with it. */
static int change_region(bool leads)
{
    struct arena_lane *lane = thread.lane;

    moved_all = true;
    last_change_led = leads;
    if (leads) {
        STORE(process.region, next_region = own.region);
        FENCE();
        lanes_visit_own(follow_main_thread);
    } else {
        next_region = own.alone_from ? own.region : process.region;
        lane->flags =
            (lane->flags & ~LANE_HAS_OWN_REGION) | (own.alone_from ? LANE_HAS_OWN_REGION : 0);
        enter_next_region(lane);
    }
    return moved_all ? 0 : -ENOSPC;
}

int region_begin(const char *name, bool is_alone)
{
    struct known_region *region =
        table_intern(&known.regions, (uint64_t[]){own.region, hash_string(name)});

    if (region && !region->region)
        region->region = intern_region(own.region, name);
    if (!region || !region->region || !thread.lane)
        return -ENOSPC;
    own.region = region->region;
    own.depth++;
    if (!own.alone_from && (is_alone || thread.lane->tid != thread.lane->pid))
        own.alone_from = own.depth;
    int error = change_region(!own.alone_from);
    if (error)
        region_end();
    return error;
}

int region_end(void)
{
    bool leads = !own.alone_from;

    own.region = ((const struct arena_region *)arena_at(own.region))->parent;
    if (own.depth-- == own.alone_from)
        own.alone_from = 0;
    return change_region(leads);
}

void region_add_iterations(uint64_t count)
{
    if (thread.lane && LOAD(thread.lane->control.state) < SWITCH_OFF)
        FETCH_ADD(((struct arena_chunk *)arena_at(own.region) - 1)->iterations, count);
}

bool has_led_others(void)
{
    return last_change_led;
}

bool is_in_region(void)
{
    return own.depth > 0;
}

/* The thread that forked is the child's main thread. The tables are dropped, since another thread
 * may have been changing them. */
void regions_continue_in_child(void)
{
    if (own.depth)
        process.region = own.region;
    own.region = process.region;
    own.alone_from = 0;
    forget_all();
}
