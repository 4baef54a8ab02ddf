#include "classic_view.h"

#include "lib/base/system.h"

void classic_view_init(struct classic_view *view, struct zone *zone, uint64_t text_start,
                       uint64_t text_end)
{
    *view = (struct classic_view){
        .zone = zone,
        .text_start = text_start / BIN_BYTES * BIN_BYTES,
        .text_end = round_up(text_end, BIN_BYTES),
        .arcs = KEYED_TABLE(zone, struct classic_arc, count),
        .bins = KEYED_TABLE(zone, struct classic_bin, nanoseconds),
    };
}

/* gprof gives a function at an odd address the last byte of the one before. */
void classic_view_add_time(struct classic_view *view, uint64_t function, uint64_t function_size,
                           uint64_t address, uint64_t nanoseconds)
{
    uint64_t start = function / BIN_BYTES * BIN_BYTES;
    uint64_t end = max_of((function + function_size) / BIN_BYTES * BIN_BYTES, start + BIN_BYTES);
    if (start < view->text_start || end > view->text_end)
        return;

    address = min_of(max_of(address / BIN_BYTES * BIN_BYTES, start), end - BIN_BYTES);
    struct classic_bin *bin = table_intern(&view->bins, &address);
    if (bin)
        *bin = (struct classic_bin){address, bin->nanoseconds + nanoseconds, start, end};
}

void classic_view_sort(struct classic_view *view)
{
    table_sort(&view->arcs);
    table_sort(&view->bins);
}

/* The range under whose symbol gprof should show `range`, or NULL for <outside>. */
static const struct module_function *shown_as(const struct description *description,
                                              const struct module_function *range)
{
    const struct module_function *source = range ? &description->functions[range->source] : NULL;
    return source && !(source->flags & FUNCTION_GPROF_BLIND) ? source : NULL;
}

static void add_calls(struct classic_view *view, const struct call_graph *graph, uint32_t module)
{
    const struct description *description = tally_module(graph->tally, module)->description;

    EACH (const struct call, call, &graph->calls) {
        const struct source_function *callee = graph_function(graph, call->callee);
        if (place_module(callee->place) != module || !shown_as(description, callee->range))
            continue;

        /* gprof drops an arc from outside its symbols, and the callee's count with it. */
        struct classic_arc key = {callee->range->address, description->info->outside, 0};
        const struct source_function *caller = graph_function(graph, call->caller);
        if (place_module(caller->place) == module && shown_as(description, caller->range)) {
            uint64_t site = place_address(call->site);
            bool is_inside = site - caller->range->address < caller->range->size;
            key.from = is_inside ? site : caller->range->address;
        }
        struct classic_arc *arc = table_intern(&view->arcs, &key);
        if (arc)
            arc->count += call->count;
    }
}

static void add_samples(struct classic_view *view, const struct tally *tally, uint32_t module)
{
    const struct description *description = tally_module(tally, module)->description;

    EACH (const struct total_frame, frame, &tally->frames) {
        if (!frame->nanoseconds || frame->use != FRAME_OF_CPU ||
            place_module(frame->place) != module)
            continue;
        uint64_t address = place_address(frame->place);
        const struct module_function *range = function_containing(description, address);
        const struct module_function *shown = shown_as(description, range);
        if (shown)
            classic_view_add_time(view, shown->address, shown->size,
                                  shown == range ? address : shown->address, frame->nanoseconds);
        else
            classic_view_add_time(view, description->info->outside, 0, 0, frame->nanoseconds);
    }
}

void classic_view_of_module(struct classic_view *view, const struct call_graph *graph,
                            uint32_t module)
{
    const struct module_info *info = tally_module(graph->tally, module)->description->info;

    classic_view_init(view, &graph->tally->zone, info->text_start, info->text_end);
    add_calls(view, graph, module);
    add_samples(view, graph->tally, module);
    classic_view_sort(view);
}

uint64_t *classic_view_ticks(const struct classic_view *view, uint64_t rate)
{
    uint64_t *ticks = zone_take(view->zone, view->bins.count, sizeof *ticks);
    const struct classic_bin *bins = view->bins.records;
    uint64_t period = NS_PER_SECOND / rate;
    uint64_t carried = 0;

    for (size_t i = 0; ticks && i < view->bins.count; i++) {
        if (i == 0 || bins[i].function_start != bins[i - 1].function_start)
            carried = period / 2;
        carried += bins[i].nanoseconds;
        ticks[i] = carried / period;
        carried %= period;
    }
    return ticks;
}
