#include "meters.h"

#include "lib/base/hash.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/lifecycle/threads.h"
#include "runtime/time/stacks.h"

enum { FIRST_METERS = 256, SPARSE_METERS = 4096, LONGEST_GAP = 1 << 30 };

/* A thread that goes on in a dead one's lane goes on with its meters. */
struct owner {
    struct owner *next;
    const struct arena_lane *lane;
    struct meters *meters;
    uint32_t process;  /* a fork has copies of its parent's, which mean nothing */
    uint32_t sampling; /* for take_turn */
    struct deep_walks deep;
};

static struct owner *owners[256];
static bool doubts_strangers;

static struct owner *owner_for(const struct arena_lane *lane)
{
    struct owner **first = &owners[lane->number % COUNT_OF(owners)], *owner = LOAD(*first);

    while (owner && (owner->lane != lane || owner->process != process.pid))
        owner = owner->next;
    if (owner || !(owner = take_memory(sizeof *owner)))
        return owner;
    *owner = (struct owner){LOAD(*first), lane, NULL, process.pid, 0, {0}};
    while (!COMPARE_AND_SWAP(*first, owner->next, owner))
        continue;
    return owner;
}

static size_t capacity_of(const struct meters *meters)
{
    return meters->mask / sizeof *meters->all + 1;
}

static struct meters *new_meters(struct owner *owner, size_t capacity)
{
    struct front_meter *front = take_memory(FRONT_METERS * sizeof *front + sizeof(struct meters) +
                                            capacity * sizeof(struct meter));

    if (!front)
        return NULL;
    struct meters *meters = (struct meters *)(front + FRONT_METERS);
    meters->owner = owner;
    meters->mask = (capacity - 1) * sizeof *meters->all;
    return meters;
}

/* Pages that hold no meter are left untouched. */
static struct meters *larger_copy(const struct meters *old)
{
    struct meters *meters = new_meters(old->owner, 4 * capacity_of(old));

    if (!meters)
        return NULL;
    uint64_t mask = meters->mask;
    *meters = *old;
    meters->mask = mask;
    for (size_t i = 0; i < FRONT_METERS; i++)
        if (front_of(old)[i].meter.key)
            front_of(meters)[i].meter = front_of(old)[i].meter;
    for (size_t i = 0; i < capacity_of(old); i++)
        if (old->all[i].key)
            *listed_meter(meters, old->all[i].key) = old->all[i];
    return meters;
}

/* A signal's handler finds the front meter whole or not at all. If this runs in one, the call that
   it has interrupted may add to the newcomer, which therefore has to have a count. */
static void bring_to_front(struct meters *meters, uint64_t site, const struct meter *meter)
{
    struct front_meter *front = front_meter(meters, site);
    struct meter copy = *meter;

    if (&front->meter == meter)
        return;
    if (front->meter.key)
        *listed_meter(meters, front->meter.key) = front->meter;
    STORE(front->meter.key, copy.key = 0);
    STORE(front->open_site, 0);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    front->meter = copy;
    STORE(front->meter.key, meter->key);
}

static void close_front(struct meters *meters)
{
    uint64_t groups = meters ? __atomic_exchange_n(&meters->open_groups, 0, __ATOMIC_SEQ_CST) : 0;

    for (; groups; groups &= groups - 1)
        for (size_t i = 0; i < FRONT_GROUP; i++)
            STORE(front_of(meters)[(size_t)__builtin_ctzll(groups) * FRONT_GROUP + i].open_site, 0);
}

