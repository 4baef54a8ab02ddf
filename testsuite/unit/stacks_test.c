#include "unit.h"

#include "lib/store/arena_reader.h"
#include "runtime/time/stacks.h"

#include <string.h>

enum { PLACES = 5 };

static void note_pairs(bool pairs[PLACES][PLACES], const uint64_t *places, size_t depth)
{
    memset(pairs, 0, sizeof(bool) * PLACES * PLACES);
    for (size_t i = 0; i + 1 < depth; i++)
        pairs[places[i]][places[i + 1]] = true;
}

static void shortening_recursion_keeps_every_arc_and_adds_none(void)
{
    static struct stack stack;
    static uint64_t walked[400];
    bool before[PLACES][PLACES];
    bool after[PLACES][PLACES];

    for (int round = 0; round < 2000; round++) {
        size_t depth = 1 + (size_t)round % COUNT_OF(walked);
        stack_clear(&stack);
        for (size_t i = 0; i < depth; i++)
            stack_add_caller(&stack, walked[i] = random_below(PLACES));
        note_pairs(before, walked, depth);
        note_pairs(after, stack.places, stack.depth);
        CU_ASSERT(memcmp(before, after, sizeof before) == 0);
        CU_ASSERT(stack.places[0] == walked[0] &&
                  stack.places[stack.depth - 1] == walked[depth - 1]);
    }
}

static void deep_recursion_stays_short(void)
{
    static struct stack stack;
    for (int i = 0; i < 100000; i++)
        stack_add_caller(&stack, random_below(2));
    CU_ASSERT(stack.depth < 10);
}

static void a_full_stack_keeps_both_ends(void)
{
    enum { FIRST = 100, LAST = 100000, KEPT = 2000 };
    static struct stack stack;
    size_t marks = 0;

    for (uint64_t place = FIRST; place <= LAST; place++)
        stack_add_caller(&stack, place);
    for (size_t i = 0; i < KEPT; i++)
        CU_ASSERT(stack.places[i] == FIRST + i && stack.places[stack.depth - 1 - i] == LAST - i);
    for (size_t i = 0; i < stack.depth; i++)
        marks += stack.places[i] == PLACE_CUT_OFF;
    CU_ASSERT_EQUAL(marks, 1);
}

static void samples_match_the_model(void)
{
    enum { CPUS = 3, FIRST_PLACE = 100 };
    uint64_t model[PLACES][PLACES][CPUS] = {{{0}}};
    struct arena_lane *lane = start_lane();
    struct tally tally;
    struct failure failure;

    for (int i = 0; i < 10000; i++) {
        uint64_t callee = random_below(PLACES);
        uint64_t caller = random_below(PLACES);
        uint32_t cpu = (uint32_t)random_below(CPUS);
        uint64_t nanoseconds = random_below(UINT64_C(1) << 40);
        stacks_add(lane, (uint64_t[]){FIRST_PLACE + callee, FIRST_PLACE + caller}, 2, cpu + 1,
                   nanoseconds, 1);
        model[callee][caller][cpu] += nanoseconds;
    }
    tally_init(&tally);
    CU_ASSERT_FATAL(arena_parse(&tally, arena_copy(&tally.zone), false, &failure));
    CU_ASSERT_EQUAL(lane->frame_pool.taken, PLACES + PLACES * PLACES * CPUS);
    EACH (const struct total_frame, frame, &tally.frames) {
        const struct total_frame *parent =
            frame->parent == NO_INDEX ? NULL : table_at(&tally.frames, frame->parent);
        CU_ASSERT(
            frame->nanoseconds ==
            (parent ? model[frame->place - FIRST_PLACE][parent->place - FIRST_PLACE][frame->cpu - 1]
                    : 0));
    }
}

static const CU_TestInfo tests[] = {
    TEST(shortening_recursion_keeps_every_arc_and_adds_none),
    TEST(deep_recursion_stays_short),
    TEST(a_full_stack_keeps_both_ends),
    TEST(samples_match_the_model),
    CU_TEST_INFO_NULL,
};

SUITE("stacks", tests)
