#include "stacks.h"

#include "lib/base/hash.h"
#include "runtime/core/pool.h"

static size_t bucket_of(uint64_t place)
{
    return hash_word(0, place) % STACK_BUCKETS;
}

static void push(struct stack *stack, uint64_t place)
{
    uint16_t *bucket = &stack->buckets[bucket_of(place)];

    stack->places[stack->depth] = place;
    stack->chain[stack->depth++] = *bucket;
    *bucket = (uint16_t)stack->depth;
}

static void shorten(struct stack *stack, size_t depth)
{
    for (; stack->depth > depth; stack->depth--)
        stack->buckets[bucket_of(stack->places[stack->depth - 1])] = stack->chain[stack->depth - 1];
}

void stack_clear(struct stack *stack)
{
    shorten(stack, 0);
}

/* Whether `caller` directly follows `callee` among the places up to the index `last`. */
static bool has_pair(const struct stack *stack, size_t last, uint64_t callee, uint64_t caller)
{
    for (size_t link = stack->buckets[bucket_of(callee)]; link; link = stack->chain[link - 1])
        if (link <= last && stack->places[link - 1] == callee && stack->places[link] == caller)
            return true;
    return false;
}

static void drop_middle(struct stack *stack)
{
    shorten(stack, STACK_DEPTH_LIMIT / 2);
    push(stack, PLACE_CUT_OFF);
    for (size_t i = STACK_DEPTH_LIMIT - STACK_DEPTH_LIMIT / 4; i < STACK_DEPTH_LIMIT; i++)
        push(stack, stack->places[i]);
}

void stack_add_caller(struct stack *stack, uint64_t place)
{
    if (stack->depth == STACK_DEPTH_LIMIT)
        drop_middle(stack);
    size_t end = stack->depth;
    push(stack, place);

    size_t start = stack->chain[end];
    while (start > 0 && stack->places[start - 1] != place)
        start = stack->chain[start - 1];
    if (start-- == 0)
        return;
    for (size_t i = start; i < end; i++)
        if (!has_pair(stack, start, stack->places[i], stack->places[i + 1]))
            return;
    shorten(stack, start + 1);
}

static struct arena_frame *frame_at(const struct arena_lane *lane, uint32_t number)
{
    return pool_at(&lane->frame_pool, number, sizeof(struct arena_frame));
}

/* `link` is the root of the search tree of `parent`'s children. */
static uint32_t intern_frame(struct arena_lane *lane, uint32_t *link, uint32_t parent,
                             uint64_t place, uint32_t cpu)
{
    for (uint64_t path = hash_word(place, (uint64_t)cpu << 32); *link; path >>= 1) {
        struct arena_frame *frame = frame_at(lane, *link);
        if (frame->place == place && frame->cpu == cpu)
            return *link;
        link = &frame->siblings[path & 1];
    }

    uint32_t number = pool_take(&lane->frame_pool, lane, CHUNK_FRAMES, sizeof(struct arena_frame));
    if (number) {
        struct arena_frame *frame = frame_at(lane, number);
        frame->parent = parent;
        frame->cpu = cpu;
        STORE(frame->place, place);
        STORE(*link, number);
    }
    return number;
}

uint32_t stacks_add(struct arena_lane *lane, const uint64_t *places, size_t depth, uint32_t cpu,
                    uint64_t nanoseconds, uint32_t samples)
{
    struct arena_frame *frame = NULL;
    uint32_t number = 0;

    while (depth-- > 0) {
        number = intern_frame(lane, frame ? &frame->child : &lane->root_frame, number,
                              places[depth], depth == 0 ? cpu : NO_CPU);
        if (!number)
            return 0;
        frame = frame_at(lane, number);
    }
    if (frame) {
        frame->nanoseconds += nanoseconds;
        frame->samples += samples;
    }
    return number;
}