void meters_follow_region(bool with_others)
{
    if (!with_others) {
        close_front(thread.meters);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        for (struct owner *owner = LOAD(owners[i]); owner; owner = owner->next)
            close_front(owner->process == process.pid ? LOAD(owner->meters) : NULL);
}

struct meter *meter_for(uint64_t site, unsigned kind)
{
    struct meters *meters = thread.meters;
    struct meter *meter = find_meter(meters, site, kind);

    if (meter->key)
        return meter;
    /* While that is cheap, nearly every meter has its first place. */
    size_t capacity = capacity_of(meters);
    if (meters->used > capacity / (capacity < SPARSE_METERS ? 16 : 4) &&
        !(meters = larger_copy(meters)))
        return NULL;
    meter = find_meter(meters, site, kind);
    meters->used++;
    meter->key = meter_key(site, kind);
    STORE(thread.meters, meters->owner->meters = meters);
    return meter;
}

void meters_doubt_strangers(void)
{
    STORE(doubts_strangers, true);
}

/* It gets a lane if it enters instrumented code. Until then it must make no system call for us. */
static bool is_stranger(void)
{
    return !thread.lane && LOAD(doubts_strangers);
}

static bool begin_sampling(struct owner *owner)
{
    return owner && take_turn(&owner->sampling);
}

/* A child of vfork, or one that has yet to run its fork handlers, still has its parent's lane. */
UNSEEN_FRAME bool meters_sample(uint64_t site, uint64_t function, site_visitor *visit, void *data)
{
    uint64_t mask = 0;

    if (is_stranger() || gate_is_closed() || !is_own_profiled_process() ||
        !thread_begin_work(&mask))
        return false;
    struct owner *owner = thread.lane ? owner_for(thread.lane) : NULL;
    bool is_free = begin_sampling(owner);

    if (is_free && !owner->meters)
        owner->meters = new_meters(owner, FIRST_METERS);
    bool can_sample = is_free && owner->meters;
    if (can_sample) {
        close_front(thread.meters ? NULL : owner->meters); /* a dead thread may have left it open */
        thread.meters = owner->meters;
        visit_site_stack(site, function, &owner->deep, visit, data, are_signals_blocked(mask));
    }
    if (is_free)
        STORE(owner->sampling, 0);
    thread_end_work(mask);
    return can_sample;
}

bool meters_resample(const struct site_stack *stack, site_visitor *visit, void *data)
{
    struct owner *owner = thread.meters->owner;

    if (thread.is_forking || !gate_enter())
        return false;
    bool is_free = begin_sampling(owner);
    if (is_free) {
        visit(stack, data);
        STORE(owner->sampling, 0);
    }
    gate_leave();
    return is_free;
}

/* Blocks mode is about the threads that run instrumented code, so it misses no stranger's work. */
void meter_add_unsampled(uint64_t site, unsigned kind, uint64_t amount)
{
    struct meters *meters = thread.meters;
    uint64_t *count = meters ? find_meter(meters, site, kind)->count : NULL;

    if (count) {
        add_unsplit(count, amount);
    } else if (kind != METER_OF_BYTES && !thread.is_forking && gate_enter()) {
        note_loss(LOSS_METERED,
                  is_stranger() ? kind == METER_OF_ALLOCATIONS : is_own_profiled_process());
        gate_leave();
    }
}

uint32_t frame_for(const struct site_stack *stack, enum frame_use use)
{
    if (!stack->known_frame)
        return stacks_add(thread.lane, stack->places, stack->depth, FRAME_HAS_USE | use, 0, 1);
    uint32_t frame = find_twin_frame(thread.lane, stack->known_frame, FRAME_HAS_USE | use);
    if (frame)
        lane_frame(thread.lane, frame)->samples++;
    return frame;
}

struct draw meter_draw(const struct site_stack *stack, unsigned kind, enum frame_use use,
                       uint64_t amount, struct pace pace)
{
    struct meter *meter = meter_for(stack->site, kind);
    if (meter && meter_take(meter, amount)) /* the thread has only now got its meters */
        return (struct draw){0};
    struct draw draw = {meter ? frame_for(stack, use) : 0, amount};

    if (!draw.frame) {
        meter_add_unsampled(stack->site, kind, amount);
        return draw;
    }
    uint64_t *count = &lane_frame(thread.lane, draw.frame)->nanoseconds;
    bool is_large = amount >= meter->large;
    /* A little amount is not split, since its quick way may have used up what was left. */
    uint64_t rest = is_large || amount < pace.little
                        ? 0
                        : min_of((uint64_t)(meter->left > 0 ? meter->left : 0), amount);
    uint64_t site_gap = max_of((meter->total + amount) / pace.gaps_per_total, pace.shortest_gap);
    uint64_t half_gap = min_of(min_of(pace.longest_gap, site_gap), LONGEST_GAP) / 2;

    if (rest)
        add_unsplit(meter->count, rest);
    add_unsplit(count, amount - rest);
    meter->total += amount - rest;
    if (!is_large || !meter->count) {
        draw.weight = is_large ? amount : max_of(amount, meter->large + half_gap);
        /* Gaps of one length could fall in step with the program. */
        uint64_t gap = half_gap + hash_word(0, meter->total) % (2 * half_gap + 1);
        STORE(meter->count, count);
        STORE(meter->left, (int32_t)(gap - (is_large ? 0 : min_of(gap, amount - rest))));
        meter->total += (uint64_t)meter->left;
    }
    meter->large = (uint32_t)max_of(half_gap, pace.little);
    if (kind == METER_OF_WORK)
        bring_to_front(thread.meters, stack->site, meter);
    return draw;
}
