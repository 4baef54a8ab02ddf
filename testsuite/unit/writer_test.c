/* The classic writers against a model. The files are decoded here by their published offsets, and
   not through the writers' own structures. */
#include "unit.h"

#include "lib/profile/gmon.h"
#include "lib/profile/mon.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { TEXT = 0x1000, FUNCTIONS = 60, SPACING = 101, TEXT_END = TEXT + FUNCTIONS * SPACING };

struct figures {
    uint64_t calls, ticks;
};

static struct zone zone;

static uint64_t field(struct bytes file, size_t offset, size_t size)
{
    uint64_t value = 0;
    CU_ASSERT_FATAL(offset + size <= file.size);
    memcpy(&value, (const char *)file.data + offset, size);
    return value;
}

/* As gprof sees it: half the functions start at odd addresses, and own the bin that they start in.
 */
static size_t owner_of_bin(uint64_t address)
{
    return (address + 1 - TEXT) / SPACING;
}

/* Some counts pass 32 bits, and some bins 16. */
static struct classic_view random_view(struct figures *model, uint64_t rate)
{
    struct classic_view view;

    classic_view_init(&view, &zone, TEXT, TEXT_END);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        uint64_t function = TEXT + i * SPACING;
        uint64_t nanoseconds = 0;
        for (uint64_t n = random_below(5); n > 0; n--) {
            uint64_t more = random_below(NS_PER_SECOND / rate * (i % 4 ? 3 : 300000));
            classic_view_add_time(&view, function, SPACING, function + random_below(SPACING), more);
            nanoseconds += more;
            struct classic_arc *arc =
                table_intern(&view.arcs, &(struct classic_arc){function, TEXT + n, 0});
            model[i].calls += arc->count = 1 + random_below(UINT64_C(1) << (i % 3 ? 8 : 35));
        }
        model[i].ticks = (nanoseconds + NS_PER_SECOND / rate / 2) / (NS_PER_SECOND / rate);
    }
    classic_view_sort(&view);
    return view;
}

static struct bytes written(void (*write)(struct output *, const struct classic_view *),
                            const struct classic_view *view)
{
    struct output output;
    output_begin(&output, &zone, test_directory(), "out");
    write(&output, view);
    CU_ASSERT_FATAL(output_finish(&output) == 0);
    return read_test_file("out");
}

static void add_bins(struct figures *found, struct bytes file, size_t at, uint64_t low,
                     size_t count)
{
    for (size_t bin = 0; bin < count; bin++)
        if (field(file, at + 2 * bin, 2))
            found[owner_of_bin(low + 2 * bin)].ticks += field(file, at + 2 * bin, 2);
}

static void decode_gmon(struct bytes file, struct figures *found)
{
    CU_ASSERT(memcmp(file.data, "gmon\1\0\0\0", 8) == 0);
    for (size_t at = 20; at < file.size;) {
        if (field(file, at, 1) == 1) {
            found[(field(file, at + 9, 8) - TEXT) / SPACING].calls += field(file, at + 17, 4);
            at += 21;
            continue;
        }
        uint64_t low = field(file, at + 1, 8);
        uint64_t bins = field(file, at + 17, 4);
        CU_ASSERT_FATAL(field(file, at, 1) == 0 && field(file, at + 9, 8) == low + 2 * bins);
        CU_ASSERT(low % (2 * bins) == 0 && field(file, at + 21, 4) == GMON_RATE);
        add_bins(found, file, at + 41, low, bins);
        at += 41 + 2 * bins;
    }
}

static void decode_mon(struct bytes file, struct figures *found)
{
    uint64_t records = field(file, 16, 8);
    size_t bins = 24 + 16 * records;

    CU_ASSERT(field(file, 0, 8) == TEXT && field(file, 8, 8) == TEXT_END);
    CU_ASSERT_FATAL(file.size == bins + TEXT_END - TEXT);
    CU_ASSERT(field(file, bins - 16, 8) == 0 && field(file, bins - 8, 8) == 0);
    for (size_t at = 24; at + 16 < bins; at += 16) {
        CU_ASSERT_FATAL((field(file, at, 8) - TEXT) % SPACING == 1);
        found[(field(file, at, 8) - TEXT) / SPACING].calls = field(file, at + 8, 8);
    }
    add_bins(found, file, bins, TEXT, (TEXT_END - TEXT) / 2);
}

static void check_writer(void (*write)(struct output *, const struct classic_view *),
                         void (*decode)(struct bytes, struct figures *), uint64_t rate)
{
    for (int round = 0; round < 100; round++) {
        struct figures model[FUNCTIONS] = {{0}};
        struct figures found[FUNCTIONS] = {{0}};
        struct classic_view view = random_view(model, rate);
        decode(written(write, &view), found);
        CU_ASSERT(memcmp(model, found, sizeof model) == 0);
    }
}

static void gmon_matches_the_model(void)
{
    check_writer(gmon_write, decode_gmon, GMON_RATE);
}

static void mon_matches_the_model(void)
{
    check_writer(mon_write, decode_mon, MON_RATE);
}

static void an_empty_gmon_has_one_record_of_each_kind(void)
{
    struct classic_view view;
    classic_view_init(&view, &zone, TEXT, TEXT_END);
    CU_ASSERT_EQUAL(written(gmon_write, &view).size, 20 + 41 + 2 * GMON_RANGE_BINS + 21);
}

static void a_mon_that_is_cut_is_refused(void)
{
    struct figures model[FUNCTIONS] = {{0}};
    struct classic_view view = random_view(model, MON_RATE);
    struct bytes file = written(mon_write, &view);
    struct failure failure;
    struct mon_file mon;

    CU_ASSERT(mon_parse(&mon, file, &failure));
    size_t accepted = 0;
    while (file.size-- > 1) {
        if (mon_parse(&mon, file, &failure))
            accepted++;
        else
            CU_ASSERT_FATAL(strstr(failure.message, "cut off") != NULL);
    }
    CU_ASSERT_EQUAL(accepted, 3); /* these read as bins of 4, 8 and 16 bytes */
}

static void a_failed_write_leaves_the_old_file(void)
{
    static const char large[5000];
    int directory = test_directory();

    CU_ASSERT_EQUAL(write_whole_file(&zone, directory, "out", (struct bytes){"old", 3}), 0);
    CU_ASSERT_EQUAL(symlinkat("out", directory, "link"), 0);
    CU_ASSERT_EQUAL(write_whole_file(&zone, directory, "link", (struct bytes){"new!", 4}), -EEXIST);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
    CU_ASSERT_EQUAL(write_whole_file(&zone, directory, "out", (struct bytes){large, sizeof large}),
                    -EFBIG);
    CU_ASSERT_EQUAL(read_test_file("out").size, 3);
}

static const CU_TestInfo tests[] = {
    TEST(gmon_matches_the_model),
    TEST(mon_matches_the_model),
    TEST(an_empty_gmon_has_one_record_of_each_kind),
    TEST(a_mon_that_is_cut_is_refused),
    TEST(a_failed_write_leaves_the_old_file),
    CU_TEST_INFO_NULL,
};

SUITE("writers", tests)
