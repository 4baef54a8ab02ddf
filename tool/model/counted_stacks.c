/* Functions are placed from the outermost inwards. Each way of calling a function is shared among
   the stacks of its caller, and that gives the function its own stacks, with the calls of each. */
#include "counted_stacks.h"

#include "locations.h"
#include "tool/util/memory.h"

#include <math.h>

/* These keep the tree in proportion to the program. A function's calls reach the stacks that no
   sample has seen in about PORTIONS parts, and a caller's stacks are weighed one by one only up to
   MOST_WEIGHED. A tree of calls with over MOST_WAYS ways leaves out the rarest. */
enum { PORTIONS = 32, MOST_WEIGHED = 64, MOST_WAYS = 20000 };
/* A function with so few instructions to a call has them where it has its calls, and not where its
   callees are busy. */
enum { SHORT_CALL = 100 };

/* In this file, a link is an index + 1, or 0 at the end of a list. */

/* A real function, or one that is inlined in it by some chain. */
struct piece {
    uint32_t parent, function;
    uint64_t instructions;
    uint32_t host; /* the piece of the real function */
    uint32_t next; /* a link to the host's next piece */

    /* The rest is only for a real function. */
    uint32_t first_in, first_out; /* links to ways */
    uint32_t first_sampled;       /* a link to a node */
    uint32_t first_spot, spot_count;
    uint64_t calls;
    uint64_t all_instructions; /* with those of its other pieces */
    uint64_t total;
    bool is_met, has_several_callers, has_unplaced_calls, has_split_callees;
};

/* The calls of one function by one piece. */
struct way {
    uint32_t from, to;
    uint64_t count;
    uint32_t next_in, next_out, first_sampled; /* links */
};

/* What is known of a node while the tree is being made. */
struct note {
    uint32_t piece;
    uint32_t host;                          /* the node of the real function */
    uint32_t next_of_function, next_of_way; /* links among the sampled nodes of real functions */
    struct evidence own, under;             /* `under` leaves out inner rounds of a recursion */
    double calls;
    double work;    /* its share of all that its function and that one's callees did */
    uint32_t claim; /* a link, while a way is being shared */
    bool is_spot;
    bool is_split; /* it or a node above it has only a part of a function that is split */
};

enum weight { BY_CALLS, BY_WORK, WEIGHTS };

/* A stack of a real function. */
struct spot {
    uint32_t node;
    uint32_t way;           /* a link */
    double so_far[WEIGHTS]; /* with those of the function's earlier spots */
};

struct stacker {
    const struct model *model;
    enum figure figure;
    struct zone zone;
    struct table nodes, notes; /* at the same indexes */
    struct table pieces, ways, spots;
    struct table claims;
    struct table order; /* uint32_t: real functions, each after its callees but for recursion */
    double least_calls; /* that get a stack of their own */
};

/* A record may move whenever its table grows. */
#define NODE(index) ((struct counted_node *)table_at(&stacker->nodes, index))
#define NOTE(index) ((struct note *)table_at(&stacker->notes, index))
#define PIECE(index) ((struct piece *)table_at(&stacker->pieces, index))
#define WAY(index) ((struct way *)table_at(&stacker->ways, index))
#define SPOT(index) ((struct spot *)table_at(&stacker->spots, index))

static bool is_instrumented_function(const struct stacker *stacker, uint32_t function)
{
    return stacker->model->functions[function].is_instrumented;
}

/* The pieces of a function follow their host, and `parent` is NO_INDEX for that. */
static uint32_t piece_for(struct stacker *stacker, uint32_t parent, uint32_t function)
{
    uint32_t count = stacker->pieces.count;
    uint32_t index = index_for(&stacker->pieces, (uint32_t[]){parent, function});

    if (index < count)
        return index;
    struct piece *host = PIECE(parent == NO_INDEX ? index : PIECE(parent)->host);
    PIECE(index)->host = table_index(&stacker->pieces, host);
    if (parent != NO_INDEX) {
        PIECE(index)->next = host->next;
        host->next = index + 1;
    }
    return index;
}

