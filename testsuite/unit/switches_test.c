#include "unit.h"

#include "lib/layout/counts.h"
#include "lib/store/switches.h"

static struct arena_lane *lane;
static uint64_t *counts[2];

static uint64_t *new_count(void)
{
    arena_ref ref = arena_take(CHUNK_COUNTERS, lane->number, 0, sizeof(uint64_t));

    switch_add_chunk(&lane->control, ref);
    return arena_at(ref);
}

static uint64_t recorded(const uint64_t *count)
{
    const struct arena_chunk *chunk = (const struct arena_chunk *)count - 1;
    const uint64_t *shadow = arena_at(chunk->shadow);

    return recorded_count(chunk, *count, shadow ? *shadow : 0);
}

/* Plays the lane's thread, which runs on when the order has changed its state but not its counts.
 */
static bool count_meanwhile(const struct arena_lane *asked, uint32_t state)
{
    if (asked->control.state == state && !counts[1]) {
        counts[1] = new_count();
        *counts[0] += 5;
        *counts[1] += 5;
    }
    return true;
}

static void start_counting(enum switch_state state)
{
    lane = start_lane();
    lane->control.state = state;
    arena->lane_list = (arena_ref)((char *)lane - (char *)arena);
    counts[0] = new_count();
}

static void check_cut(enum switch_state from, enum switch_state to, uint64_t expected)
{
    start_counting(from);
    CU_ASSERT_EQUAL(
        switches_obey((struct order){
            .state = to, .is_patient = true, .selects = count_meanwhile, .argument = to}),
        0);
    CU_ASSERT_EQUAL(recorded(counts[0]), expected);
    CU_ASSERT_EQUAL(recorded(counts[1]), expected);
}

static void a_new_chunk_comes_on_with_the_older_ones(void)
{
    check_cut(SWITCH_OFF, SWITCH_ON, 5);
}

static void a_new_chunk_goes_off_with_the_older_ones(void)
{
    check_cut(SWITCH_ON, SWITCH_OFF, 0);
}

static void an_order_leaves_another_s_reset_standing(void)
{
    start_counting(SWITCH_ON);
    *counts[0] = 5;
    lane->control.request = REQUEST_RESET;
    CU_ASSERT_EQUAL(switches_obey((struct order){.state = SWITCH_OFF, .is_patient = true}), 0);
    switch_serve(&lane->control);
    CU_ASSERT_EQUAL(recorded(counts[0]), 0);
}

static const CU_TestInfo tests[] = {
    TEST(a_new_chunk_comes_on_with_the_older_ones),
    TEST(a_new_chunk_goes_off_with_the_older_ones),
    TEST(an_order_leaves_another_s_reset_standing),
    CU_TEST_INFO_NULL,
};

SUITE("switches", tests)
