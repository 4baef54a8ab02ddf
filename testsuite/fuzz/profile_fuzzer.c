/* Reads any bytes as a profile, and takes what opens through the call graph, the classic writers
   and compacting. An input is a module file and then an arena or a total; the first one's header
   says where it ends. */
#include "lib/base/system.h"
#include "lib/profile/gmon.h"
#include "lib/profile/mon.h"
#include "lib/profile/total.h"
#include "lib/store/arena_reader.h"

#include <stdlib.h>
#include <string.h>

/* A block of just that size, so that the sanitizer sees any read past it. */
static struct bytes exact_copy(struct zone *zone, const uint8_t *data, size_t size)
{
    return (struct bytes){memcpy(zone_take(zone, size, 1), data, size), size};
}

static void write_nowhere(const struct classic_view *view,
                          void (*write)(struct output *, const struct classic_view *))
{
    static char buffer[OUTPUT_BUFFER_SIZE];
    static int nowhere;

    if (!nowhere)
        nowhere = open_at(AT_FDCWD, "/dev/null", O_WRONLY);
    write(&(struct output){.fd = nowhere, .buffer = buffer, .limit = 1 << 20}, view);
}

static uint64_t calls_in(const struct tally *tally)
{
    uint64_t calls = 0;
    EACH (const struct total_arc, arc, &tally->arcs)
        calls += arc->count;
    return calls;
}

/* What compacting writes has to open again. */
static void check_round_trip(struct tally *tally)
{
    struct table file = LIST(&tally->zone, char);
    struct table_view absorbed;
    struct failure failure;
    struct tally again;

    tally_init(&again);
    again.thread_limit = SIZE_MAX;
    if (total_assemble(tally, &LIST(&tally->zone, uint64_t), &file) != 0 ||
        !total_parse(&again, (struct bytes){file.records, file.count}, &absorbed, &failure) ||
        calls_in(&again) != calls_in(tally))
        abort();
    tally_release(&again);
}

static void use(struct tally *tally, uint32_t described)
{
    struct call_graph graph;
    struct classic_view view;

    if (!call_graph_build(&graph, tally))
        return;
    EACH (const struct total_frame, frame, &tally->frames)
        if (strlen(graph_function(&graph, call_graph_function(&graph, frame->place))->symbol) >=
            TABLES_SIZE_LIMIT)
            abort();
    if (described) {
        classic_view_of_module(&view, &graph, described);
        write_nowhere(&view, gmon_write);
        write_nowhere(&view, mon_write);
    }
    check_round_trip(tally);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tables_header first = {0};
    struct description description;
    struct table_view absorbed;
    struct failure failure;
    struct tally tally;
    uint32_t described = 0;

    memcpy(&first, data, min_of(size, sizeof first));
    size_t split = min_of(size, first.size);
    tally_init(&tally);
    tally.thread_limit = 4;
    tally.keeps_counts_by_thread = true;
    if (description_parse(&tally.zone, &description, exact_copy(&tally.zone, data, split),
                          &failure)) {
        described = tally_add_module(&tally, &description.info->id, "", 0);
        tally_module(&tally, described)->description = &description;
    }

    struct bytes rest = exact_copy(&tally.zone, data + split, size - split);
    if (check_prefix(rest, FILE_TOTAL, sizeof first, &failure)
            ? total_parse(&tally, rest, &absorbed, &failure)
            : arena_parse(&tally, rest, size % 2, &failure))
        use(&tally, described);
    tally_release(&tally);
    return 0;
}
