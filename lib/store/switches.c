/* A new chunk or lane is published first and then reads its state, and an order sets states first
   and then goes through what is published. So nothing escapes both. */
#include "switches.h"

#include "arena_holes.h"
#include "lib/layout/counts.h"

#include <string.h>

enum { PATIENCE_NS = 60000000, POLL_NS = 300000 };

/* One pass over the chunks of a switch. The list comes from a file and may be damaged, so the
 * number of steps has a bound. Another user may be writing to it, so a chunk's shape is read once.
 */
struct walk {
    arena_ref next, ref;
    uint64_t steps_left;
    struct arena_chunk *chunk;
    uint32_t type;
    uint64_t size;
    size_t total; /* of its counts */
};

static struct walk walk_from(arena_ref first)
{
    return (struct walk){.next = first, .steps_left = arena_used() / ARENA_ALIGNMENT};
}

static bool step(struct walk *walk)
{
    walk->ref = walk->next;
    walk->chunk = walk->steps_left-- ? arena_checked_chunk(walk->ref, &walk->size) : NULL;
    if (!walk->chunk)
        return false;
    walk->next = LOAD(walk->chunk->older);
    walk->type = LOAD(walk->chunk->type);
    walk->total = count_total(walk->type, walk->size);
    return true;
}

static uint64_t count_at(const struct walk *walk, size_t index)
{
    return chunk_count(walk->chunk, walk->type, index);
}

static void settle_birth(struct arena_chunk *chunk, uint32_t state)
{
    uint32_t unset = SWITCH_UNSET;
    COMPARE_AND_SWAP(chunk->birth, unset, is_off(state) ? SWITCH_OFF : SWITCH_ON);
}

void switch_add_chunk(struct arena_switch *control, arena_ref ref)
{
    struct arena_chunk *chunk = (struct arena_chunk *)arena_at(ref) - 1;
    arena_ref latest = LOAD(control->chunks);

    do
        chunk->older = latest;
    while (!COMPARE_AND_SWAP(control->chunks, latest, ref));
    FENCE();
    settle_birth(chunk, LOAD(control->state));
    switch_serve(control); /* or the new chunk would have the new state before the others */
}

static uint64_t *shadows_of(const struct walk *walk)
{
    uint64_t size = walk->total * sizeof(uint64_t);
    arena_ref none = 0;

    if (!arena_fill_holes(walk->ref))
        return NULL;
    if (!LOAD(walk->chunk->shadow))
        COMPARE_AND_SWAP(walk->chunk->shadow, none,
                         arena_take(CHUNK_SHADOW, walk->chunk->lane, walk->ref, size));
    struct arena_chunk *shadow = arena_chunk_at(LOAD(walk->chunk->shadow), size);
    return shadow && is_shadow_of(shadow, walk->ref) ? (uint64_t *)(shadow + 1) : NULL;
}

static bool needs_shadows(const struct arena_chunk *chunk, uint32_t state, bool resets)
{
    return LOAD(chunk->shadow) || is_off(LOAD(chunk->birth)) != is_off(state) ||
           (resets && !is_off(state));
}

static void clear_moved_counts(const struct arena_switch *control)
{
    for (struct walk walk = walk_from(LOAD(control->moved)); step(&walk);) {
        struct arena_moved *moved = (void *)(walk.chunk + 1);
        if (walk.type == CHUNK_MOVED && walk.size >= sizeof *moved)
            memset(moved->counts, 0, sizeof moved->counts);
    }
}

static void clear_times(const struct arena_switch *control)
{
    if (control == &arena->common)
        return;
    const char *lane = (const char *)control - offsetof(struct arena_lane, control);
    for (struct walk walk = walk_from(LOAD(((const struct arena_chunk *)lane - 1)->older));
         step(&walk);)
        if (holds_times(walk.type))
            memset(walk.chunk + 1, 0, walk.size);
}

/* Brings each count to the switch's state, which is read anew each time, so that whoever is held up
   here can't undo a later order. `counts` stands in for their present values, or is NULL. */