static uint32_t node_under(struct stacker *stacker, uint32_t parent, uint32_t piece)
{
    struct counted_node key = {parent, PIECE(piece)->function,
                               .is_inlined = PIECE(piece)->host != piece};
    uint32_t index = index_for(&stacker->nodes, &key);

    if (index == stacker->notes.count)
        add_record(
            &stacker->notes,
            &(struct note){.piece = piece, .host = key.is_inlined ? NOTE(parent)->host : index});
    return index;
}

/* The node of a piece, on the stack of its host that `spot` is. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as functions are inlined
static uint32_t node_of_piece(struct stacker *stacker, uint32_t spot, uint32_t piece)
{
    uint32_t parent = PIECE(piece)->parent;

    return parent == NO_INDEX ? spot
                              : node_under(stacker, node_of_piece(stacker, spot, parent), piece);
}

static uint32_t outside(struct stacker *stacker)
{
    return piece_for(stacker, NO_INDEX, OUTSIDE);
}

static struct way *way_for(struct stacker *stacker, uint32_t from, uint32_t to)
{
    uint32_t count = stacker->ways.count;
    struct way *way = record_for(&stacker->ways, (uint32_t[]){from, to});
    struct piece *caller = PIECE(PIECE(from)->host), *callee = PIECE(to);

    if (stacker->ways.count > count) {
        way->next_in = callee->first_in;
        way->next_out = caller->first_out;
        callee->first_in = caller->first_out = stacker->ways.count;
    }
    return way;
}

static void add_calls(struct stacker *stacker, const struct table *calls)
{
    double all = 0;

    EACH (const struct call, call, calls) {
        if (!call->count)
            continue;
        struct chain chain = chain_of_call(stacker->model, call);
        uint32_t from = piece_for(stacker, NO_INDEX, call->caller),
                 to = piece_for(stacker, NO_INDEX, call->callee), caller = from;
        for (size_t i = 1; i < chain.count; i++)
            from = piece_for(stacker, from, chain_position(&chain, i).function);
        PIECE(to)->calls += call->count;
        all += (double)call->count;
        if (caller == to) /* such calls are spread over the stacks that it has from others */
            continue;
        uint32_t last = PIECE(to)->first_in;
        PIECE(to)->has_several_callers |= last && PIECE(WAY(last - 1)->from)->host != caller;
        way_for(stacker, from, to)->count += call->count;
    }
    if (stacker->figure == CALL_COUNT && stacker->ways.count > MOST_WAYS)
        stacker->least_calls = all / MOST_WAYS;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as functions are inlined
static uint32_t piece_of_code(struct stacker *stacker, uint32_t index)
{
    const struct code_node *node = table_at(&stacker->model->code, index);

    return piece_for(stacker,
                     node->parent == NO_INDEX ? NO_INDEX : piece_of_code(stacker, node->parent),
                     node->position.function);
}

/* The node for one of the model's, given that for its parent. A function that calls itself, or goes
   on in a clone, stays on its node. */
static uint32_t sampled_node(struct stacker *stacker, uint32_t parent,
                             const struct stack_node *node)
{
    if (parent != NO_INDEX &&
        (node->is_folded || (!node->is_inlined && NODE(parent)->function == node->function)))
        return parent;
    uint32_t count = stacker->nodes.count;
    uint32_t piece =
        piece_for(stacker, node->is_inlined ? NOTE(parent)->piece : NO_INDEX, node->function);
    uint32_t index = node_under(stacker, parent, piece);
    if (index < count || node->is_inlined)
        return index;
    bool is_counted =
        parent != NO_INDEX && is_instrumented_function(stacker, NODE(NOTE(parent)->host)->function);
    struct way *way = way_for(stacker, is_counted ? NOTE(parent)->piece : outside(stacker), piece);
    NOTE(index)->next_of_way = way->first_sampled;
    NOTE(index)->next_of_function = PIECE(piece)->first_sampled;
    way->first_sampled = PIECE(piece)->first_sampled = index + 1;
    return index;
}

