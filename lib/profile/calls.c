#include "calls.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "lib/layout/abi.h"

#include <string.h>

struct known_function {
    uint64_t identity;
    uint32_t function; /* its index + 1 */
};

/* Entries minus incoming arcs. */
struct remainder {
    uint64_t function;
    int64_t calls;
    bool has_arcs;
};

/* What is known of a place that was called. Many arcs share one, and working it out takes a search
   and two look-ups. */
struct target {
    uint64_t place;
    const struct module_function *range;
    uint64_t calls;    /* those that its entry counter has counted too */
    uint32_t function; /* its index + 1, once a call has reached it by address */
    bool is_known, is_plain, counts_entries;
};

struct arc_reader {
    struct call_graph *graph;
    struct table targets;
    /* A function's sites mostly come one after another. */
    const struct module_function *from;
    uint64_t from_place;
    uint32_t caller;
};

uint64_t function_identity(const struct tally *tally, uint64_t place, const char *name)
{
    const struct tally_module *module = tally_module(tally, place_module(place));
    const uint64_t words[] = {module ? module->id_hash : 0, name[0] ? 0 : place_address(place),
                              stable_hash(name, strlen(name))};

    return stable_hash(words, sizeof words);
}

static uint32_t intern_function(struct call_graph *graph, struct source_function function)
{
    struct known_function *key = table_intern(&graph->keys, &function.identity);
    if (key && !key->function && table_append(&graph->functions, &function, 1))
        key->function = graph->functions.count;
    return key && key->function ? key->function - 1 : OUTSIDE;
}

static const struct module_function *range_at(const struct call_graph *graph, uint64_t place)
{
    return function_containing(tally_description(graph->tally, place), place_address(place));
}

static uint32_t function_of(struct call_graph *graph, uint64_t place,
                            const struct module_function *range, bool is_entry_point)
{
    uint32_t module = place_module(place);
    struct source_function function = {.place = place, .symbol = "", .kind = KIND_CODE};

    if (!module) {
        function.kind = place == PLACE_CUT_OFF     ? KIND_CUT_OFF
                        : place == PLACE_UNSAMPLED ? KIND_UNSAMPLED
                        : place == PLACE_RUNTIME   ? KIND_RUNTIME
                                                   : KIND_UNKNOWN;
        function.place = function.kind == KIND_UNKNOWN ? PLACE_UNKNOWN : place;
    } else if (range && (range->flags & ARCTALLY_OUTSIDE)) {
        return OUTSIDE;
    } else if (range) {
        const struct description *description = tally_description(graph->tally, place);
        function.range = &description->functions[range->source];
        function.place = make_place(module, function.range->address);
        function.symbol = description->strings + function.range->name;
    } else if (!is_entry_point) {
        function.kind = KIND_MODULE_REST;
        function.place = make_place(module, 0);
    }
    function.identity = function_identity(graph->tally, function.place, "");
    return intern_function(graph, function);
}

uint32_t call_graph_function(struct call_graph *graph, uint64_t place)
{
    return function_of(graph, place, range_at(graph, place), false);
}

void call_graph_add_uncalled(struct call_graph *graph)
{
    for (uint32_t number = 1; number <= graph->tally->modules.count; number++) {
        const struct description *description = tally_module(graph->tally, number)->description;
        for (size_t i = 0; description && i < description->function_count; i++)
            if (is_instrumented(&description->functions[i]))
                call_graph_function(graph, make_place(number, description->functions[i].address));
    }
}

static const char *import_name(const struct call_graph *graph, uint64_t site_place)
{
    const struct description *description = tally_description(graph->tally, site_place);
    const struct module_site *site = site_at(description, place_address(site_place));
    if (!site || site->kind != SITE_IMPORT)
        return "";
    return description->strings + description->imports[site->import_index].name;
}

/* Plain code goes by the name that was called: memcpy, and not the variant that an ifunc chose. */
static uint32_t imported_function(struct call_graph *graph, const char *name, uint64_t target,
                                  const struct module_function *range)
{
    uint64_t module = make_place(place_module(target), 0);
    uint64_t wanted = function_identity(graph->tally, module, name);
    const struct known_function *known = table_find(&graph->keys, &wanted);
    if (known && known->function)
        return known->function - 1;

    if (module && (!range || (range->flags & FUNCTION_PLAIN))) {
        uint32_t index = function_of(graph, target, range, true);
        struct known_function *key = index == OUTSIDE ? NULL : table_intern(&graph->keys, &wanted);
        struct source_function *function = graph_function(graph, index);
        if (key && !function->is_named_by_import) {
            function->symbol = name;
            function->is_named_by_import = true;
            key->function = index + 1;
            return index;
        }
    }
    return intern_function(graph,
                           (struct source_function){wanted, module, name, NULL, KIND_CODE, true});
}

/* A step inside one call of a source function, rather than a call of its own. */
static bool is_internal_step(const struct module_function *from, const struct module_function *to)
{
    return (from->flags & ARCTALLY_THUNK) ||
           ((to->flags & ARCTALLY_PART) && !(from->flags & ARCTALLY_PART));
}

