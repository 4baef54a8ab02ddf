#include "unit.h"

#include "lib/store/directory.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

enum { THREADS = 4, CHUNKS_EACH = 400 };

static struct bytes arena_file(void)
{
    char name[ARENA_NAME_SIZE];
    arena_file_name(arena->id, name);
    return read_test_file(name);
}

static bool is_filled_with(const unsigned char *bytes, size_t size, unsigned char value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static struct taker {
    uint64_t sizes[CHUNKS_EACH];
    arena_ref refs[CHUNKS_EACH];
    unsigned char mark;
    bool saw_dirt;
} takers[THREADS];

static void *take_chunks(void *argument)
{
    struct taker *taker = argument;
    for (size_t i = 0; i < CHUNKS_EACH; i++) {
        taker->refs[i] = arena_take(CHUNK_COUNTERS, 0, 0, taker->sizes[i]);
        taker->saw_dirt |= !is_filled_with(arena_at(taker->refs[i]), taker->sizes[i], 0);
        memset(arena_at(taker->refs[i]), taker->mark, taker->sizes[i]);
    }
    return NULL;
}

static void threads_get_separate_chunks_as_the_file_grows(void)
{
    pthread_t threads[THREADS];

    start_lane();
    for (size_t t = 0; t < THREADS; t++) {
        takers[t].mark = (unsigned char)(t + 1);
        for (size_t i = 0; i < CHUNKS_EACH; i++)
            takers[t].sizes[i] = 1 + random_below(i % 100 ? 20000 : 3000000);
    }
    for (size_t t = 0; t < THREADS; t++)
        pthread_create(&threads[t], NULL, take_chunks, &takers[t]);
    for (size_t t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);

    const unsigned char *file = arena_file().data;
    for (size_t t = 0; t < THREADS; t++) {
        CU_ASSERT_FALSE(takers[t].saw_dirt);
        for (size_t i = 0; i < CHUNKS_EACH; i++)
            CU_ASSERT(is_filled_with(file + takers[t].refs[i], takers[t].sizes[i], takers[t].mark));
    }
}

static void it_grows_again_after_shrinking(void)
{
    start_lane();
    arena_shrink();
    CU_ASSERT(arena_file().size <= 8192);

    arena_ref ref = arena_take(CHUNK_COUNTERS, 0, 0, 100000);
    CU_ASSERT_FATAL(ref != 0);
    memset(arena_at(ref), 7, 100000);
    CU_ASSERT(is_filled_with((const unsigned char *)arena_file().data + ref, 100000, 7));
}

static void it_stays_under_the_file_size_limit(void)
{
    enum { LIMIT = 100000 };
    size_t taken = 0;

    setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT});
    start_lane();
    while (arena_take(CHUNK_COUNTERS, 0, 0, 1000))
        taken += 1000;
    CU_ASSERT(taken > LIMIT / 2 && taken < LIMIT);
    CU_ASSERT_EQUAL(arena->store_error, EFBIG);
}

static const CU_TestInfo tests[] = {
    TEST(threads_get_separate_chunks_as_the_file_grows),
    TEST(it_grows_again_after_shrinking),
    TEST(it_stays_under_the_file_size_limit),
    CU_TEST_INFO_NULL,
};

SUITE("arena", tests)
