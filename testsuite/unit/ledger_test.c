#include "unit.h"

#include "lib/profile/ledger.h"

enum { THREADS = 7, ROWS = 300 };

static void test_each_thread_gets_back_what_it_added(void)
{
    static uint64_t counts[THREADS][ROW_KINDS][ROWS], samples[THREADS][ROWS];
    struct zone zone = {0};
    struct ledger ledger = ledger_in(&zone);
    int64_t last_thread = -1;

    for (int run = 0; run < 200; run++) {
        uint32_t thread = (uint32_t)random_below(THREADS);
        for (uint64_t left = random_below(50); left > 0; left--) {
            struct share share = {(uint32_t)random_below(ROWS), (uint32_t)random_below(ROW_KINDS),
                                  random_below(UINT64_MAX) >> random_below(64), 0};
            share.samples = share.kind == ROW_FRAME ? random_below(1000) : 0;
            counts[thread][share.kind][share.row] += share.count;
            samples[thread][share.row] += share.samples;
            ledger_add(&ledger, thread, share);
        }
    }
    for (struct ledger_reader reader = ledger_read(&ledger, &zone); ledger_next(&reader);) {
        CU_ASSERT(reader.thread > last_thread);
        last_thread = reader.thread;
        EACH (const struct share, share, &reader.shares) {
            CU_ASSERT_EQUAL(share->count, counts[reader.thread][share->kind][share->row]);
            counts[reader.thread][share->kind][share->row] = 0;
            samples[reader.thread][share->row] -= share->samples;
        }
    }
    for (size_t thread = 0; thread < THREADS; thread++)
        for (size_t row = 0; row < ROWS; row++)
            CU_ASSERT_FALSE(counts[thread][ROW_ENTRY][row] | counts[thread][ROW_ARC][row] |
                            counts[thread][ROW_FRAME][row] | samples[thread][row]);
}

static void test_small_counts_in_order_take_two_bytes(void)
{
    struct zone zone = {0};
    struct ledger ledger = ledger_in(&zone);

    for (uint32_t row = 0; row < 10000; row++)
        ledger_add(&ledger, 3, (struct share){row, ROW_ARC, 100, 0});
    CU_ASSERT_EQUAL(ledger.bytes.count, 20000);
}

static const CU_TestInfo tests[] = {
    TEST(test_each_thread_gets_back_what_it_added),
    TEST(test_small_counts_in_order_take_two_bytes),
    CU_TEST_INFO_NULL,
};

SUITE("ledger", tests)
