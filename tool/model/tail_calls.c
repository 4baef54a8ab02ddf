/* A call that enters a function leaves it by each of its tail calls with the odds that the counts
   give. A path's weight is the calls that enter it, times the odds of each of its steps. */
#include "tail_calls.h"

#include "tool/util/memory.h"

/* A frame's place is the last byte of its call instruction, or of padding and that. */
enum { LONGEST_CALL = 16 };
/* These bound the search in a dense web of tail calls, such as a threaded interpreter's. */
enum { MOST_ARCS_BACK = 1 << 14, MOST_STEPS = 1 << 12, LONGEST_PATH = 64, LEAST_WEIGHT = 1000 };
/* How many functions may hand on a pointer, for its source to be sought. */
enum { MOST_HANDINGS = 4 };

/* Stands for any function that is not instrumented, as the goal of a search. */
#define ANY_PLAIN NO_INDEX

struct counted_call {
    const struct call *call;
    uint64_t instruction; /* a place; known once the caller has been read */
    bool is_tail_call;
    struct counted_call *next_incoming; /* among the tail calls to the same function */
};

struct graph_node {
    uint32_t first_call, call_count;
    uint64_t entries;
    struct counted_call *incoming;
    struct counted_call *from_outside; /* linked by `next_incoming`, since none is a tail call */
    uint32_t search, distance;         /* to the goal, if `search` is the current one */
    bool is_read, is_followed, makes_tail_calls, is_on_path;
};

struct known_way {
    uint64_t site, callee;
    uint32_t way;
    bool is_known;
};

/* The calls of one instruction. */
struct site_count {
    uint64_t place;
    uint64_t calls;
    bool is_known;
};

/* A way, for the stacks on which its site is reached so many times. */
struct matched_way {
    uint64_t way, calls;
    uint32_t match;
    bool is_known;
};

struct restorer {
    const struct profile *profile;
    struct restored_calls result;
    struct graph_node *nodes;   /* by function, and one more for ANY_PLAIN */
    struct counted_call *calls; /* by caller */
    struct table known, site_counts, matched_ways;
    struct table sampled_steps; /* a place in plain code, and a function that it was seen to call */
    struct table entering;      /* const struct call *: the calls of the current site */
    struct table queue;         /* uint32_t */

    uint32_t search, goal, steps_left;
    const struct call *path[2 * LONGEST_PATH + 1]; /* two paths, and a plain function's jump */
    struct tail_paths found;
    const struct call *last_call; /* of the latest path to reach the goal, or NULL */
    bool has_several_ends;        /* paths have ended in different functions */
    struct zone *zone;            /* of the result */
};

static bool has_hooks(const struct restorer *restorer, uint32_t function)
{
    const struct module_function *range =
        graph_function(&restorer->profile->graph, function)->range;
    return is_instrumented(range) && !(range->flags & ARCTALLY_EXCLUDED);
}

static struct graph_node *node_of(const struct restorer *restorer, uint32_t function)
{
    return &restorer->nodes[min_of(function, restorer->profile->graph.functions.count)];
}

static void index_calls(struct restorer *restorer, struct zone *scratch)
{
    const struct call_graph *graph = &restorer->profile->graph;
    struct graph_node *nodes = allocate_in(scratch, graph->functions.count + 1, sizeof *nodes);

    restorer->nodes = nodes;
    restorer->calls = allocate_in(scratch, graph->calls.count, sizeof *restorer->calls);
    EACH (const struct call, call, &graph->calls) {
        nodes[call->caller + 1].first_call++;
        nodes[call->callee].entries += call->count;
    }
    for (size_t i = 0; i < graph->functions.count; i++)
        nodes[i + 1].first_call += nodes[i].first_call;
    EACH (const struct call, call, &graph->calls)
        if (call->count)
            restorer->calls[nodes[call->caller].first_call + nodes[call->caller].call_count++]
                .call = call;
}

#define EACH_CALL(counted, restorer, node)                                                         \
    for (struct counted_call * (counted) = &(restorer)->calls[(node)->first_call];                 \
         (counted) < &(restorer)->calls[(node)->first_call + (node)->call_count]; (counted)++)

static struct graph_node *read_node(struct restorer *restorer, uint32_t function)
{
    struct graph_node *node = node_of(restorer, function);

    if (node->is_read)
        return node;
    node->is_read = true;
    EACH_CALL (counted, restorer, node) {
        uint64_t place = counted->call->site;
        const struct module_site *site = tally_site(&restorer->profile->tally, place);
        counted->instruction = place + (is_indirect_site(site) ? (uint64_t)site->call_distance : 0);
        counted->is_tail_call = site && (site->flags & SITE_TAIL_CALL);
        node->makes_tail_calls |= counted->is_tail_call;
    }
    return node;
}

