/* usage: unit-tests --list | SUITE.TEST */
#include "unit.h"

#include "lib/store/arena_file.h"

#include "lib/base/hash.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>

static char directory_path[PATH_MAX];
static const struct unit_suite *suites;

void add_suite(struct unit_suite *suite)
{
    suite->next = suites;
    suites = suite;
}

uint64_t random_below(uint64_t limit)
{
    static uint64_t position;
    return hash_word(20261225, position++) % limit;
}

int test_directory(void)
{
    return open_at(AT_FDCWD, directory_path, O_RDONLY | O_DIRECTORY);
}

struct bytes read_test_file(const char *name)
{
    static struct zone zone;
    struct stat status;

    int fd = open_at(test_directory(), name, O_RDONLY);
    CU_ASSERT_FATAL(status_at(fd, "", &status) == 0);
    void *data = zone_take(&zone, (size_t)status.st_size, 1);
    CU_ASSERT_FATAL(read_exactly(fd, data, (size_t)status.st_size, 0) == 0);
    return (struct bytes){data, (size_t)status.st_size};
}

struct arena_lane *start_lane(void)
{
    CU_ASSERT_FATAL(arena_create(test_directory(), directory_path, 0) == 0);
    struct arena_lane *lane = arena_at(arena_take(CHUNK_LANE, 0, 0, sizeof *lane));
    lane->number = 1;
    return lane;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int run_test(const char *suite_name, const CU_TestInfo *test)
{
    const char *parent = getenv("TMPDIR");
    snprintf(directory_path, sizeof directory_path, "%s/arctally-unit-XXXXXX",
             parent ? parent : "/tmp");
    if (!mkdtemp(directory_path) || CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;

    CU_add_test(CU_add_suite(suite_name, NULL, NULL), test->pName, test->pTestFunc);
    CU_basic_run_tests();
    nftw(directory_path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return CU_get_number_of_failures() || !CU_get_number_of_asserts() ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    bool lists = argc == 2 && strcmp(argv[1], "--list") == 0;

    for (const struct unit_suite *suite = suites; argc == 2 && suite; suite = suite->next)
        for (const CU_TestInfo *test = suite->tests; test->pName; test++) {
            char name[128];
            snprintf(name, sizeof name, "%s.%s", suite->name, test->pName);
            if (lists)
                puts(name);
            else if (strcmp(name, argv[1]) == 0)
                return run_test(suite->name, test);
        }
    return lists ? EXIT_SUCCESS : EXIT_FAILURE;
}
