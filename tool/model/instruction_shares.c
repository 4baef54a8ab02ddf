#include "instruction_shares.h"

#include "call_tree.h"
#include "locations.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

/* These keep the tree in proportion to the program. Only a function's heaviest stacks get a share.
 */
enum { MOST_SAMPLED_SPOTS = 256, MOST_COUNTED_SPOTS = 16 };

/* A stack on which a real function ran. */
struct spot {
    uint32_t function, node;
    double own, whole; /* its weights, for the function's own code and for what that calls */
};

struct vertex {
    uint32_t first_in, first_out; /* calls; the graph's index + 1, or 0 */
    uint32_t first_spot, spot_count;
    uint32_t first_piece; /* + 1 */
    bool is_met, has_several_callers;
};

/* The instructions of a real function, or of one that is inlined in it by some way. */
struct piece {
    uint32_t parent, function;
    uint64_t is_inlined;
    uint64_t instructions;
    uint32_t root, next; /* the real function, and its next piece + 1 */
    uint32_t node;       /* on the stack that is being filled */
    uint64_t given;
};

struct sharer {
    struct model *model;
    struct zone zone;
    const struct call *calls;
    uint32_t *next_in, *next_out; /* by call */
    struct vertex *vertices;      /* by function */
    struct table spots, pieces;
    struct table order; /* uint32_t: functions, each after its callees but for recursion */
};

static uint32_t node_under(struct sharer *sharer, uint32_t parent, uint32_t function,
                           bool is_inlined)
{
    return index_for(
        &sharer->model->instruction_tree,
        &(struct call_node){.parent = parent, .function = function, .is_inlined = is_inlined});
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left;
    const struct spot *b = right;

    int order = compare_ascending(a->function, b->function);
    if (!order)
        order = (a->whole < b->whole) - (a->whole > b->whole);
    return order ? order : compare_ascending(a->node, b->node);
}

/* A stack that was cut off would keep instructions from the callers that it lacks. */
static void add_sampled_spots(struct sharer *sharer)
{
    const struct model *model = sharer->model;
    struct table spots = KEYED_TABLE(&sharer->zone, struct spot, own);
    uint32_t *merged = allocate_in(&sharer->zone, model->node_count, sizeof *merged);
    uint32_t *spot_of = allocate_in(&sharer->zone, model->node_count, sizeof *spot_of);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        bool is_root = node->parent == NO_INDEX;
        bool goes_on = !is_root &&
                       (node->is_folded || (!node->is_inlined &&
                                            model->nodes[node->parent].function == node->function));
        merged[i] = NO_INDEX;
        if (!node->figures.of[TOTAL_TIME].value ||
            (is_root ? model->functions[node->function].kind == KIND_CUT_OFF
                     : merged[node->parent] == NO_INDEX))
            continue;
        merged[i] = goes_on ? merged[node->parent]
                            : node_under(sharer, is_root ? NO_INDEX : merged[node->parent],
                                         node->function, node->is_inlined);
        bool is_new = !goes_on && !node->is_inlined;
        spot_of[i] = is_new ? index_for(&spots, (uint32_t[]){node->function, merged[i]})
                            : spot_of[node->parent];
        struct spot *spot = table_at(&spots, spot_of[i]);
        spot->own += (double)node->figures.of[SELF_TIME].value;
        spot->whole += is_new ? (double)node->figures.of[TOTAL_TIME].value : 0;
    }
    sort_records(&spots, compare_spots);
    EACH (const struct spot, spot, &spots) {
        struct vertex *vertex = &sharer->vertices[spot->function];
        vertex->first_spot = vertex->spot_count ? vertex->first_spot : sharer->spots.count;
        if (vertex->spot_count < MOST_SAMPLED_SPOTS) {
            vertex->spot_count++;
            add_record(&sharer->spots, spot);
        }
    }
}

