#include "unit.h"

#include "tool/symbols/source_cache.h"
#include "tool/symbols/source_file.h"

#include <malloc.h>
#include <unistd.h>

enum { WARM_UP_ROUNDS = 20, ROUNDS = 100 };

static void read_binary(const char *path)
{
    struct zone zone = {0};
    struct binary binary;
    struct failure failure;
    struct source_cache *cache = source_cache_new();
    struct table addresses = LIST(&zone, uint64_t);

    CU_ASSERT_FATAL(binary_open(&binary, path, NULL, &failure));
    const struct description *description = binary_describe(&binary, true, &zone);
    CU_ASSERT_FATAL(description && description->function_count > 0);
    const struct module_function *last = &description->functions[description->function_count - 1];
    table_append(&addresses, &last->address, 1);
    source_cache_resolve(cache, source_cache_module(cache, &binary.id), path, &addresses);
    source_cache_free(cache);
    binary_close(&binary);
    zone_release(&zone);
}

static void read_everything(void)
{
    const struct module_id other = {.size = 1};
    struct zone zone = {0};
    struct binary binary;
    struct source_file source;
    struct failure failure;

    read_binary("/proc/self/exe");
    read_binary("linux-vdso.so.1");
    CU_ASSERT_FALSE(binary_open(&binary, "/proc/self/exe", &other, &failure));
    CU_ASSERT_FALSE(binary_open(&binary, "linux-vdso.so.1", &other, &failure));
    CU_ASSERT_FALSE(binary_open(&binary, "/etc/passwd", NULL, &failure));
    CU_ASSERT_TRUE(source_file_read(&source, "/absent/passwd", "/etc", &zone));
    zone_release(&zone);
}

static int lowest_free_descriptor(void)
{
    int fd = test_directory();
    close(fd);
    return fd;
}

/* malloc's caches count as in use, so the total may vary by less than one block a round. */
static void reading_again_takes_no_more_memory_or_descriptors(void)
{
    enum { SMALLEST_BLOCK = 32 };

    for (int i = 0; i < WARM_UP_ROUNDS; i++)
        read_everything();
    size_t in_use = mallinfo2().uordblks;
    int descriptor = lowest_free_descriptor();
    for (int i = 0; i < ROUNDS; i++)
        read_everything();
    CU_ASSERT(mallinfo2().uordblks < in_use + (size_t)ROUNDS * SMALLEST_BLOCK);
    CU_ASSERT_EQUAL(lowest_free_descriptor(), descriptor);
}

static const CU_TestInfo tests[] = {
    TEST(reading_again_takes_no_more_memory_or_descriptors),
    CU_TEST_INFO_NULL,
};

SUITE("binary", tests)
