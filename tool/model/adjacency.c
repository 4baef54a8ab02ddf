#include "adjacency.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <stdlib.h>

static int compare_arcs(const void *left, const void *right)
{
    const struct arc *a = *(const struct arc *const *)left;
    const struct arc *b = *(const struct arc *const *)right;

    return FIRST_ORDER(a->more || b->more
                           ? compare_figures(ARC_FIGURES(a), ARC_FIGURES(b), TOTAL_TIME)
                           : compare_descending(a->calls, b->calls),
                       (a > b) - (a < b));
}

struct adjacency adjacency_of(const struct model *model, enum direction direction)
{
    const struct arc **arcs = allocate_in(model_zone(model), model->arcs.count, sizeof(void *));
    size_t *starts = allocate_in(model_zone(model), model->function_count + 2, sizeof *starts);

    EACH (const struct arc, arc, &model->arcs)
        starts[(direction == CALLERS ? arc->callee : arc->caller) + 2]++;
    for (size_t i = 0; i < model->function_count; i++)
        starts[i + 2] += starts[i + 1];
    EACH (const struct arc, arc, &model->arcs)
        arcs[starts[(direction == CALLERS ? arc->callee : arc->caller) + 1]++] = arc;
    for (size_t i = 0; i < model->function_count; i++)
        qsort(arcs + starts[i], starts[i + 1] - starts[i], sizeof(void *), compare_arcs);
    return (struct adjacency){arcs, starts};
}

/* Tarjan's algorithm, without recursion: a call chain can be as long as the program is large. */
struct visit {
    uint32_t order, low; /* order counts from 1 */
    uint32_t parent;
    uint32_t below; /* on the stack of functions whose component is open */
    size_t next_arc;
    bool is_closed;
};

struct search {
    const struct adjacency *callees;
    struct visit *visits;
    uint32_t *cycles;
    uint32_t visited, top;
    size_t cycle_count;
};

static void enter(struct search *search, uint32_t function, uint32_t parent)
{
    search->visited++;
    search->visits[function] = (struct visit){search->visited,
                                              search->visited,
                                              parent,
                                              search->top,
                                              search->callees->starts[function],
                                              false};
    search->top = function;
}

static void close_component(struct search *search, uint32_t root)
{
    uint32_t cycle = search->top == root ? NO_INDEX : (uint32_t)search->cycle_count++;
    for (uint32_t member = NO_INDEX; member != root;) {
        member = search->top;
        search->top = search->visits[member].below;
        search->visits[member].is_closed = true;
        search->cycles[member] = cycle;
    }
}

static void search_from(struct search *search, uint32_t at)
{
    enter(search, at, NO_INDEX);
    while (at != NO_INDEX) {
        struct visit *visit = &search->visits[at];
        if (visit->next_arc == search->callees->starts[at + 1]) {
            if (visit->low == visit->order)
                close_component(search, at);
            at = visit->parent;
            continue;
        }
        uint32_t callee = search->callees->arcs[visit->next_arc]->callee;
        if (!search->visits[callee].order) {
            enter(search, callee, at);
            at = callee;
            continue;
        }
        if (!search->visits[callee].is_closed && search->visits[callee].low < visit->low)
            visit->low = search->visits[callee].low;
        visit->next_arc++;
    }
}

uint32_t *find_cycles(const struct model *model, const struct adjacency *callees,
                      size_t *cycle_count)
{
    struct search search = {
        .callees = callees,
        .visits = allocate(model->function_count, sizeof *search.visits),
        .cycles = allocate(model->function_count, sizeof *search.cycles),
        .top = NO_INDEX,
    };
    for (uint32_t function = 0; function < model->function_count; function++)
        if (!search.visits[function].order)
            search_from(&search, function);
    free(search.visits);
    *cycle_count = search.cycle_count;
    return search.cycles;
}
