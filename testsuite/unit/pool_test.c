#include "unit.h"

#include "runtime/core/pool.h"

#include <sys/resource.h>

static void fill_and_check(struct arena_lane *lane, uint32_t count)
{
    struct arena_pool *pool = &lane->graph_pool;
    uint64_t *first = NULL;

    for (uint32_t expected = 1; expected <= count; expected++) {
        CU_ASSERT_FATAL(pool_take(pool, lane, CHUNK_GRAPH_POOL, sizeof *first) == expected);
        uint64_t *item = pool_at(pool, expected, sizeof *item);
        CU_ASSERT_FATAL(*item == 0);
        *item = 3 * (uint64_t)expected;
        first = first ? first : item;
    }
    CU_ASSERT_PTR_EQUAL(pool_at(pool, 1, sizeof *first), first);
    for (uint32_t index = 1; index <= count; index++)
        CU_ASSERT_FATAL(*(uint64_t *)pool_at(pool, index, sizeof *first) == 3 * (uint64_t)index);
}

static void items_are_distinct_and_never_move(void)
{
    fill_and_check(start_lane(), 2000000);
    CU_ASSERT_EQUAL(arena->losses[LOSS_MEMORY_TABLES], 0);
}

static void a_full_store_falls_back_on_memory_and_says_so(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){65536, 65536});
    struct arena_lane *lane = start_lane();
    fill_and_check(lane, 100000);
    CU_ASSERT(arena->losses[LOSS_MEMORY_TABLES] > 0);
    CU_ASSERT(lane->flags & LANE_USES_MEMORY);
}

static const CU_TestInfo tests[] = {
    TEST(items_are_distinct_and_never_move),
    TEST(a_full_store_falls_back_on_memory_and_says_so),
    CU_TEST_INFO_NULL,
};

SUITE("pool", tests)
