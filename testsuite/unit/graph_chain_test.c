/* The table against a model: a plain array of counts. It is read back as a profile would be. */
#include "unit.h"

#include "lib/store/arena_reader.h"
#include "runtime/count/graph_chain.h"
#include "runtime/loader/objects.h"

#include <signal.h>
#include <sys/time.h>

enum { SITES = 300, TARGETS = 300, SITE_BASE = 0x10000, TARGET_BASE = 0x40000000, SPACING = 16 };
/* Sites this far apart fall in one bucket of any table that these tests make. */
enum { COLLIDING_SPACING = 1 << 21 };

static struct arena_lane *lane;
static struct graph_table *table;
static uint64_t site_spacing = SPACING;
static struct location targets_now = {.mapping = 1};
static uint64_t model[2][SITES][TARGETS]; /* by the target's mapping */

struct location locate(uint64_t address)
{
    struct location location =
        address >= TARGET_BASE ? targets_now : (struct location){.mapping = 1};
    location.address = address;
    return location;
}

static void start(void)
{
    lane = start_lane();
    for (uint8_t number = 1; number <= 2; number++) {
        struct arena_mapping *mapping =
            arena_at(arena_take(CHUNK_MAPPING, 0, 0, sizeof *mapping + 1));
        *mapping = (struct arena_mapping){.number = number, .id = {1, 0, {number}}};
    }
}

/* As instrumented code does it: the probe, and the runtime if that misses. */
static void call(uint64_t site, uint64_t target)
{
    struct indirect_call arc = {SITE_BASE + site_spacing * site, TARGET_BASE + SPACING * target};
    struct graph_table *probed = LOAD(table);
    struct graph_chain *bucket = probed ? graph_chain_bucket(probed, arc) : NULL;

    if (bucket && LOAD(bucket->target) == arc.target && LOAD(bucket->site) == arc.site)
        FETCH_ADD(bucket->count, 1);
    else
        graph_chain_add(lane, &table, arc, 1);
    FETCH_ADD(model[targets_now.mapping - 1][site][target], 1);
}

static void random_call(uint64_t sites, uint64_t targets)
{
    uint64_t site = random_below(sites);
    call(site, random_below(1 + random_below(targets)));
}

static void check_against_model(void)
{
    struct tally tally;
    struct failure failure;
    size_t expected_arcs = 0;

    tally_init(&tally);
    CU_ASSERT_FATAL(arena_parse(&tally, arena_copy(&tally.zone), false, &failure));
    EACH (const struct total_arc, arc, &tally.arcs)
        CU_ASSERT_FATAL(arc->count == model[place_module(arc->target) - 1]
                                           [(place_address(arc->site) - SITE_BASE) / site_spacing]
                                           [(place_address(arc->target) - TARGET_BASE) / SPACING]);
    for (size_t i = 0; i < sizeof model / sizeof(uint64_t); i++)
        expected_arcs += ((const uint64_t *)model)[i] != 0;
    CU_ASSERT_EQUAL(tally.arcs.count, expected_arcs);
}

static void random_calls_match_the_model(void)
{
    start();
    for (int i = 0; i < 1000000; i++)
        random_call(SITES, TARGETS);
    CU_ASSERT(table->mask / sizeof(struct graph_chain) > 10000);
    check_against_model();
}

static void arcs_that_all_collide_are_chained(void)
{
    start();
    site_spacing = COLLIDING_SPACING;
    for (int i = 0; i < 20000; i++)
        call(random_below(SITES), 5);
    CU_ASSERT(lane->graph_pool.taken >= SITES - 1);
    check_against_model();
}

static void counts_pass_32_bits(void)
{
    start();
    for (int i = 0; i < 3; i++)
        graph_chain_add(lane, &table, (struct indirect_call){SITE_BASE, TARGET_BASE}, UINT32_MAX);
    model[0][0][0] = 3 * (uint64_t)UINT32_MAX;
    check_against_model();
}

static void a_reused_address_gets_its_own_arc(void)
{
    start();
    for (int round = 0; round < 400; round++) {
        bool was_announced = !targets_now.may_unload;
        targets_now = (struct location){0, (uint16_t)(1 + random_below(2)), random_below(2)};
        if (was_announced)
            graph_chain_doubt(lane, TARGET_BASE, TARGET_BASE + SPACING * TARGETS);
        for (int i = 0; i < 50; i++)
            random_call(4, 4);
    }
    CU_ASSERT(table->entries <= (uint64_t)2 * 4 * 4);
    check_against_model();
}

static volatile sig_atomic_t interruptions;

static void interrupt(int number)
{
    (void)number;
    interruptions++;
    call((uint64_t)interruptions % SITES, (uint64_t)interruptions / SITES % TARGETS);
}

static void signals_in_the_middle_lose_nothing(void)
{
    start();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    while (interruptions < 5000)
        random_call(SITES, TARGETS);
    block_signals();
    check_against_model();
}

static const CU_TestInfo tests[] = {
    TEST(random_calls_match_the_model),
    TEST(arcs_that_all_collide_are_chained),
    TEST(counts_pass_32_bits),
    TEST(a_reused_address_gets_its_own_arc),
    TEST(signals_in_the_middle_lose_nothing),
    CU_TEST_INFO_NULL,
};

SUITE("graph_chain", tests)