static void add_to_remainder(struct table *remainders, uint64_t function, uint64_t calls,
                             bool is_of_arcs)
{
    struct remainder *remainder = table_intern(remainders, &function);
    if (!remainder)
        return;
    remainder->calls = (int64_t)((uint64_t)remainder->calls + calls);
    remainder->has_arcs |= is_of_arcs;
}

static void find_caller(struct arc_reader *reader, uint64_t site)
{
    if (reader->from && site - reader->from_place < reader->from->size)
        return;
    reader->from = range_at(reader->graph, site);
    reader->from_place = reader->from ? make_place(place_module(site), reader->from->address) : 0;
    reader->caller = function_of(reader->graph, site, reader->from, false);
}

static struct target *find_target(struct arc_reader *reader, const struct total_arc *arc)
{
    struct target *target = table_intern(&reader->targets, &arc->target);
    if (!target || target->is_known)
        return target;

    const struct module_function *to = range_at(reader->graph, arc->target);
    target->range = to;
    target->is_known = true;
    target->is_plain = !to || (to->flags & (FUNCTION_PLAIN | ARCTALLY_RESOLVER));
    target->counts_entries = to && to->address == place_address(arc->target) &&
                             (to->counter != NO_INDEX || (to->flags & ARCTALLY_UNHOOKED));
    return target;
}

static struct arc_use add_arc(struct arc_reader *reader, const struct total_arc *arc)
{
    struct call_graph *graph = reader->graph;
    struct arc_use use = {NO_INDEX, NO_INDEX};
    struct target *target = find_target(reader, arc);
    if (!target || (target->range && (target->range->flags & ARCTALLY_EXCLUDED)))
        return use;
    find_caller(reader, arc->site);
    struct call call = {
        .caller = reader->caller,
        .site = arc->site,
        .count = arc->count,
    };

    const char *name = target->is_plain ? import_name(graph, arc->site) : "";
    if (name[0]) {
        call.callee = imported_function(graph, name, arc->target, target->range);
    } else {
        if (!target->function)
            target->function = function_of(graph, arc->target, target->range, true) + 1;
        call.callee = target->function - 1;
        target->calls += target->counts_entries ? arc->count : 0;
        use.entered = target->counts_entries ? call.callee : NO_INDEX;
    }
    if (call.caller != call.callee || !reader->from || !target->range ||
        !is_internal_step(reader->from, target->range))
        use.callee = table_append(&graph->calls, &call, 1) ? call.callee : NO_INDEX;
    return use;
}

static void add_arcs(struct call_graph *graph, struct table *remainders)
{
    const struct table *arcs = &graph->tally->arcs;
    struct arc_reader reader = {.graph = graph,
                                .targets = KEYED_TABLE(&graph->tally->zone, struct target, range)};

    table_reserve(&graph->calls, (size_t)arcs->count + remainders->count);
    if (graph->tally->keeps_counts_by_thread)
        graph->arc_uses = zone_take(&graph->tally->zone, arcs->count, sizeof *graph->arc_uses);
    EACH (const struct total_arc, arc, arcs) {
        if (table_index(arcs, arc) + PREFETCH_DISTANCE < arcs->count)
            table_prefetch(&reader.targets, &arc[PREFETCH_DISTANCE].target);
        struct arc_use use = add_arc(&reader, arc);
        if (graph->arc_uses)
            graph->arc_uses[table_index(arcs, arc)] = use;
    }
    EACH (const struct target, target, &reader.targets)
        if (target->calls)
            add_to_remainder(remainders, target->function - 1, -target->calls, true);
}

/* A flat log lists a function with no entries if it was counted, but not called in the interval. */
static void add_outside_calls(struct call_graph *graph, const struct table *remainders)
{
    EACH (const struct remainder, remainder, remainders) {
        uint32_t function = (uint32_t)remainder->function;
        uint64_t calls = (uint64_t)remainder->calls;
        if (remainder->calls < 0 && -calls > graph->shortfall) {
            graph->shortfall = -calls;
            graph->most_overcalled = function;
        }
        if (remainder->calls > 0 || (!calls && !remainder->has_arcs))
            table_append(&graph->calls, &(struct call){OUTSIDE, function, 0, calls}, 1);
    }
}

bool call_graph_build(struct call_graph *graph, struct tally *tally)
{
    struct zone *zone = &tally->zone;
    struct table remainders = KEYED_TABLE(zone, struct remainder, calls);

    *graph = (struct call_graph){
        .tally = tally,
        .functions = LIST(zone, struct source_function),
        .calls = LIST(zone, struct call),
        .keys = KEYED_TABLE(zone, struct known_function, function),
    };
    struct source_function outside = {.symbol = "", .kind = KIND_OUTSIDE};
    if (!table_append(&graph->functions, &outside, 1))
        return false;

    EACH (const struct total_entry, entry, &tally->entries)
        add_to_remainder(&remainders, call_graph_function(graph, entry->function), entry->count,
                         false);
    add_arcs(graph, &remainders);
    add_outside_calls(graph, &remainders);
    return !zone->exhausted;
}
