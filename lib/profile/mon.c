#include "mon.h"

#include "lib/base/system.h"

#include <string.h>

enum { WIDEST_BIN = 16 };

static struct table counts_by_function(const struct classic_view *view)
{
    struct table counts = KEYED_TABLE(view->zone, struct mon_count, calls);

    EACH (const struct classic_arc, arc, &view->arcs) {
        struct mon_count *count = table_intern(&counts, &(uint64_t){arc->to + 1});
        if (count)
            count->calls += arc->count;
    }
    table_intern(&counts, &(uint64_t){0});
    return counts;
}

struct histogram {
    struct output *output;
    uint64_t file_offset, low;
    uint64_t next; /* no bin below this address may be written any more */
};

static void write_bin(struct histogram *histogram, uint64_t address, uint64_t ticks)
{
    uint16_t bin = (uint16_t)min_of(ticks, UINT16_MAX);
    if (address < histogram->next)
        return;
    output_skip_to(histogram->output, histogram->file_offset + address - histogram->low);
    output_write(histogram->output, &bin, sizeof bin);
    histogram->next = address + BIN_BYTES;
}

/* If any bin would overflow, the function's time is spread over it from its start. */
static void write_function(struct histogram *histogram, const struct classic_bin *bins,
                           const uint64_t *ticks, size_t count)
{
    uint64_t total = 0;
    bool overflows = false;

    for (size_t i = 0; i < count; i++) {
        total += ticks[i];
        overflows |= ticks[i] > UINT16_MAX;
    }
    for (size_t i = 0; i < count && !overflows; i++)
        write_bin(histogram, bins[i].address, ticks[i]);
    for (uint64_t address = bins->function_start;
         overflows && total && address < bins->function_end; address += BIN_BYTES) {
        write_bin(histogram, address, total);
        total -= min_of(total, UINT16_MAX);
    }
}

void mon_write(struct output *output, const struct classic_view *view)
{
    const struct classic_bin *bins = view->bins.records;
    uint64_t *ticks = classic_view_ticks(view, MON_RATE);
    struct table counts = counts_by_function(view);
    struct mon_header header = {view->text_start, view->text_end, counts.count};
    size_t counts_size = counts.count * sizeof(struct mon_count);
    struct histogram histogram = {output, sizeof header + counts_size, header.low, header.low};

    if (view->zone->exhausted) {
        output_fail(output, -ENOMEM);
        return;
    }
    output_write(output, &header, sizeof header);
    output_write(output, counts.records, counts_size);
    for (size_t first = 0, end = 0; first < view->bins.count; first = end) {
        while (end < view->bins.count && bins[end].function_start == bins[first].function_start)
            end++;
        write_function(&histogram, &bins[first], &ticks[first], end - first);
    }
    output_skip_to(output, histogram.file_offset + header.high - header.low);
}

bool mon_parse(struct mon_file *mon, struct bytes file, struct failure *failure)
{
    const struct mon_header *header = file.data;

    if (file.size == 0)
        return fail(failure, "the file is empty");
    if (file.size >= 4 && memcmp(file.data, "gmon", 4) == 0)
        return fail(failure, "this is a gmon.out, which gprof reads, and not a mon.out");
    if (file.size < sizeof *header)
        return fail(failure, "the file is cut off (truncated) after %lu bytes", file.size);
    if (header->low >= header->high || header->high != place_address(header->high) ||
        header->high - header->low > UINT32_MAX)
        return fail(failure, "not a mon.out: its header holds no range of addresses");

    size_t rest = file.size - sizeof *header;
    if (header->count_records > rest / sizeof *mon->counts)
        return fail(failure, "the file is cut off (truncated): it lacks some of its %lu counts",
                    header->count_records);
    rest -= header->count_records * sizeof *mon->counts;
    mon->header = header;
    mon->counts = (const void *)(header + 1);
    mon->bins = (const void *)(mon->counts + header->count_records);
    mon->bin_count = rest / sizeof *mon->bins;

    /* The layout has no length field: a bin's width follows from the size of the file. */
    uint64_t span = header->high - header->low;
    for (mon->bin_width = BIN_BYTES; mon->bin_width <= WIDEST_BIN; mon->bin_width *= 2)
        if (rest == round_up(span, mon->bin_width) / mon->bin_width * sizeof *mon->bins)
            return true;
    if (rest > span)
        return fail(failure, "not a mon.out: it is longer than its range of addresses allows");
    return fail(failure, "the file is cut off (truncated): it has %lu of %lu bytes of samples",
                rest, span);
}