static void update_shadows(struct arena_switch *control, arena_ref first, bool resets,
                           const struct table *counts)
{
    size_t at = 0;

    for (struct walk walk = walk_from(first); step(&walk);) {
        struct arena_chunk *chunk = walk.chunk;
        settle_birth(chunk, LOAD(control->state));
        uint64_t *shadows =
            needs_shadows(chunk, LOAD(control->state), resets) ? shadows_of(&walk) : NULL;

        for (size_t i = 0; shadows && i < walk.total; i++) {
            uint64_t old = LOAD(shadows[i]);
            bool off = is_off(LOAD(control->state));
            if (!resets && is_count_off(chunk, old) == off)
                continue;
            uint64_t count = counts && at + i < counts->count
                                 ? ((const uint64_t *)counts->records)[at + i]
                                 : count_at(&walk, i);
            uint64_t fresh =
                make_shadow(chunk, count, resets ? 0 : recorded_count(chunk, count, old), off);
            if (fresh != old && !COMPARE_AND_SWAP(shadows[i], old, fresh))
                i--;
        }
        at += walk.total;
    }
    if (resets) {
        clear_moved_counts(control);
        clear_times(control);
    }
    note_loss(LOSS_SWITCHES, 1);
}

bool switch_move_counts(struct arena_switch *control, home_finder *find_home, void *data)
{
    bool moved_all = true;

    for (struct walk walk = walk_from(LOAD(control->chunks)); step(&walk);) {
        const struct arena_chunk *chunk = walk.chunk;
        uint64_t *shadows = shadows_of(&walk);
        moved_all &= shadows != NULL;

        for (size_t i = 0; shadows && i < walk.total; i++) {
            uint64_t old = LOAD(shadows[i]);
            uint64_t count = count_at(&walk, i);
            uint64_t recorded = recorded_count(chunk, count, old);
            uint64_t *home = recorded ? find_home(data, walk.ref, i) : NULL;
            moved_all &= home || !recorded;
            if (home && COMPARE_AND_SWAP(shadows[i], old,
                                         make_shadow(chunk, count, 0, is_count_off(chunk, old))))
                FETCH_ADD(*home, recorded);
            else if (home)
                i--;
        }
    }
    note_loss(LOSS_SWITCHES, 1);
    return moved_all;
}

void switch_set(struct arena_switch *control, enum switch_state state)
{
    bool changes = is_off(LOAD(control->state)) != is_off(state);
    STORE(control->state, state);
    FENCE();
    if (changes && LOAD(control->chunks))
        update_shadows(control, LOAD(control->chunks), false, NULL);
}

void switch_serve(struct arena_switch *control)
{
    uint32_t request = LOAD(control->request);
    uint32_t taken = REQUEST_TAKEN;

    if (request == NO_REQUEST || request == taken ||
        !COMPARE_AND_SWAP(control->request, request, taken))
        return;
    update_shadows(control, LOAD(control->chunks), request == REQUEST_RESET, NULL);
    COMPARE_AND_SWAP(control->request, taken, NO_REQUEST);
}

/* Counts only grow, so two equal copies show them as they were at one instant. The request stands
   until then, so that the thread finds it whenever it looks. */
static bool update_if_quiet(struct arena_switch *control, uint32_t request, bool resets)
{
    struct zone zone = {0};
    struct table copy = LIST(&zone, uint64_t);
    arena_ref first = LOAD(control->chunks);
    bool is_quiet = true;
    size_t at = 0;

    for (struct walk walk = walk_from(first); step(&walk);)
        for (size_t i = 0; i < walk.total; i++)
            table_append(&copy, &(uint64_t){count_at(&walk, i)}, 1);
    const uint64_t *counts = copy.records;
    for (struct walk walk = walk_from(first); is_quiet && step(&walk);)
        for (size_t i = 0; is_quiet && i < walk.total; i++)
            is_quiet = at < copy.count && counts[at++] == count_at(&walk, i);
    is_quiet = is_quiet && COMPARE_AND_SWAP(control->request, request, NO_REQUEST);
    if (is_quiet)
        update_shadows(control, first, resets, &copy);
    zone_release(&zone);
    return is_quiet;
}

