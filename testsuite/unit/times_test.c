#include "unit.h"

#include "lib/profile/call_tracker.h"
#include "lib/profile/times.h"
#include "made_profile.h"
#include "tool/findings/spans.h"

enum {
    PERIOD_NS = 4000000,
    SHELF_SIZE = 400,
    MAIN_SITE = 100,
    COMMON_SITE = 200,
    RARE_SITE = 300,
    LEAF = 400
};

static struct long_call records[SHELF_SIZE];
static uint64_t serial;

static struct long_call *record_at(void *data, uint32_t index)
{
    (void)data;
    return &records[index];
}

static uint64_t testimony(void *data, uint64_t site, uint64_t callee)
{
    (void)data, (void)callee;
    return site == MAIN_SITE ? 1 : serial;
}

static void make_call(struct call_shelf *shelf, uint64_t site, uint64_t samples)
{
    static struct call_tracker tracker;
    static uint64_t now = PERIOD_NS;

    for (serial++; samples > 0; samples--) {
        now += PERIOD_NS;
        track_calls(&tracker, shelf,
                    &(struct call_sighting){{now, now, PERIOD_NS, 1, 0, 1},
                                            (uint64_t[]){LEAF, site, MAIN_SITE},
                                            3,
                                            .period_ns = PERIOD_NS,
                                            .testimony = testimony});
    }
}

static size_t count_calls(uint64_t samples)
{
    size_t count = 0;

    for (size_t i = 0; i < SHELF_SIZE; i++)
        count += records[i].samples == samples && records[i].elapsed_ns == samples * PERIOD_NS;
    return count;
}

static void a_long_run_keeps_its_longest_calls_and_a_rare_short_one(void)
{
    struct call_shelf shelf = {0, SHELF_SIZE, record_at, NULL, 0};

    make_call(&shelf, RARE_SITE, 3);
    make_call(&shelf, COMMON_SITE, 500);
    for (int i = 0; i < 20000; i++)
        make_call(&shelf, COMMON_SITE, 10 + random_below(20));
    CU_ASSERT_EQUAL(count_calls(3), 1);
    CU_ASSERT_EQUAL(count_calls(500), 1);
    CU_ASSERT(count_calls(29) >= LONGEST_CALLS_KEPT - 1);
    CU_ASSERT(shelf.count < 2 * LONGEST_CALLS_KEPT);
}

static void thinning_keeps_each_origins_time_and_the_latest_stamps(void)
{
    enum { ORIGINS = 3, STAMPS = 300000, LIMIT = 4096 };
    struct zone zone = {0};
    struct table stamps = LIST(&zone, struct stamp);
    uint64_t sums[ORIGINS] = {0};
    size_t whole = 0;

    for (uint32_t i = 1; i <= STAMPS; i++)
        table_append(
            &stamps,
            &(struct stamp){(uint64_t)i * PERIOD_NS, PERIOD_NS, PERIOD_NS, 1, 0, i % ORIGINS, 1},
            1);
    thin_stamps(&stamps, LIMIT);
    CU_ASSERT(stamps.count <= LIMIT && stamps.count > LIMIT / 4);
    EACH (const struct stamp, stamp, &stamps) {
        sums[stamp->origin] += stamp->nanoseconds;
        whole += stamp->end_ns > (uint64_t)(STAMPS - 100) * PERIOD_NS && stamp->samples == 1;
    }
    for (size_t i = 0; i < ORIGINS; i++)
        CU_ASSERT_EQUAL(sums[i], (uint64_t)STAMPS / ORIGINS * PERIOD_NS);
    CU_ASSERT_EQUAL(whole, 100);
}

/* The observer hears of the wait for a CPU just as the sample after it ends. */
static void a_late_wait_for_a_cpu_leaves_no_hole(void)
{
    const uint64_t period = PERIOD_NS;
    const struct stamp all[] = {{period, period, period, .samples = 1},
                                {4 * period, 2 * period, 2 * period, .samples = 0},
                                {4 * period, period, period, .samples = 1},
                                {20 * period, period, period, .samples = 1}};
    struct zone zone = {0};
    struct table stamps = LIST(&zone, struct stamp);

    table_append(&stamps, all, COUNT_OF(all));
    struct table laid_out = lay_out_stamps(&zone, &stamps, 0);
    const struct stamp_span *spans = laid_out.records;
    CU_ASSERT_FATAL(laid_out.count == COUNT_OF(all));
    CU_ASSERT_EQUAL(spans[1].start_ns, period);
    CU_ASSERT_EQUAL(spans[1].nanoseconds, 2 * period);
    CU_ASSERT_EQUAL(spans[2].start_ns, spans[1].end_ns);
    CU_ASSERT_EQUAL(spans[3].start_ns, 19 * period);
}

/* The samples weigh four thirds of the time that was used. */
static void stamps_lose_what_their_samples_overcounted(void)
{
    enum { STAMPS = 1000, WEIGHT_NS = 101 };
    struct profile *profile = start_profile(0);
    struct tally *tally = &profile->tally;
    struct total_frame frame = {add_thread(profile, 1, ""), NO_INDEX, .place = make_place(1, 1),
                                .nanoseconds = (uint64_t)STAMPS * WEIGHT_NS, .samples = STAMPS};
    uint32_t sampled = tally_add_frame(tally, frame);
    uint64_t stamped = 0;

    tally_add_frame(tally, (struct total_frame){frame.thread, NO_INDEX, .place = PLACE_OVERCOUNTED,
                                                .nanoseconds = frame.nanoseconds / 4});
    for (uint64_t i = 1; i <= STAMPS; i++)
        table_append(&tally->stamps,
                     &(struct stamp){i * WEIGHT_NS, WEIGHT_NS, WEIGHT_NS, 1, .frame = sampled}, 1);
    tally_balance_time(tally);
    EACH (const struct stamp, stamp, &tally->stamps)
        stamped += stamp->nanoseconds;
    CU_ASSERT_EQUAL(tally_frame(tally, sampled)->nanoseconds, frame.nanoseconds / 4 * 3);
    CU_ASSERT_EQUAL(stamped, frame.nanoseconds / 4 * 3);
}

static const CU_TestInfo tests[] = {
    TEST(stamps_lose_what_their_samples_overcounted),
    TEST(a_long_run_keeps_its_longest_calls_and_a_rare_short_one),
    TEST(thinning_keeps_each_origins_time_and_the_latest_stamps),
    TEST(a_late_wait_for_a_cpu_leaves_no_hole),
    CU_TEST_INFO_NULL,
};

SUITE("times", tests)
