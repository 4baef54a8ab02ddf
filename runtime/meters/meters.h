/* Adds up amounts, such as bytes, for each place that calls a library's function.

   A site's meter adds to the count of the stack that was last sampled there. So the sums for each
   site, thread and region are exact, and only their shares among the site's stacks are estimates.
   The gaps between samples start at nothing, and grow with the sums. No clock or address enters
   into them, so equal runs give equal shares. */
#ifndef ARCTALLY_RUNTIME_METERS_H
#define ARCTALLY_RUNTIME_METERS_H

#include "runtime/arch/arch.h"
#include "runtime/core/thread.h"
#include "site_stacks.h"

/* A site has one of each kind for each region. */
enum meter_kind {
    METER_OF_WORK,
    METER_OF_ALLOCATIONS,
    METER_OF_BYTES,
    METER_OF_HOLDING, /* no meter: it leads from a frame to its holding */
    METER_OF_REGION,  /* no meter: its `total` is that of the region's meters of work */
};

struct meter {
    uint64_t key; /* 0 if it is free */
    uint64_t *count;
    uint64_t total; /* with what is `left` */
    int32_t left;   /* until the next sample */
    uint32_t large; /* half the mean gap: so much goes to its own stack, whatever is left */
};

enum { FRONT_METERS = 2048, FRONT_GROUP = FRONT_METERS / 64 };

/* A meter of work that the quick way finds by its site alone. That way does not look at the region,
   so a change of region closes it, and the slow way opens it again. */
struct front_meter {
    _Alignas(64) uint64_t open_site; /* 0 while it is closed */
    struct meter meter;
};

/* The factor keeps calls apart that are 8 bytes apart, and takes one short instruction. */
enum {
    SITE_FACTOR = 9,
    FRONT_SIZE = sizeof(struct front_meter),
    FRONT_MASK = (FRONT_METERS - 1) * FRONT_SIZE
};

/* A lane's. It is replaced by a copy when it grows, and the old one stays valid. */
struct meters {
    _Alignas(64) uint64_t mask;             /* of a meter's offset in bytes */
    uint64_t last_block;                    /* the latest that was allocated */
    uint64_t sampled_block, sampled_weight; /* the same, if it stands for so many allocations */
    uint64_t *temporaries;                  /* the count that they go to if it is freed next */
    arena_ref heap;                         /* the one whose level lacks the next */
    int64_t untold_bytes;
    arena_ref next_holding;
    size_t holdings_left;
    uint64_t regions;     /* in which there has been work */
    uint64_t open_groups; /* a bit for each group of front meters that may have an open one */
    struct owner *owner;
    struct trails *trails;
    size_t used;
    struct meter all[];
};

/* The meters of work that were sampled last lie just below. One that is here outdates its copy in
   `all`. */
static inline struct front_meter *front_of(const struct meters *meters)
{
    return (struct front_meter *)meters - FRONT_METERS;
}

/* No address has the kind's highest bits. Its lowest keep a site's meters in different places. */
static inline uint64_t meter_key(uint64_t site, unsigned kind)
{
    enum { REGION_FACTOR = 0x5bd1e995 };
    return site + kind * UINT64_C(0x1000000000000007) + thread.lane->region * REGION_FACTOR;
}

static inline struct front_meter *front_meter(struct meters *meters, uint64_t site)
{
    return front_of(meters) + (site * SITE_FACTOR & FRONT_MASK) / FRONT_SIZE;
}

static inline struct meter *meter_at(struct meters *meters, uint64_t index)
{
    return (struct meter *)((char *)meters->all + (index * sizeof(struct meter) & meters->mask));
}

/* The meter in `all` with that key, or else the free one that it would get. */
static inline struct meter *listed_meter(struct meters *meters, uint64_t key)
{
    for (uint64_t index = key;; index++) {
        struct meter *meter = meter_at(meters, index);
        if (meter->key == key || !meter->key)
            return meter;
    }
}