static void link_calls(struct sharer *sharer)
{
    for (uint32_t i = 0; i < sharer->model->profile->graph.calls.count; i++) {
        const struct call *call = &sharer->calls[i];
        struct vertex *callee = &sharer->vertices[call->callee];
        if (!call->count || call->caller == call->callee)
            continue;
        callee->has_several_callers |=
            callee->first_in && sharer->calls[callee->first_in - 1].caller != call->caller;
        sharer->next_in[i] = callee->first_in;
        sharer->next_out[i] = sharer->vertices[call->caller].first_out;
        callee->first_in = sharer->vertices[call->caller].first_out = i + 1;
    }
}

static void order_from(struct sharer *sharer, uint32_t start, struct table *open)
{
    struct visit {
        uint32_t function, next_call;
    };

    if (sharer->vertices[start].is_met)
        return;
    sharer->vertices[start].is_met = true;
    add_record(open, &(struct visit){start, sharer->vertices[start].first_out});
    while (open->count) {
        struct visit *visit = table_at(open, open->count - 1);
        if (!visit->next_call) {
            add_record(&sharer->order, &visit->function);
            open->count--;
            continue;
        }
        uint32_t callee = sharer->calls[visit->next_call - 1].callee;
        visit->next_call = sharer->next_out[visit->next_call - 1];
        if (!sharer->vertices[callee].is_met)
            add_record(open, &(struct visit){callee, sharer->vertices[callee].first_out});
        sharer->vertices[callee].is_met = true;
    }
}

static void order_functions(struct sharer *sharer)
{
    struct table open = {.zone = &sharer->zone, .record_size = 2 * sizeof(uint32_t)};

    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (uint32_t i = 0; i < sharer->model->function_count; i++)
            if (takes_any || !sharer->vertices[i].first_in)
                order_from(sharer, i, &open);
}

/* One way by which an unsampled function was called. */
struct approach {
    const struct call *call;
    uint32_t node; /* the caller's, or NO_INDEX */
    double weight;
};

static size_t keep_heaviest(struct approach *kept, size_t count, struct approach more)
{
    size_t lightest = 0;

    for (size_t i = 0; i < count; i++)
        lightest = kept[i].weight < kept[lightest].weight ? i : lightest;
    if (count < MOST_COUNTED_SPOTS)
        kept[count++] = more;
    else if (more.weight > kept[lightest].weight)
        kept[lightest] = more;
    return count;
}

/* A caller that has no stack yet is on the way back in a recursion. */
static void add_counted_spots(struct sharer *sharer, uint32_t function)
{
    struct vertex *vertex = &sharer->vertices[function];
    struct approach kept[MOST_COUNTED_SPOTS] = {{NULL, NO_INDEX, 1}};
    size_t count = 0;

    for (uint32_t number = vertex->first_in; number; number = sharer->next_in[number - 1]) {
        const struct call *call = &sharer->calls[number - 1];
        const struct vertex *caller = &sharer->vertices[call->caller];
        size_t spot_count =
            call->caller == OUTSIDE ? 0 : min_of(caller->spot_count, MOST_COUNTED_SPOTS);
        const struct spot *spots = spot_count ? table_at(&sharer->spots, caller->first_spot) : NULL;
        double whole = 0;
        for (size_t i = 0; i < spot_count; i++)
            whole += spots[i].whole;
        for (size_t i = 0; i < spot_count; i++)
            count = keep_heaviest(kept, count,
                                  (struct approach){call, spots[i].node,
                                                    (double)call->count * spots[i].whole / whole});
        if (call->caller == OUTSIDE)
            count =
                keep_heaviest(kept, count, (struct approach){NULL, NO_INDEX, (double)call->count});
    }
    vertex->first_spot = sharer->spots.count;
    vertex->spot_count = (uint32_t)max_of(count, 1);
    for (const struct approach *way = kept; way < kept + vertex->spot_count; way++) {
        struct chain chain =
            way->call ? chain_of_call(sharer->model, way->call) : (struct chain){0};
        uint32_t node = way->node;
        for (size_t i = 1; i < chain.count; i++)
            node = node_under(sharer, node, chain_position(&chain, i).function, true);
        add_record(
            &sharer->spots,
            &(struct spot){function, node_under(sharer, node, function, false), 0, way->weight});
    }
}