/* A stack that was cut off would keep counts from the callers that it lacks. */
static void add_samples(struct stacker *stacker, const struct counted_work *work)
{
    const struct model *model = stacker->model;
    const struct evidence *weights = weigh_times(model, work, &stacker->zone);
    struct known_node {
        uint64_t index;
        uint32_t node;
    };
    struct table known = KEYED_TABLE(&stacker->zone, struct known_node, node);
    struct table path = LIST(&stacker->zone, uint32_t);

    EACH (const struct node_time, sample, &work->times) {
        const struct known_node *above = NULL;
        uint32_t at = sample->node;
        for (path.count = 0; at != NO_INDEX && !(above = table_find(&known, &(uint64_t){at}));
             at = model->nodes[at].parent)
            add_record(&path, &at);
        uint32_t node = above ? above->node : NO_INDEX;
        while (path.count) {
            at = *(uint32_t *)table_at(&path, --path.count);
            if (node == NO_INDEX &&
                model->functions[model->nodes[at].function].kind == KIND_CUT_OFF)
                break;
            node = sampled_node(stacker, node, &model->nodes[at]);
            ((struct known_node *)record_for_word(&known, at))->node = node;
        }
        if (node != NO_INDEX)
            add_evidence(&NOTE(NOTE(node)->host)->own, weights[table_index(&work->times, sample)]);
    }
}

static void find_outer_nodes(struct stacker *stacker)
{
    const uint32_t count = stacker->nodes.count;
    struct branch {
        uint32_t child, sibling; /* links */
    } *branches = allocate_in(&stacker->zone, count + 1, sizeof *branches);
    struct innermost {
        uint64_t function;
        uint32_t link;
    };
    struct table open = KEYED_TABLE(&stacker->zone, struct innermost, link);

    for (uint32_t i = count; i-- > 0;) {
        struct branch *parent = &branches[min_of(NODE(i)->parent, count)];
        branches[i].sibling = parent->child;
        parent->child = i + 1;
    }
    for (uint32_t link = branches[count].child; link;) {
        uint32_t at = link - 1;
        struct innermost *last = record_for_word(&open, NODE(at)->function);
        NODE(at)->outer = last->link - 1;
        last->link = link;
        for (link = branches[at].child; !link && at != NO_INDEX; at = NODE(at)->parent) {
            last = record_for_word(&open, NODE(at)->function);
            last->link = NODE(at)->outer + 1;
            link = branches[at].sibling;
        }
    }
}

/* Time in an inner round of a recursion says nothing about the calls that the outer round makes. */
static void add_up_samples(struct stacker *stacker)
{
    find_outer_nodes(stacker);
    for (uint32_t i = stacker->nodes.count; i-- > 0;) {
        add_evidence(&NOTE(i)->under, NOTE(i)->own);
        if (NODE(i)->parent != NO_INDEX)
            add_evidence(&NOTE(NODE(i)->parent)->under, NOTE(i)->under);
    }
    for (uint32_t i = 0; i < stacker->nodes.count; i++) {
        if (NODE(i)->outer == NO_INDEX)
            continue;
        struct evidence *outer = &NOTE(NODE(i)->outer)->under;
        add_evidence(outer, (struct evidence){-NOTE(i)->under.time, -NOTE(i)->under.variance});
        if (outer->time < 1 || outer->variance < 1)
            *outer = (struct evidence){0};
    }
}

static void order_from(struct stacker *stacker, uint32_t start, struct table *open)
{
    struct visit {
        uint32_t piece, next_way;
    };

    PIECE(start)->is_met = true;
    add_record(open, &(struct visit){start, PIECE(start)->first_out});
    while (open->count) {
        struct visit *visit = table_at(open, open->count - 1);
        if (!visit->next_way) {
            add_record(&stacker->order, &visit->piece);
            open->count--;
            continue;
        }
        const struct way *way = WAY(visit->next_way - 1);
        visit->next_way = way->next_out;
        if (!PIECE(way->to)->is_met)
            add_record(open, &(struct visit){way->to, PIECE(way->to)->first_out});
        PIECE(way->to)->is_met = true;
    }
}

