#include "calls.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "lib/layout/abi.h"

/* A function is found by its place, or by its module and the name under which it was imported. */
struct function_key {
    uint64_t place, name_hash;
    uint32_t function; /* its index + 1 */
};

/* Entries minus incoming arcs. */
struct remainder {
    uint32_t function, thread;
    int64_t calls;
};

/* What is known of a place that a thread called. Many arcs share one, and working it out takes a
   search and two look-ups. */
struct target {
    uint64_t place, thread;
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

static uint32_t intern_function(struct call_graph *graph, uint64_t name_hash,
                                struct source_function function)
{
    struct function_key *key =
        table_intern(&graph->keys, &(struct function_key){function.place, name_hash, 0});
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
    return intern_function(graph, 0, function);
}

uint32_t call_graph_function(struct call_graph *graph, uint64_t place)
{
    return function_of(graph, place, range_at(graph, place), false);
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
    struct function_key wanted = {module, hash_string(name), 0};
    const struct function_key *known = table_find(&graph->keys, &wanted);
    if (known && known->function)
        return known->function - 1;

    if (module && (!range || (range->flags & FUNCTION_PLAIN))) {
        uint32_t index = function_of(graph, target, range, true);
        struct function_key *key = index == OUTSIDE ? NULL : table_intern(&graph->keys, &wanted);
        struct source_function *function = graph_function(graph, index);
        if (key && !function->is_named_by_import) {
            function->symbol = name;
            function->is_named_by_import = true;
            key->function = index + 1;
            return index;
        }
    }
    return intern_function(graph, wanted.name_hash,
                           (struct source_function){module, name, NULL, KIND_CODE, true});
}

/* A step inside one call of a source function, rather than a call of its own. */
static bool is_internal_step(const struct module_function *from, const struct module_function *to)
{
    return (from->flags & ARCTALLY_THUNK) ||
           ((to->flags & ARCTALLY_PART) && !(from->flags & ARCTALLY_PART));
}

static void add_to_remainder(struct table *remainders, uint32_t function, uint64_t thread,
                             uint64_t calls)
{
    struct remainder *remainder =
        table_intern(remainders, &(struct remainder){function, (uint32_t)thread, 0});
    if (remainder)
        remainder->calls = (int64_t)((uint64_t)remainder->calls + calls);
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
    struct target *target = table_intern(&reader->targets, (uint64_t[]){arc->target, arc->thread});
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

static void add_arc(struct arc_reader *reader, const struct total_arc *arc)
{
    struct call_graph *graph = reader->graph;
    struct target *target = find_target(reader, arc);
    if (!target || (target->range && (target->range->flags & ARCTALLY_EXCLUDED)))
        return;
    find_caller(reader, arc->site);
    struct call call = {
        .caller = reader->caller,
        .site = arc->site,
        .count = arc->count,
        .thread = (uint32_t)arc->thread,
    };

    const char *name = target->is_plain ? import_name(graph, arc->site) : "";
    if (name[0]) {
        call.callee = imported_function(graph, name, arc->target, target->range);
    } else {
        if (!target->function)
            target->function = function_of(graph, arc->target, target->range, true) + 1;
        call.callee = target->function - 1;
        target->calls += target->counts_entries ? arc->count : 0;
    }
    if (call.caller != call.callee || !reader->from || !target->range ||
        !is_internal_step(reader->from, target->range))
        table_append(&graph->calls, &call, 1);
}

static void add_arcs(struct call_graph *graph, struct table *remainders)
{
    const struct table *arcs = &graph->tally->arcs;
    struct arc_reader reader = {.graph = graph,
                                .targets = KEYED_TABLE(&graph->tally->zone, struct target, range)};

    table_reserve(&graph->calls, (size_t)arcs->count + remainders->count);
    EACH (const struct total_arc, arc, arcs)
        add_arc(&reader, arc);
    EACH (const struct target, target, &reader.targets)
        if (target->calls)
            add_to_remainder(remainders, target->function - 1, target->thread, -target->calls);
}

/* A coroutine can make a call in one thread's name and enter in another's, so a thread's remainder
   may be negative while the function's is right. */
static void add_outside_calls(struct call_graph *graph, const struct table *remainders)
{
    uint64_t *left = zone_take(&graph->tally->zone, graph->functions.count, sizeof *left);
    if (!left)
        return;
    EACH (const struct remainder, remainder, remainders)
        left[remainder->function] += (uint64_t)remainder->calls;

    EACH (const struct remainder, remainder, remainders) {
        uint64_t *function_left = &left[remainder->function];
        if ((int64_t)*function_left < 0 && -*function_left > graph->shortfall) {
            graph->shortfall = -*function_left;
            graph->most_overcalled = remainder->function;
        }
        if ((int64_t)*function_left <= 0 || remainder->calls <= 0)
            continue;
        struct call call = {
            .caller = OUTSIDE,
            .callee = remainder->function,
            .count = min_of(*function_left, (uint64_t)remainder->calls),
            .thread = remainder->thread,
        };
        *function_left -= call.count;
        table_append(&graph->calls, &call, 1);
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
        .keys = KEYED_TABLE(zone, struct function_key, function),
    };
    struct source_function outside = {.symbol = "", .kind = KIND_OUTSIDE};
    if (!table_append(&graph->functions, &outside, 1))
        return false;

    EACH (const struct total_entry, entry, &tally->entries)
        add_to_remainder(&remainders, call_graph_function(graph, entry->function), entry->thread,
                         entry->count);
    add_arcs(graph, &remainders);
    add_outside_calls(graph, &remainders);
    return !zone->exhausted;
}