static uint32_t pop(struct table *queue)
{
    return *(uint32_t *)table_at(queue, --queue->count);
}

/* Links the tail calls that can follow from a function to their callees. */
static void follow_from(struct restorer *restorer, uint32_t start)
{
    restorer->queue.count = 0;
    add_record(&restorer->queue, &start);
    while (restorer->queue.count) {
        struct graph_node *node = read_node(restorer, pop(&restorer->queue));
        if (node->is_followed)
            continue;
        node->is_followed = true;
        EACH_CALL (counted, restorer, node) {
            uint32_t callee = counted->call->callee;
            if (!counted->is_tail_call)
                continue;
            struct graph_node *target =
                node_of(restorer, has_hooks(restorer, callee) ? callee : ANY_PLAIN);
            counted->next_incoming = target->incoming;
            target->incoming = counted;
            add_record(&restorer->queue, &callee);
        }
    }
}

static bool is_goal(const struct restorer *restorer, uint32_t function)
{
    return restorer->goal == ANY_PLAIN ? !has_hooks(restorer, function)
                                       : function == restorer->goal;
}

/* Gives each function that leads to the goal by tail calls its distance. */
static void search_back(struct restorer *restorer)
{
    struct table *queue = &restorer->queue;
    bool is_plain = restorer->goal == ANY_PLAIN || !has_hooks(restorer, restorer->goal);
    uint32_t start = is_plain ? ANY_PLAIN : restorer->goal;
    size_t arcs = 0;

    node_of(restorer, start)->search = restorer->search;
    node_of(restorer, start)->distance = 0;
    queue->count = 0;
    add_record(queue, &start);
    for (size_t i = 0; i < queue->count && arcs < MOST_ARCS_BACK; i++) {
        const struct graph_node *node = node_of(restorer, *(uint32_t *)table_at(queue, i));
        for (const struct counted_call *at = node->incoming; at; at = at->next_incoming, arcs++) {
            struct graph_node *caller = node_of(restorer, at->call->caller);
            if (caller->search == restorer->search ||
                (i == 0 && !is_goal(restorer, at->call->callee)))
                continue;
            caller->search = restorer->search;
            caller->distance = node->distance + 1;
            add_record(queue, &at->call->caller);
        }
    }
}

static bool is_current_path(const struct restorer *restorer, const struct tail_path *path,
                            size_t length)
{
    for (size_t i = 0; i < length && path->call_count == length; i++)
        if (call_on(&restorer->result, path, i)->site != restorer->path[i]->site)
            return false;
    return path->call_count == length;
}

/* Keeps the heaviest paths, in order. */
static void keep_path(struct restorer *restorer, size_t length, double weight)
{
    struct tail_paths *found = &restorer->found;
    size_t at = 0;

    while (at < found->count && !is_current_path(restorer, &found->paths[at], length))
        at++;
    struct tail_path path = {restorer->result.calls.count, (uint32_t)length, weight};
    if (at < found->count) {
        path = found->paths[at];
        path.share += weight;
    } else if (at == MOST_TAIL_PATHS && weight <= found->paths[--at].share) {
        return;
    } else {
        found->count = (uint32_t)at + 1;
        if (length)
            checked(table_append(&restorer->result.calls, restorer->path, length));
    }
    for (; at > 0 && found->paths[at - 1].share < path.share; at--)
        found->paths[at] = found->paths[at - 1];
    found->paths[at] = path;
}

static uint32_t distance_of(const struct restorer *restorer, uint32_t function)
{
    const struct graph_node *node = node_of(restorer, function);

    if (is_goal(restorer, function))
        return 0;
    return node->search == restorer->search ? node->distance : NO_INDEX;
}

/* It goes straight for the goal first, so that the shortest path is found within any limit. */
// NOLINTNEXTLINE(misc-no-recursion): LONGEST_PATH bounds it
static void walk(struct restorer *restorer, const struct call *entry, size_t length, double weight)
{
    struct graph_node *node = node_of(restorer, entry->callee);
    uint32_t distance = distance_of(restorer, entry->callee);
    const struct tail_paths *found = &restorer->found;

    if (distance == 0) {
        restorer->has_several_ends |=
            restorer->last_call && restorer->last_call->callee != entry->callee;
        restorer->last_call = entry;
        keep_path(restorer, length, weight);
        return;
    }
    if (distance > LONGEST_PATH - length || node->is_on_path || !restorer->steps_left ||
        (found->count && weight * LEAST_WEIGHT < found->paths[0].share))
        return;
    restorer->steps_left--;
    node->is_on_path = true;
    for (int is_detour = 0; is_detour < 2; is_detour++)
        EACH_CALL (counted, restorer, node) {
            const struct call *call = counted->call;
            if (!counted->is_tail_call ||
                (distance_of(restorer, call->callee) >= distance) != is_detour)
                continue;
            restorer->path[length] = call;
            walk(restorer, call, length + 1,
                 weight * (double)call->count / (double)max_of(node->entries, call->count));
        }
    node->is_on_path = false;
}

