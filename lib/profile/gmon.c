#include "gmon.h"

#include "lib/base/system.h"

/* Counts that take more repeated records than this can only come from a damaged profile. */
enum { MAX_REPEATS = 1 << 16 };

/* The ranges that hold time or a call site: line mode knows no line outside a range. gprof wants at
   least one. */
static struct table ranges_in_use(const struct classic_view *view)
{
    struct table ranges = LIST(view->zone, uint64_t);
    ranges.key_size = sizeof(uint64_t);

    table_intern(&ranges, &(uint64_t){view->text_start / GMON_RANGE_BYTES});
    EACH (const struct classic_bin, bin, &view->bins)
        table_intern(&ranges, &(uint64_t){bin->address / GMON_RANGE_BYTES});
    EACH (const struct classic_arc, arc, &view->arcs) {
        table_intern(&ranges, &(uint64_t){arc->from / GMON_RANGE_BYTES});
        table_intern(&ranges, &(uint64_t){arc->to / GMON_RANGE_BYTES});
    }
    table_sort(&ranges);
    return ranges;
}

/* Repeats the record until the ticks are used up: gprof adds records of one range. */
static void write_range(struct output *output, uint64_t low, const struct classic_bin *bins,
                        uint64_t *ticks, size_t count)
{
    bool has_more = true;
    for (int repeats = 0; has_more && repeats < MAX_REPEATS; repeats++) {
        struct gmon_histogram record = {
            GMON_HISTOGRAM,
            low,
            low + GMON_RANGE_BYTES,
            GMON_RANGE_BINS,
            GMON_RATE,
            "seconds",
            's',
            {0},
        };
        has_more = false;
        for (size_t i = 0; i < count; i++) {
            uint16_t part = (uint16_t)min_of(ticks[i], UINT16_MAX);
            record.bins[(bins[i].address - low) / BIN_BYTES] = part;
            ticks[i] -= part;
            has_more |= ticks[i] > 0;
        }
        output_write(output, &record, sizeof record);
    }
}

static void write_arc(struct output *output, struct classic_arc arc)
{
    if (arc.count / UINT32_MAX > MAX_REPEATS)
        output_fail(output, -EOVERFLOW);
    while (!output->error) {
        struct gmon_arc record = {GMON_ARC, arc.from, arc.to,
                                  (uint32_t)min_of(arc.count, UINT32_MAX)};
        output_write(output, &record, sizeof record);
        arc.count -= record.count;
        if (arc.count == 0)
            break;
    }
}

void gmon_write(struct output *output, const struct classic_view *view)
{
    static const struct gmon_header header = {{'g', 'm', 'o', 'n'}, 1, {0}};
    const struct classic_bin *bins = view->bins.records;
    uint64_t *ticks = classic_view_ticks(view, GMON_RATE);
    struct table ranges = ranges_in_use(view);

    if (view->zone->exhausted) {
        output_fail(output, -ENOMEM);
        return;
    }
    output_write(output, &header, sizeof header);
    size_t end = 0;
    EACH (const uint64_t, range, &ranges) {
        size_t first = end;
        while (end < view->bins.count && bins[end].address / GMON_RANGE_BYTES == *range)
            end++;
        write_range(output, *range * GMON_RANGE_BYTES, end > first ? &bins[first] : NULL,
                    &ticks[first], end - first);
    }
    EACH (const struct classic_arc, arc, &view->arcs)
        write_arc(output, *arc);
    if (view->arcs.count == 0) /* without any, gprof fails */
        write_arc(output, (struct classic_arc){0});
}
