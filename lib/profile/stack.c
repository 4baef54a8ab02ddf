#include "stack.h"

#include "lib/base/hash.h"
#include "lib/layout/format.h"

#include <stdbool.h>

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