/* Finds the paths from the entering calls to the goal. */
static void find_paths(struct restorer *restorer, uint32_t goal)
{
    bool has_tail_calls = false;

    EACH (const struct call *const, call, &restorer->entering) {
        follow_from(restorer, (*call)->callee);
        has_tail_calls |= node_of(restorer, (*call)->callee)->makes_tail_calls;
    }
    restorer->goal = goal;
    restorer->steps_left = MOST_STEPS;
    restorer->found.count = 0;
    restorer->last_call = NULL;
    restorer->has_several_ends = false;
    restorer->search++;
    if (has_tail_calls)
        search_back(restorer);
    EACH (const struct call *const, call, &restorer->entering)
        walk(restorer, *call, 0, (double)(*call)->count);
}

/* Lists the calls of the instruction at `place`. If that has no count, the counted call just before
   it is not taken for it. */
static void list_calls_at(struct restorer *restorer, uint32_t caller, uint64_t place)
{
    const struct graph_node *node = read_node(restorer, caller);
    const struct description *description = tally_description(&restorer->profile->tally, place);
    const struct module_site *last = find_at_or_before(description->sites, description->site_count,
                                                       sizeof *last, place_address(place));
    uint64_t nearest = LONGEST_CALL;

    restorer->entering.count = 0;
    if (last && (last->kind == SITE_DIRECT || last->kind == SITE_IMPORT))
        nearest = min_of(nearest, place_address(place) - last->address);
    EACH_CALL (counted, restorer, node)
        nearest = min_of(nearest, place - counted->instruction);
    EACH_CALL (counted, restorer, node)
        if (nearest < LONGEST_CALL && place - counted->instruction == nearest)
            add_record(&restorer->entering, &counted->call);
}

/* Plain code may call thousands of functions, so the search starts at the other end. */
static void list_outside_calls_toward(struct restorer *restorer, uint32_t callee)
{
    struct graph_node *outside = node_of(restorer, OUTSIDE);

    if (!outside->is_followed)
        EACH_CALL (counted, restorer, outside) {
            struct graph_node *target = node_of(restorer, counted->call->callee);
            counted->next_incoming = target->from_outside;
            target->from_outside = counted;
            follow_from(restorer, counted->call->callee);
        }
    outside->is_followed = true;
    restorer->goal = callee;
    restorer->search++;
    search_back(restorer);
    EACH (const uint32_t, function, &restorer->queue)
        for (const struct counted_call *at = node_of(restorer, *function)->from_outside; at;
             at = at->next_incoming)
            add_record(&restorer->entering, &at->call);
}

/* Plain code's calls are counted without their sites, and not at all if they go to plain code. So a
   way to plain code is believed only if samples show that the site calls its first function. */
static void list_outside_calls(struct restorer *restorer, uint64_t place, uint32_t callee)
{
    restorer->entering.count = 0;
    if (has_hooks(restorer, callee)) {
        list_outside_calls_toward(restorer, callee);
        return;
    }
    EACH_CALL (counted, restorer, node_of(restorer, OUTSIDE))
        if (table_find(&restorer->sampled_steps, (uint64_t[]){place, counted->call->callee}))
            add_record(&restorer->entering, &counted->call);
}

/* Whether the plain function that `call` entered may have jumped to `callee`. Calls of excluded
   functions are not counted, so those need no such explanation. Plain code in the
   module of a call that leaves that module is its PLT stub, which runs before the function. */
static bool may_jump_to(const struct restorer *restorer, const struct call *call, uint32_t callee)
{
    const struct source_function *from = graph_function(&restorer->profile->graph, call->callee);
    const struct source_function *to = graph_function(&restorer->profile->graph, callee);
    uint32_t home = place_module(call->site);

    if (from->kind != KIND_CODE)
        return false;
    if (is_instrumented(to->range))
        return has_hooks(restorer, callee);
    return place_module(to->place) != home || place_module(from->place) == home;
}