static void list_pieces(struct sharer *sharer)
{
    const struct table *code = &sharer->model->code;
    uint32_t *piece_of = allocate_in(&sharer->zone, code->count, sizeof *piece_of);

    EACH (const struct code_node, node, code) {
        uint32_t parent = node->parent == NO_INDEX ? NO_INDEX : piece_of[node->parent];
        struct piece *piece =
            record_for(&sharer->pieces, &(struct piece){parent, node->position.function,
                                                        .is_inlined = parent != NO_INDEX});
        piece->root = parent == NO_INDEX
                          ? piece->function
                          : ((struct piece *)table_at(&sharer->pieces, parent))->root;
        piece->instructions += node->instructions;
        piece_of[table_index(code, node)] = table_index(&sharer->pieces, piece);
    }
    for (uint32_t i = sharer->pieces.count; i-- > 0;) {
        struct piece *piece = table_at(&sharer->pieces, i);
        piece->next = sharer->vertices[piece->root].first_piece;
        sharer->vertices[piece->root].first_piece = i + 1;
    }
}

/* The last stack gets what is left, so that the sums are exact. */
static void hand_out(struct sharer *sharer, const struct vertex *vertex)
{
    const struct spot *spots = table_at(&sharer->spots, vertex->first_spot);
    struct piece *pieces = sharer->pieces.records;
    double own = 0, whole = 0, passed = 0;

    for (size_t i = 0; i < vertex->spot_count; i++) {
        own += spots[i].own;
        whole += spots[i].whole;
    }
    for (size_t i = 0; i < vertex->spot_count; i++) {
        double weight = own > 0 ? spots[i].own : spots[i].whole;
        passed += weight;
        for (uint32_t number = weight > 0 ? vertex->first_piece : 0; number;
             number = pieces[number - 1].next) {
            struct piece *piece = &pieces[number - 1];
            double share = passed / (own > 0 ? own : whole);
            uint64_t due = share < 1 ? min_of(piece->instructions,
                                              (uint64_t)((double)piece->instructions * share))
                                     : piece->instructions;
            piece->node = piece->is_inlined ? node_under(sharer, pieces[piece->parent].node,
                                                         piece->function, true)
                                            : spots[i].node;
            ((struct call_node *)table_at(&sharer->model->instruction_tree, piece->node))
                ->figures.of[INSTRUCTIONS]
                .value += due - piece->given;
            piece->given = due;
        }
    }
}

static void add_total(struct figures *figures, uint64_t instructions)
{
    figures->of[TOTAL_INSTRUCTIONS].value += instructions;
    figures->is_counted[TOTAL_INSTRUCTIONS] |= instructions > 0;
}

/* Only a function's outermost node on a stack counts, so that a recursion does so once. */
static void add_totals(struct sharer *sharer)
{
    struct model *model = sharer->model;
    const struct call_node *nodes = model->instruction_tree.records;
    const uint32_t count = model->instruction_tree.count;
    struct branch {
        uint64_t sum;
        uint32_t child, sibling; /* + 1 */
    } *branches = allocate_in(&sharer->zone, count + 1, sizeof *branches);
    uint32_t *open = allocate_in(&sharer->zone, model->function_count, sizeof *open);

    for (uint32_t i = count; i-- > 0;) {
        struct branch *parent = &branches[min_of(nodes[i].parent, count)];
        parent->sum += branches[i].sum += nodes[i].figures.of[INSTRUCTIONS].value;
        branches[i].sibling = parent->child;
        parent->child = i + 1;
    }
    for (uint32_t number = branches[count].child; number;) {
        uint32_t at = number - 1,
                 caller = nodes[at].parent == NO_INDEX ? OUTSIDE : nodes[nodes[at].parent].function;
        struct arc *arc = table_find(&model->arcs, (uint32_t[]){caller, nodes[at].function});
        if (open[nodes[at].function]++ == 0) {
            add_total(&model->functions[nodes[at].function].figures, branches[at].sum);
            if (arc)
                add_total(&arc->figures, branches[at].sum);
        }
        for (number = branches[at].child; !number && at != NO_INDEX; at = nodes[at].parent) {
            open[nodes[at].function]--;
            number = branches[at].sibling;
        }
    }
}