static void order_functions(struct stacker *stacker)
{
    struct table open = {.zone = &stacker->zone, .record_size = 2 * sizeof(uint32_t)};

    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (uint32_t i = 0; i < stacker->pieces.count; i++)
            if (PIECE(i)->host == i && !PIECE(i)->is_met && (takes_any || !PIECE(i)->first_in))
                order_from(stacker, i, &open);
}

static void add_to_spot(struct stacker *stacker, uint32_t node, double calls)
{
    if (!NOTE(node)->is_spot)
        add_record(&stacker->spots, &(struct spot){.node = node});
    NOTE(node)->is_spot = true;
    NOTE(node)->calls += calls;
}

static void call_from(struct stacker *stacker, const struct way *way, uint32_t spot, double calls)
{
    add_to_spot(stacker, node_under(stacker, node_of_piece(stacker, spot, way->from), way->to),
                calls);
}

static void add_claim(struct stacker *stacker, uint32_t subject, double expected,
                      struct evidence seen)
{
    add_record(&stacker->claims, &(struct claim){subject, expected, seen, 0});
}

static bool is_last_claim(const struct stacker *stacker, const struct claim *claim)
{
    return table_index(&stacker->claims, claim) + 1 == stacker->claims.count;
}

/* How many of a way's calls to expect on one stack of its caller. If each call of the caller makes
   one, they follow those. Else they are likelier where the caller does more; but where no loop is
   needed to explain them, a stack has no more of them than it has calls. */
static double calls_expected(const struct way *way, const struct piece *caller,
                             const struct note *spot)
{
    double by_work = (double)way->count * spot->work;

    if (way->count == caller->calls)
        return spot->calls;
    return way->count < caller->calls ? fmin(by_work, spot->calls) : by_work;
}

/* The caller's stack at which its calls, or for a loop its work, add up to this fraction of all. */
static uint32_t spot_at(const struct stacker *stacker, const struct way *way, double fraction)
{
    const struct piece *caller = PIECE(PIECE(way->from)->host);
    const struct spot *spots = SPOT(caller->first_spot);
    const enum weight weight = way->count > caller->calls ? BY_WORK : BY_CALLS;
    size_t low = 0, high = caller->spot_count - 1;
    const double wanted = fraction * spots[high].so_far[weight];

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spots[middle].so_far[weight] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return spots[low].node;
}

/* Equal portions at even steps leave out no large stack, and favour none. */
static void call_in_portions(struct stacker *stacker, const struct way *way, size_t portions)
{
    for (size_t i = 0; i < portions; i++)
        call_from(stacker, way, spot_at(stacker, way, ((double)i + 0.5) / (double)portions),
                  (double)way->count / (double)portions);
}

/* Makes a claim for each of the caller's stacks. Those on which a sample saw the way are left with
   no link to theirs. */
static void weigh_caller(struct stacker *stacker, const struct way *way)
{
    const struct piece *caller = PIECE(PIECE(way->from)->host);

    stacker->claims.count = 0;
    for (uint32_t i = 0; i < caller->spot_count; i++) {
        uint32_t node = SPOT(caller->first_spot + i)->node;
        add_claim(stacker, node, calls_expected(way, caller, NOTE(node)), (struct evidence){0});
        NOTE(node)->claim = stacker->claims.count;
    }
    for (uint32_t link = way->first_sampled; link; link = NOTE(link - 1)->next_of_way) {
        struct note *spot = NOTE(NOTE(NODE(link - 1)->parent)->host);
        struct claim *claim = table_at(&stacker->claims, spot->claim - 1);
        if (way->count != caller->calls)
            claim->seen = NOTE(link - 1)->under;
        spot->claim = 0;
    }
    apportion(stacker->claims.records, stacker->claims.count);
}

