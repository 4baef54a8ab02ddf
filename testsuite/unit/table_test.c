#include "unit.h"

struct pair {
    uint64_t key;
    uint64_t value;
};

static void interning_matches_the_model(void)
{
    enum { KEYS = 50000 };
    static uint64_t model[KEYS];
    struct zone zone = {0};
    struct table table = KEYED_TABLE(&zone, struct pair, value);

    for (int i = 0; i < 2 * KEYS; i++) {
        uint64_t key = random_below(KEYS);
        ((struct pair *)table_intern(&table, &key))->value++;
        model[key]++;
    }
    for (uint64_t key = 0; key < KEYS; key++) {
        const struct pair *pair = table_find(&table, &key);
        CU_ASSERT_FATAL(pair ? pair->value == model[key] : model[key] == 0);
    }
}

static void sorting_is_stable_and_searchable(void)
{
    for (uint64_t count = 0; count < 3000; count += 1 + count / 3) {
        struct zone zone = {0};
        struct table table = LIST(&zone, struct pair);
        uint64_t sum = 0;
        for (uint64_t i = 0; i < count; i++)
            table_append(&table, &(struct pair){2 + 2 * random_below(100), i}, 1);
        table_sort(&table);

        const struct pair *pairs = table.records;
        for (size_t i = 0; i < count; i++) {
            const struct pair *last =
                find_at_or_before(pairs, count, sizeof *pairs, pairs[i].key + 1);
            CU_ASSERT(last->key == pairs[i].key && last >= &pairs[i]);
            CU_ASSERT(i == 0 || pairs[i - 1].key < pairs[i].key ||
                      (pairs[i - 1].key == pairs[i].key && pairs[i - 1].value < pairs[i].value));
            sum += pairs[i].value + 1;
        }
        CU_ASSERT_EQUAL(sum, count * (count + 1) / 2);
        CU_ASSERT_PTR_NULL(find_at_or_before(pairs, count, sizeof *pairs, 1));
        CU_ASSERT_PTR_NULL(find_exactly(pairs, count, sizeof *pairs, 51));
        zone_release(&zone);
    }
}

static const CU_TestInfo tests[] = {
    TEST(interning_matches_the_model),
    TEST(sorting_is_stable_and_searchable),
    CU_TEST_INFO_NULL,
};

SUITE("table", tests)
