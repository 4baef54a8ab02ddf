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
    METER_OF_ALLOCATIONS,
    METER_OF_BYTES,
    METER_OF_HOLDING, /* no meter: it leads from a frame to its holding */
    METER_OF_WORK,    /* + the function's number */
};

struct meter {
    uint64_t key; /* 0 if it is free */
    uint64_t *count;
    uint64_t total; /* with what is `left` */
    uint32_t left;  /* until the next sample */
    uint32_t large; /* half the mean gap: so much goes to its own stack, whatever is left */
};

/* A lane's. It is replaced by a copy when it grows, and the old one stays valid. */
struct meters {
    uint64_t mask;
    const struct arena_lane *lane;
    bool is_in_allocator;
    uint64_t last_block;                    /* the latest that was allocated */
    uint64_t sampled_block, sampled_weight; /* the same, if it stands for so many allocations */
    uint64_t *temporaries;                  /* the count that they go to if it is freed next */
    arena_ref next_holding;
    size_t holdings_left;
    uint64_t work;
    size_t used;
    _Alignas(sizeof(struct meter)) struct meter all[];
};

static inline uint64_t meter_key(const struct meters *meters, uint64_t site, unsigned kind)
{
    enum { REGION_SHIFT = 30, KIND_SHIFT = 57 };
    return site ^ meters->lane->region << REGION_SHIFT ^ (uint64_t)kind << KIND_SHIFT;
}

/* The meter with that key, or else the free one that it would get. */
static inline struct meter *meter_at(struct meters *meters, uint64_t key)
{
    for (uint64_t at = (key ^ key >> 40) * UINT64_C(0x9e3779b97f4a7c15) >> 40;; at++) {
        struct meter *meter = &meters->all[at & meters->mask];
        if (__builtin_expect(meter->key == key, 1) || !meter->key)
            return meter;
    }
}

/* False, with nothing added, if a sample is due. */
static inline bool meter_add(struct meters *meters, uint64_t site, unsigned kind, uint64_t amount)
{
    struct meter *meter = meter_at(meters, meter_key(meters, site, kind));

    if (__builtin_expect(amount >= meter->large || amount > meter->left, 0))
        return false;
    meter->left -= (uint32_t)amount;
    add_unsplit(meter->count, amount);
    return true;
}

/* Calls `visit` with the stack of the call that returns to `site`; only then may the rest of these
   functions be used. Returns false if that can't be done now. */
bool meters_sample(uint64_t site, uint64_t function, site_visitor *visit, void *data);

/* Adds an amount whose sample could not be taken. */
void meter_add_unsampled(uint64_t site, unsigned kind, uint64_t amount);

/* The thread's meter, which is added if it is new. NULL if there is no memory. It lasts until the
   next call. */
struct meter *meter_for(uint64_t site, unsigned kind);

struct pace {
    uint64_t longest_gap;
    unsigned gaps_per_total; /* of the site */
};

struct draw {
    uint32_t frame;  /* or 0 if there was no room */
    uint64_t weight; /* the amount that this call stands for */
};

/* Adds an amount whose sample is due, and sets the next gap. */
struct draw meter_draw(const struct site_stack *stack, unsigned kind, enum frame_use use,
                       uint64_t amount, struct pace pace);

/* The innermost frame of that stack for one use, or 0. */
uint32_t frame_for(const struct site_stack *stack, enum frame_use use, uint32_t samples);

#endif