/* Only a thread that is running is asked to reset. One that waits might do so long after the
   command was killed. */
static bool update_at_one_instant(struct arena_switch *control, bool resets)
{
    const uint32_t wanted = resets ? REQUEST_RESET : REQUEST_UPDATE;
    uint32_t found = NO_REQUEST;
    bool has_asked = false;

    for (uint64_t waited = 0; waited < PATIENCE_NS; waited += POLL_NS) {
        found = LOAD(control->request);
        if ((has_asked && found == NO_REQUEST) ||
            (found <= wanted && update_if_quiet(control, found, resets)))
            return true;
        has_asked |= found <= wanted && COMPARE_AND_SWAP(control->request, found, wanted);
        sleep_ns(POLL_NS);
    }
    found = LOAD(control->request);
    if (resets || found != REQUEST_RESET)
        COMPARE_AND_SWAP(control->request, found, NO_REQUEST);
    return false;
}

/* Calls `visit` for each switch that the order is for, and returns whether it returned true for
   any. The common blocks go with the arena's first process. */
static bool for_any(const struct order *order,
                    bool (*visit)(struct arena_switch *, const struct order *))
{
    bool has_common = !order->selects;
    bool result = false;
    uint64_t steps_left = arena_used() / sizeof(struct arena_lane);

    for (struct arena_lane *lane = arena_lane_at(LOAD(arena->lane_list)); lane && steps_left--;
         lane = arena_lane_at(lane->next))
        if (!order->selects || order->selects(lane, order->argument)) {
            has_common |= lane->process == 1;
            result |= visit(&lane->control, order);
        }
    return (has_common && visit(&arena->common, order)) || result;
}

static uint32_t next_state(const struct arena_switch *control, const struct order *order)
{
    uint32_t state = LOAD(control->state);
    return order->state && (state != SWITCH_STOPPED || order->is_restart) ? order->state : state;
}

static bool lacks_room(struct arena_switch *control, const struct order *order)
{
    for (struct walk walk = walk_from(LOAD(control->chunks)); step(&walk);)
        if (!arena_fill_holes(walk.ref) ||
            (needs_shadows(walk.chunk, next_state(control, order), order->resets) &&
             !shadows_of(&walk)))
            return true;
    return false;
}

static bool change_state(struct arena_switch *control, const struct order *order)
{
    uint32_t state = LOAD(control->state);
    uint32_t next = next_state(control, order), none = NO_REQUEST;
    if (state == next)
        return false;
    COMPARE_AND_SWAP(control->state, state, next);
    if (order->is_patient)
        COMPARE_AND_SWAP(control->request, none, REQUEST_UPDATE);
    return true;
}

static bool update_for_order(struct arena_switch *control, const struct order *order)
{
    if (!order->is_patient || !update_at_one_instant(control, order->resets))
        update_shadows(control, LOAD(control->chunks), order->resets, NULL);
    return false;
}

static void clear_iterations(void)
{
    uint64_t steps_left = arena_used() / ARENA_ALIGNMENT;
    struct arena_chunk *chunk = NULL;

    for (arena_ref ref = LOAD(arena->region_list);
         steps_left-- && (chunk = arena_chunk_at(ref, sizeof(struct arena_region))) &&
         chunk->type == CHUNK_REGION;
         ref = ((const struct arena_region *)(chunk + 1))->next)
        STORE(chunk->iterations, 0);
}

int switches_obey(struct order order)
{
    enum { PASSES = 8 };

    if (!arena_map_all() || for_any(&order, lacks_room))
        return -ENOSPC;
    if (order.state && !order.selects)
        STORE(arena->order, (LOAD(arena->order) | 3) + 1 + order.state);
    FENCE();
    /* This is repeated, since a new lane may have copied the state of one that had not been changed
     * yet. */
    for (int pass = 0; pass < PASSES && for_any(&order, change_state); pass++)
        FENCE();
    for_any(&order, update_for_order);
    if (order.resets)
        clear_iterations();
    return 0;
}