/* Copies a path into the current one, from step `at` on, and returns the new length. */
static size_t extend_path(struct restorer *restorer, size_t at, const struct tail_path *path)
{
    for (size_t i = 0; i < path->call_count; i++)
        restorer->path[at++] = call_on(&restorer->result, path, i);
    return at;
}

/* Leads the paths that were found on to `callee`, by a jump of the plain function that they all end
   in. Instrumented code can be entered that way only where calls from <outside> were counted. */
static void add_plain_jump(struct restorer *restorer, uint64_t place, uint32_t callee)
{
    struct tail_paths heads = restorer->found, tails = {1, {{.share = 1}}};
    struct call *jump = allocate_in(restorer->zone, 1, sizeof *jump);

    *jump = (struct call){.caller = restorer->last_call->callee, .callee = callee};
    if (has_hooks(restorer, callee)) {
        list_outside_calls(restorer, place, callee);
        find_paths(restorer, callee);
        tails = restorer->found;
    }
    restorer->found.count = 0;
    for (const struct tail_path *head = heads.paths; head < heads.paths + heads.count; head++)
        for (const struct tail_path *tail = tails.paths; tail < tails.paths + tails.count; tail++) {
            size_t length = extend_path(restorer, 0, head);
            restorer->path[length] = jump;
            keep_path(restorer, extend_path(restorer, length + 1, tail), head->share * tail->share);
        }
}

/* In a stripped module, the function that a path ends in can't be told from the rest of its code.
 */
static bool may_be_unnamed(const struct restorer *restorer, uint32_t callee)
{
    const struct call_graph *graph = &restorer->profile->graph;

    return restorer->last_call && graph_function(graph, callee)->kind == KIND_MODULE_REST &&
           place_module(graph_function(graph, restorer->last_call->callee)->place) ==
               place_module(graph_function(graph, callee)->place);
}

/* Plain code's own tail calls are not counted. So where no counted call leads to `callee`, and the
   site leads to just one plain function, that one has made the jump. Of several plain functions,
   none is chosen: their counts do not say which of them makes tail calls at all. */
static void find_paths_through_plain_code(struct restorer *restorer, uint64_t place,
                                          uint32_t callee)
{
    uint32_t number = place_module(graph_function(&restorer->profile->graph, callee)->place);
    const struct tally_module *module = tally_module(&restorer->profile->tally, number);

    if (!module || (module->flags & MODULE_RUNTIME))
        return;
    find_paths(restorer, ANY_PLAIN);
    if (restorer->last_call && !restorer->has_several_ends &&
        may_jump_to(restorer, restorer->last_call, callee))
        add_plain_jump(restorer, place, callee);
    else if (has_hooks(restorer, callee) ||
             (number == place_module(place) && !may_be_unnamed(restorer, callee)))
        restorer->found.count = 0;
}

/* Turns its weights into shares. Returns its index, or NO_INDEX if it has no weight. */
static uint32_t add_way(struct restorer *restorer, struct tail_paths *way)
{
    double sum = 0;

    for (size_t i = 0; i < way->count; i++)
        sum += way->paths[i].share;
    if (!(sum > 0))
        return NO_INDEX;
    for (size_t i = 0; i < way->count; i++)
        way->paths[i].share /= sum;
    add_record(&restorer->result.ways, way);
    return restorer->result.ways.count - 1;
}

static uint32_t find_way(struct restorer *restorer, uint32_t caller, uint64_t place,
                         uint32_t callee)
{
    struct tail_paths *found = &restorer->found;

    if (has_hooks(restorer, caller))
        list_calls_at(restorer, caller, place);
    else
        list_outside_calls(restorer, place, callee);
    find_paths(restorer, callee);
    if (!found->count && has_hooks(restorer, caller))
        find_paths_through_plain_code(restorer, place, callee);

    while (found->count &&
           found->paths[found->count - 1].share * LEAST_WEIGHT < found->paths[0].share)
        found->count--;
    return found->count == 1 && !found->paths[0].call_count ? NO_INDEX : add_way(restorer, found);
}

static uint64_t calls_at(struct restorer *restorer, uint32_t caller, uint64_t place)
{
    struct site_count *site = record_for_word(&restorer->site_counts, place);

    if (!site->is_known && has_hooks(restorer, caller)) {
        list_calls_at(restorer, caller, place);
        EACH (const struct call *const, call, &restorer->entering)
            site->calls += (*call)->count;
    }
    site->is_known = true;
    return site->calls;
}

static uint32_t first_function(const struct restorer *restorer, const struct tail_path *path,
                               uint32_t callee)
{
    return path->call_count ? call_on(&restorer->result, path, 0)->caller : callee;
}