/* Small shares on stacks that no sample saw are gathered, and go to the largest in each lot. */
static void call_as_weighed(struct stacker *stacker, const struct way *way, double portions)
{
    const double count = (double)way->count, least = 0.5 / portions;
    const struct claim *largest = NULL;
    double gathered = 0;

    weigh_caller(stacker, way);
    EACH (const struct claim, claim, &stacker->claims) {
        if (!NOTE(claim->subject)->claim || claim->share >= least) {
            call_from(stacker, way, claim->subject, count * claim->share);
        } else if (claim->share > 0) {
            gathered += claim->share;
            largest = !largest || claim->share > largest->share ? claim : largest;
        }
        if (largest && (gathered >= least || is_last_claim(stacker, claim))) {
            call_from(stacker, way, largest->subject, count * gathered);
            largest = NULL;
            gathered = 0;
        }
    }
}

/* A stack that was seen only on the way to plain code still needs a weight. */
static double sampled_weight(const struct note *note)
{
    return note->under.time + 1;
}

/* For a caller that has no stacks yet: <outside>, or one on the way back in a recursion. */
static void call_by_samples(struct stacker *stacker, const struct way *way)
{
    const struct piece *caller = PIECE(PIECE(way->from)->host);
    uint32_t busiest = caller->first_sampled;
    double all = 0;

    for (uint32_t link = way->first_sampled; link; link = NOTE(link - 1)->next_of_way)
        all += sampled_weight(NOTE(link - 1));
    for (uint32_t link = way->first_sampled; link; link = NOTE(link - 1)->next_of_way)
        add_to_spot(stacker, link - 1, (double)way->count * sampled_weight(NOTE(link - 1)) / all);
    if (way->first_sampled || !busiest)
        return;
    for (uint32_t link = busiest; link; link = NOTE(link - 1)->next_of_function)
        busiest = NOTE(link - 1)->under.time > NOTE(busiest - 1)->under.time ? link : busiest;
    call_from(stacker, way, busiest - 1, (double)way->count);
}

static void add_way(struct stacker *stacker, const struct way *way, bool is_busiest)
{
    const struct piece *caller = PIECE(PIECE(way->from)->host);
    const double count = (double)way->count;
    double portions = ceil(PORTIONS * count / (double)max_of(PIECE(way->to)->calls, 1));

    if (stacker->least_calls > 0)
        portions = fmin(portions, fmax(floor(count / stacker->least_calls), is_busiest));
    if (portions < 1 && !way->first_sampled)
        return;
    if (caller->function == OUTSIDE && !way->first_sampled)
        add_to_spot(stacker, node_under(stacker, NO_INDEX, way->to), count);
    else if (!caller->spot_count)
        call_by_samples(stacker, way);
    else if (way->first_sampled || caller->spot_count <= MOST_WEIGHED)
        call_as_weighed(stacker, way, fmax(portions, 1));
    else
        call_in_portions(stacker, way, (size_t)portions);
}

/* Gives each of a function's stacks its share of the work. Those of one way are first taken
   together, since their samples can say more that way. */
static void share_work(struct stacker *stacker, const struct piece *piece)
{
    struct spot *spots = SPOT(piece->first_spot);
    struct table *claims = &stacker->claims;
    double work = 0;

    claims->count = 0;
    for (uint32_t i = 0; i < piece->spot_count; i++) {
        if (i == 0 || spots[i].way != spots[i - 1].way)
            add_claim(stacker, i, 0, (struct evidence){0});
        struct claim *claim = table_at(claims, claims->count - 1);
        claim->expected += NOTE(spots[i].node)->calls;
        add_evidence(&claim->seen, NOTE(spots[i].node)->under);
    }
    const uint32_t ways = claims->count;
    for (uint32_t i = 0; i < piece->spot_count; i++)
        add_claim(stacker, i, NOTE(spots[i].node)->calls, NOTE(spots[i].node)->under);
    struct claim *of_ways = claims->records, *of_spots = of_ways + ways;
    apportion(of_ways, ways);
    for (uint32_t way = 0; way < ways; way++) {
        uint32_t first = of_ways[way].subject,
                 end = way + 1 < ways ? of_ways[way + 1].subject : piece->spot_count;
        apportion(of_spots + first, end - first);
        for (uint32_t i = first; i < end; i++) {
            NOTE(spots[i].node)->work = of_ways[way].share * of_spots[i].share;
            spots[i].so_far[BY_WORK] = work += NOTE(spots[i].node)->work;
        }
    }
}