static inline struct meter *find_meter(struct meters *meters, uint64_t site, unsigned kind)
{
    uint64_t key = meter_key(site, kind);
    struct front_meter *front = front_meter(meters, site);

    if (kind != METER_OF_WORK || front->meter.key != key)
        return listed_meter(meters, key);
    if (!LOAD(front->open_site)) {
        STORE(front->open_site, site);
        __atomic_fetch_or(&meters->open_groups,
                          UINT64_C(1) << (front - front_of(meters)) / FRONT_GROUP,
                          __ATOMIC_RELEASE);
        FENCE(); /* the main thread may have changed the region just now, or a handler the meter */
        if (LOAD(front->meter.key) != meter_key(site, kind))
            STORE(front->open_site, 0);
    }
    return &front->meter;
}

/* False, with nothing added, if a sample is due. The amount has to be little by the
   meter's pace. */
static inline bool meter_take_little(struct meter *meter, uint64_t amount)
{
    if (__builtin_expect(subtract_to_below_zero(&meter->left, (int32_t)amount), 0)) {
        meter->left += (int32_t)amount;
        return false;
    }
    add_unsplit(meter->count, amount);
    return true;
}

/* The same for any amount. */
static inline bool meter_take(struct meter *meter, uint64_t amount)
{
    return __builtin_expect(amount < meter->large, 1) && meter_take_little(meter, amount);
}

/* The usual way, which every instruction makes dearer. It looks in one place only, or gives NULL.
 */
__attribute__((always_inline)) static inline struct meter *
meter_at_hand(struct meters *meters, uint64_t site, unsigned kind)
{
    if (__builtin_expect(!meters, 0))
        return NULL;
    if (kind == METER_OF_WORK) {
        struct front_meter *front = front_meter(meters, site);
        return __builtin_expect(front->open_site == site, 1) ? &front->meter : NULL;
    }
    uint64_t key = meter_key(site, kind);
    struct meter *meter = meter_at(meters, key);

    return __builtin_expect(meter->key == key, 1) ? meter : NULL;
}

__attribute__((always_inline)) static inline bool
meter_add_quickly(struct meters *meters, uint64_t site, unsigned kind, uint64_t amount)
{
    struct meter *meter = meter_at_hand(meters, site, kind);
    return meter && meter_take(meter, amount);
}

static inline bool meter_add(uint64_t site, unsigned kind, uint64_t amount)
{
    struct meters *meters = thread.meters;
    return meters && meter_take(find_meter(meters, site, kind), amount);
}

/* Calls `visit` with the stack of the call that returns to `site`; only then may the rest of these
   functions be used. Returns false if that can't be done now. */
bool meters_sample(uint64_t site, uint64_t function, site_visitor *visit, void *data);

/* The same for a stack whose frame is known, with no system call. */
bool meters_resample(const struct site_stack *stack, site_visitor *visit, void *data);

/* For a thread that has begun or ended a region, and may have taken the others along. */
void meters_follow_region(bool with_others);

/* A thread that was running before the runtime came may be under a filter that nobody has seen. */
void meters_doubt_strangers(void);

/* For work that can be left out while someone else is at it, and ends by storing 0. A signal's
   handler may have jumped out of it for good, so after many refusals it counts as free. */
static inline bool take_turn(uint32_t *refusals)
{
    enum { MOST_REFUSALS = 256 };
    return __atomic_fetch_add(refusals, 1, __ATOMIC_ACQUIRE) % MOST_REFUSALS == 0;
}

/* Adds an amount whose sample could not be taken. */
void meter_add_unsampled(uint64_t site, unsigned kind, uint64_t amount);

/* The thread's meter, which is added if it is new. NULL if there is no memory. It lasts until the
   next call. */
struct meter *meter_for(uint64_t site, unsigned kind);

struct pace {
    uint64_t shortest_gap, longest_gap;
    unsigned gaps_per_total; /* of the site */
    unsigned little;         /* less than this is never large */
};

struct draw {
    uint32_t frame;  /* or 0 if there was no room, or no sample was due after all */
    uint64_t weight; /* the amount that this call stands for */
};

/* Adds an amount whose sample is due, and sets the next gap. */
struct draw meter_draw(const struct site_stack *stack, unsigned kind, enum frame_use use,
                       uint64_t amount, struct pace pace);

/* The innermost frame of that stack for one use, which gains a sample; or 0. */
uint32_t frame_for(const struct site_stack *stack, enum frame_use use);

#endif
