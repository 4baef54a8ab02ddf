/* What the unit tests share. */
#ifndef ARCTALLY_TESTSUITE_UNIT_H
#define ARCTALLY_TESTSUITE_UNIT_H

#include "lib/profile/tables_file.h"
#include "lib/store/arena.h"

#include <CUnit/CUnit.h>

struct unit_suite {
    const char *name;
    const CU_TestInfo *tests; /* ended by CU_TEST_INFO_NULL */
    const struct unit_suite *next;
};

void add_suite(struct unit_suite *suite);

/* Each file of tests ends with this. */
#define SUITE(suite_name, list)                                                                    \
    __attribute__((constructor)) static void register_suite(void)                                  \
    {                                                                                              \
        static struct unit_suite suite = {.name = (suite_name), .tests = (list)};                  \
        add_suite(&suite);                                                                         \
    }

#define TEST(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

/* A fixed sequence, so that a failure can be repeated. */
uint64_t random_below(uint64_t limit);

/* Each test runs in a process of its own, in an empty directory that is removed afterwards. */
int test_directory(void);
struct bytes read_test_file(const char *name);

/* Creates the arena, in a file, and a lane in it. */
struct arena_lane *start_lane(void);

#endif
