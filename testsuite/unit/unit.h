/* What the unit tests share. */
#ifndef ARCTALLY_TESTSUITE_UNIT_H
#define ARCTALLY_TESTSUITE_UNIT_H

#include "lib/profile/tables_file.h"
#include "lib/store/arena.h"

#include <CUnit/CUnit.h>

extern CU_TestInfo arena_tests[], graph_chain_tests[], pool_tests[], stacks_tests[], table_tests[],
    writer_tests[];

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