/* The one target of the listed calls that has this count, or NO_INDEX. */
static uint32_t target_called(const struct restorer *restorer, uint64_t calls)
{
    uint32_t target = NO_INDEX;
    size_t matches = 0;

    EACH (const struct call *const, call, &restorer->entering)
        if ((*call)->count == calls) {
            target = (*call)->callee;
            matches++;
        }
    return matches == 1 ? target : NO_INDEX;
}

/* A copy of a way in which only the paths through `target` have shares, or NO_INDEX if it has no
   such path. The others stay, so that the step is still marked as an estimate. */
static uint32_t way_through(struct restorer *restorer, uint32_t index, uint32_t target,
                            uint32_t callee)
{
    const struct tail_paths *way = table_at(&restorer->result.ways, index);
    struct tail_paths copy = {0};

    for (int is_other = 0; is_other < 2; is_other++)
        for (const struct tail_path *path = way->paths; path < way->paths + way->count; path++)
            if ((first_function(restorer, path, callee) != target) == is_other) {
                copy.paths[copy.count] = *path;
                copy.paths[copy.count++].share = is_other ? 0 : path->share;
            }
    return add_way(restorer, &copy);
}

/* A function such as run(callback) calls once, through a pointer, for each call that it gets. If a
   frame's stack comes to it by a site with as many calls as just one of the targets has, that is
   the target that the site hands over. */
static uint32_t match_way(struct restorer *restorer, const uint32_t *functions, uint32_t frame,
                          uint32_t way)
{
    const struct total_frame *frames = restorer->profile->tally.frames.records;
    const uint32_t runner = frames[frame].parent;
    uint32_t at = runner;

    for (size_t step = 0; step < MOST_HANDINGS && frames[at].parent != NO_INDEX; step++) {
        uint64_t made = calls_at(restorer, functions[at], frames[at].place);
        if (!made || made != node_of(restorer, functions[at])->entries)
            break;
        at = frames[at].parent;
        uint64_t calls = calls_at(restorer, functions[at], frames[at].place);
        struct matched_way *known = record_for(&restorer->matched_ways, (uint64_t[]){way, calls});
        if (!known->is_known) {
            list_calls_at(restorer, functions[runner], frames[runner].place);
            known->match =
                way_through(restorer, way, target_called(restorer, calls), functions[frame]);
        }
        known->is_known = true;
        if (known->match != NO_INDEX)
            return known->match;
    }
    return way;
}

struct restored_calls restore_tail_calls(const struct profile *profile,
                                         const uint32_t *frame_functions, struct zone *zone)
{
    const struct total_frame *frames = profile->tally.frames.records;
    size_t frame_count = profile->tally.frames.count;
    struct zone scratch = {0};
    struct restorer restorer = {
        .profile = profile,
        .zone = zone,
        .result = {LIST(zone, const struct call *), LIST(zone, struct tail_paths),
                   allocate_in(zone, frame_count, sizeof(uint32_t))},
        .known = KEYED_TABLE(&scratch, struct known_way, way),
        .sampled_steps = SET(&scratch, uint64_t[2]),
        .site_counts = KEYED_TABLE(&scratch, struct site_count, calls),
        .matched_ways = KEYED_TABLE(&scratch, struct matched_way, match),
        .entering = LIST(&scratch, const struct call *),
        .queue = LIST(&scratch, uint32_t),
    };

    index_calls(&restorer, &scratch);
    for (size_t i = 0; i < frame_count; i++)
        if (frames[i].parent != NO_INDEX &&
            !has_hooks(&restorer, frame_functions[frames[i].parent]))
            record_for(&restorer.sampled_steps,
                       (uint64_t[]){frames[frames[i].parent].place, frame_functions[i]});
    for (size_t i = 0; i < frame_count; i++) {
        uint32_t parent = frames[i].parent;
        restorer.result.way_of_frame[i] = NO_INDEX;
        if (parent == NO_INDEX || !place_module(frames[parent].place))
            continue;
        struct known_way *known =
            record_for(&restorer.known, (uint64_t[]){frames[parent].place, frame_functions[i]});
        if (!known->is_known)
            known->way = find_way(&restorer, frame_functions[parent], frames[parent].place,
                                  frame_functions[i]);
        known->is_known = true;
        bool has_rivals =
            known->way != NO_INDEX &&
            ((struct tail_paths *)table_at(&restorer.result.ways, known->way))->count > 1;
        restorer.result.way_of_frame[i] =
            has_rivals ? match_way(&restorer, frame_functions, (uint32_t)i, known->way)
                       : known->way;
    }
    zone_release(&scratch);
    return restorer.result;
}