static void mark_estimates(const struct sharer *sharer)
{
    struct model *model = sharer->model;

    EACH (const uint32_t, function, &sharer->order) {
        struct figures *figures = &model->functions[*function].figures;
        for (uint32_t number = sharer->vertices[*function].first_out; number;
             number = sharer->next_out[number - 1]) {
            uint32_t callee = sharer->calls[number - 1].callee;
            const struct figures *called = &model->functions[callee].figures;
            figures->has_shared_callees |=
                called->has_shared_callees || (called->of[TOTAL_INSTRUCTIONS].value &&
                                               sharer->vertices[callee].has_several_callers);
        }
    }
    for (struct function *function = model->functions;
         function < model->functions + model->function_count; function++) {
        struct figures *figures = &function->figures;
        uint64_t total = figures->of[TOTAL_INSTRUCTIONS].value;
        /* What is not in the call graph has only samples, or its host's calls, to go by. */
        figures->has_shared_callees |= (function->is_inlined || !function->is_instrumented) &&
                                       total > figures->of[INSTRUCTIONS].value;
        figures->has_shared_callees &= total < model->whole.of[INSTRUCTIONS].value;
        figures->is_counted[TOTAL_INSTRUCTIONS] |= figures->is_counted[INSTRUCTIONS];
    }
    EACH (struct arc, arc, &model->arcs) {
        const struct figures *callee = &model->functions[arc->callee].figures;
        arc->figures.is_counted[TOTAL_INSTRUCTIONS] |= callee->is_counted[INSTRUCTIONS];
        arc->figures.has_shared_callees =
            arc->figures.is_counted[TOTAL_INSTRUCTIONS] &&
            (callee->has_shared_callees || sharer->vertices[arc->callee].has_several_callers);
    }
}

void share_instructions(struct model *model)
{
    const struct table *calls = &model->profile->graph.calls;
    struct sharer sharer = {model, .calls = calls->records};
    struct zone *zone = &sharer.zone;

    model->instruction_tree = KEYED_TABLE(model_zone(model), struct call_node, figures);
    if (!model->whole.is_counted[INSTRUCTIONS])
        return;
    sharer.next_in = allocate_in(zone, calls->count, sizeof(uint32_t));
    sharer.next_out = allocate_in(zone, calls->count, sizeof(uint32_t));
    sharer.vertices = allocate_in(zone, model->function_count, sizeof *sharer.vertices);
    sharer.spots = LIST(zone, struct spot);
    sharer.pieces = KEYED_TABLE(zone, struct piece, instructions);
    sharer.order = LIST(zone, uint32_t);
    add_sampled_spots(&sharer);
    link_calls(&sharer);
    order_functions(&sharer);
    list_pieces(&sharer);
    for (size_t i = sharer.order.count; i-- > 0;) {
        uint32_t function = *(uint32_t *)table_at(&sharer.order, i);
        const struct vertex *vertex = &sharer.vertices[function];
        if (!vertex->spot_count && function != OUTSIDE &&
            (vertex->first_piece || vertex->first_out))
            add_counted_spots(&sharer, function);
        if (vertex->spot_count)
            hand_out(&sharer, vertex);
    }
    add_totals(&sharer);
    model->whole.of[TOTAL_INSTRUCTIONS] = model->whole.of[INSTRUCTIONS];
    model->whole.is_counted[TOTAL_INSTRUCTIONS] = true;
    mark_estimates(&sharer);
    zone_release(zone);
}
