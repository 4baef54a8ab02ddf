#include "held_locks.h"

#include <linux/futex.h>

static struct held_stack held_stacks[WATCHED_LOCKS];

/* The lock may have been unmapped, so the kernel compares. This wakes and moves no waiter. */
static bool word_is(uint64_t address, uint32_t value)
{
    return SYSCALL(futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value) == 0;
}

static bool may_hold(const struct arena_lane *lane, uint64_t word)
{
    if (word & WATCH_OF_READERS)
        return word_is(word - WATCH_OF_READERS, WRITER_AWAITS_READERS);
    return word && word_is(word, lane->tid) &&
           !word_is(word - MUTEX_OWNER_OFFSET, MUTEX_UNCONTENDED);
}

/* A thread that finds another one writing leaves it to that one, and does not wait. */
void show_held_locks(const struct arena_lane *lane, const struct stack *stack)
{
    for (size_t i = 0; i < WATCHED_LOCKS; i++) {
        uint64_t word = LOAD(arena->watches[i].owner_word);
        struct held_stack *held = &held_stacks[i];
        uint64_t serial = LOAD(held->serial) & ~UINT64_C(1);
        if (!may_hold(lane, word) || !COMPARE_AND_SWAP(held->serial, serial, serial + 1))
            continue;
        size_t depth = min_of(stack->depth, HELD_STACK_DEPTH);
        FENCE();
        held->owner_word = word;
        held->depth = depth;
        for (size_t at = 0; at < depth; at++)
            held->places[at] = stack->places[at];
        if (depth < stack->depth)
            held->places[depth - 1] = PLACE_CUT_OFF;
        STORE(held->serial, serial + 2);
        STORE(arena->watches[i].stack, (uint64_t)held);
    }
}
