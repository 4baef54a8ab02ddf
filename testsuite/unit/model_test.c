#include "made_profile.h"
#include "tool/compare/diff.h"
#include "tool/model/adjacency.h"
#include "tool/model/groups.h"
#include "unit.h"

static void check_figures(const struct figures *figures, uint64_t calls, uint64_t self_ms,
                          uint64_t total_ms)
{
    CU_ASSERT_EQUAL(figures->of[CALL_COUNT].value, calls);
    CU_ASSERT_EQUAL(milliseconds_of(figures, SELF_TIME), self_ms);
    CU_ASSERT_EQUAL(milliseconds_of(figures, TOTAL_TIME), total_ms);
}

static void test_recursion_counts_once(void)
{
    struct profile *profile = start_profile(0);

    add_calls(profile, 0, 0, 'm', 1);
    add_calls(profile, 0, 'm', 'a', 2);
    add_calls(profile, 0, 'a', 'b', 5);
    add_calls(profile, 0, 'b', 'a', 3);
    add_stack(profile, 0, "ma", 10);
    add_stack(profile, 0, "maba", 20);
    add_stack(profile, 0, "mabab", 40);
    const struct model *model = finish_profile(profile);
    check_figures(&model->whole, 11, 70, 70);
    check_figures(&function_named(model, 'a')->figures, 5, 30, 70);
    check_figures(&function_named(model, 'b')->figures, 5, 40, 60);
    check_figures(ARC_FIGURES(arc_between(model, 'a', 'b')), 5, 40, 60);
    check_figures(ARC_FIGURES(arc_between(model, 0, 'm')), 1, 0, 70);

    struct adjacency callees = adjacency_of(model, CALLEES);
    size_t cycle_count = 0;
    const uint32_t *cycles = find_cycles(model, &callees, &cycle_count);
    CU_ASSERT_EQUAL(cycle_count, 1);
    CU_ASSERT_EQUAL(cycles[function_named(model, 'b') - model->functions], 0);
    CU_ASSERT_EQUAL(cycles[function_named(model, 'm') - model->functions], NO_INDEX);
}

static void test_entries_beyond_the_arcs_come_from_outside(void)
{
    struct profile *profile = start_profile(0);

    add_calls(profile, 0, 'm', 'c', 4);
    add_calls(profile, 0, 0, 'c', 9);
    const struct model *model = finish_profile(profile);
    check_figures(&function_named(model, 'c')->figures, 13, 0, 0);
    check_figures(ARC_FIGURES(arc_between(model, 0, 'c')), 9, 0, 0);
}

static struct table groups_of(const struct model *model, enum grouping grouping, char selected)
{
    bool is_selected[32] = {false};

    is_selected[function_named(model, selected) - model->functions] = true;
    return make_groups(model, grouping, is_selected);
}

static const struct figures *figures_of(const struct table *groups, const char *name)
{
    EACH (const struct group, group, groups)
        if (strstr(group->name, name))
            return &group->figures;
    CU_FAIL_FATAL("no such group");
    return &((struct group *)groups->records)->figures;
}

static void test_groups_share_out_one_row(void)
{
    struct profile *profile = start_profile(LABEL_THREAD);
    uint32_t first = add_thread(profile, 101, "outer");
    uint32_t second = add_thread(profile, 102, "outer" PATH_SEPARATOR "inner");

    for (int round = 0; round < 2; round++) {
        add_calls(profile, first, 'm', 'w', 3);
        add_calls(profile, second, 'm', 'w', 50);
        add_calls(profile, second, 0, 'w', 100);
        add_stack(profile, first, "mw", 5);
        add_stack(profile, second, "mw", 1);
        add_stack(profile, second, "mwx", 30);
        add_stack(profile, first, "m", 500);
    }
    const struct model *model = finish_profile(profile);
    struct table threads = groups_of(model, BY_THREAD, 'w');
    check_figures(figures_of(&threads, "tid 101"), 6, 10, 10);
    check_figures(figures_of(&threads, "tid 102"), 300, 2, 62);
    struct table regions = groups_of(model, BY_REGION, 'w');
    check_figures(figures_of(&regions, "outer"), 6, 10, 72);
    check_figures(figures_of(&regions, "outer > inner"), 300, 2, 62);
    struct table files = groups_of(model, BY_FILE, 'w');
    check_figures(figures_of(&files, "a.c"), 306, 12, 72);
}

static void test_a_diff_pairs_by_name(void)
{
    struct profile *before = start_profile(0);
    struct profile *after = start_profile(0);

    add_calls(before, 0, 0, 'g', 1);
    add_calls(before, 0, 0, 'k', 10);
    add_calls(after, 0, 0, 'k', 25);
    add_calls(after, 0, 0, 'n', 2);
    struct diff diff = diff_models(finish_profile(before), finish_profile(after));
    CU_ASSERT_EQUAL_FATAL(diff.count, 3);
    CU_ASSERT(diff.changes[0].ran[BEFORE] && !diff.changes[0].ran[AFTER]);
    CU_ASSERT_EQUAL(size_of_change(&diff.changes[1]).of[CALL_COUNT].value, 15);
    CU_ASSERT(!diff.changes[2].ran[BEFORE] && diff.changes[2].ran[AFTER]);
}

static const CU_TestInfo tests[] = {
    TEST(test_recursion_counts_once),
    TEST(test_entries_beyond_the_arcs_come_from_outside),
    TEST(test_groups_share_out_one_row),
    TEST(test_a_diff_pairs_by_name),
    CU_TEST_INFO_NULL,
};

SUITE("model", tests)