/* Among those whose callers have been placed. */
static const struct way *busiest_way(const struct stacker *stacker, const struct piece *piece)
{
    const struct way *busiest = NULL;

    for (uint32_t link = piece->first_in; link; link = WAY(link - 1)->next_in) {
        const struct way *way = WAY(link - 1);
        const struct piece *caller = PIECE(PIECE(way->from)->host);
        if ((caller->spot_count || caller->function == OUTSIDE) &&
            (!busiest || way->count > busiest->count))
            busiest = way;
    }
    return busiest;
}

static void place(struct stacker *stacker, uint32_t index)
{
    struct piece *piece = PIECE(index);
    const struct way *busiest = busiest_way(stacker, piece);
    const uint32_t first = stacker->spots.count;
    double placed = 0, calls = 0;

    for (uint32_t link = piece->first_in; link; link = WAY(link - 1)->next_in) {
        uint32_t at = stacker->spots.count;
        add_way(stacker, WAY(link - 1), WAY(link - 1) == busiest);
        for (; at < stacker->spots.count; at++) {
            SPOT(at)->way = link;
            placed += NOTE(SPOT(at)->node)->calls;
        }
    }
    if (stacker->spots.count == first)
        add_to_spot(stacker, node_under(stacker, NO_INDEX, index), 0);
    piece->first_spot = first;
    piece->spot_count = stacker->spots.count - first;
    piece->has_unplaced_calls = placed < (double)piece->calls - 0.5;
    /* A function that was entered before its region began has no calls there. */
    for (uint32_t i = first; i < stacker->spots.count; i++) {
        struct note *note = NOTE(SPOT(i)->node);
        note->calls = placed > 0 ? note->calls : sampled_weight(note);
        SPOT(i)->so_far[BY_CALLS] = calls += note->calls;
    }
    share_work(stacker, piece);
}

static uint64_t part_of(uint64_t whole, double fraction)
{
    return fraction < 1 ? min_of(whole, (uint64_t)((double)whole * fraction + 0.5)) : whole;
}

/* Each stack gets the difference between two running totals, so that the sums are exact. */
static void hand_out(struct stacker *stacker, uint32_t index)
{
    const struct piece *host = PIECE(index);
    const bool is_calls = stacker->figure == CALL_COUNT;
    const bool by_calls = is_calls || host->all_instructions / SHORT_CALL < host->calls;
    double before = 0;

    stacker->claims.count = 0;
    for (uint32_t i = 0; i < host->spot_count; i++) {
        const uint32_t node = SPOT(host->first_spot + i)->node;
        add_claim(stacker, node, by_calls ? NOTE(node)->calls : NOTE(node)->work,
                  is_calls ? (struct evidence){0} : NOTE(node)->own);
    }
    apportion(stacker->claims.records, stacker->claims.count);
    EACH (const struct claim, claim, &stacker->claims) {
        double after = is_last_claim(stacker, claim) ? 1 : before + claim->share;
        for (uint32_t link = index + 1; link; link = PIECE(link - 1)->next) {
            uint64_t whole = is_calls ? PIECE(link - 1)->calls : PIECE(link - 1)->instructions;
            uint64_t part = part_of(whole, after) - part_of(whole, before);
            if (!part)
                continue;
            uint32_t node = node_of_piece(stacker, claim->subject, link - 1);
            NODE(node)->own += part;
        }
        before = after;
    }
}

/* Returns the whole. */
static uint64_t add_up(struct stacker *stacker)
{
    uint64_t whole = 0;

    find_outer_nodes(stacker);
    for (uint32_t i = stacker->nodes.count; i-- > 0;) {
        struct counted_node *node = NODE(i);
        node->under += node->own;
        *(node->parent == NO_INDEX ? &whole : &NODE(node->parent)->under) += node->under;
        if (node->outer == NO_INDEX)
            PIECE(NOTE(i)->piece)->total += node->under;
    }
    return whole;
}

/* Whether counts can't say how much of a function's total each caller has. They do say that of its
   own calls. Only samples link a plain function to what it calls back. */
static bool is_split(const struct stacker *stacker, const struct piece *piece)
{
    const bool is_calls = stacker->figure == CALL_COUNT;
    const bool has_work = piece->total > (is_calls ? piece->calls : 0);

    if (has_work && piece->calls && !is_instrumented_function(stacker, piece->function))
        return true;
    return piece->has_several_callers && (has_work || (is_calls && piece->has_unplaced_calls));
}

static void mark_estimates(struct stacker *stacker, uint64_t whole)
{
    EACH (const uint32_t, index, &stacker->order)
        for (uint32_t link = PIECE(*index)->first_out; link; link = WAY(link - 1)->next_out) {
            const struct piece *callee = PIECE(WAY(link - 1)->to);
            PIECE(*index)->has_split_callees |=
                callee->has_split_callees || is_split(stacker, callee);
        }
    for (uint32_t i = 0; i < stacker->nodes.count; i++) {
        struct counted_node *node = NODE(i);
        const struct piece *piece = PIECE(NOTE(i)->piece), *host = PIECE(piece->host);
        /* What is not in the call graph has only samples, or its host's calls, to go by. */
        bool is_in_graph = piece == host && is_instrumented_function(stacker, node->function);
        bool is_open = piece->total < whole &&
                       (is_in_graph ? host->has_split_callees : node->under > node->own);
        bool is_shared = piece == host && is_split(stacker, host);
        NOTE(i)->is_split = is_shared || (node->parent != NO_INDEX && NOTE(node->parent)->is_split);
        node->estimates =
            is_open * TOTAL_IS_ESTIMATE | (is_open || is_shared) * ARC_IS_ESTIMATE |
            ((is_open || NOTE(i)->is_split) && node->under < whole) * STACK_IS_ESTIMATE;
    }
}

struct table stack_counts(const struct model *model, const struct counted_work *work,
                          enum figure figure, struct zone *zone)
{
    struct stacker *stacker = &(struct stacker){.model = model, .figure = figure};
    struct zone *scratch = &stacker->zone;

    stacker->nodes = KEYED_TABLE(zone, struct counted_node, own);
    stacker->notes = LIST(scratch, struct note);
    stacker->pieces = KEYED_TABLE(scratch, struct piece, instructions);
    stacker->ways = KEYED_TABLE(scratch, struct way, count);
    stacker->spots = LIST(scratch, struct spot);
    stacker->claims = LIST(scratch, struct claim);
    stacker->order = LIST(scratch, uint32_t);
    add_calls(stacker, &work->calls);
    EACH (const struct stretch_count, count, &work->stretches) {
        uint32_t piece = piece_of_code(stacker, count->stretch->node);
        PIECE(piece)->instructions += instructions_of(count);
        PIECE(PIECE(piece)->host)->all_instructions += instructions_of(count);
    }
    add_samples(stacker, work);
    add_up_samples(stacker);
    order_functions(stacker);
    for (size_t i = stacker->order.count; i-- > 0;) {
        uint32_t index = *(uint32_t *)table_at(&stacker->order, i);
        if (PIECE(index)->function == OUTSIDE)
            continue;
        place(stacker, index);
        hand_out(stacker, index);
    }
    mark_estimates(stacker, add_up(stacker));
    zone_release(scratch);
    return stacker->nodes;
}
