#include "lock_takers.h"

#include "tool/model/locations.h"
#include "tool/util/memory.h"

#include <string.h>

struct edge {
    uint32_t callee, next; /* the caller's edge before it, + 1 */
};

struct search {
    const struct model *model;
    struct table edges;
    uint32_t *last_edges; /* by caller, + 1; cleared once it has been entered */
    unsigned char *effects;
};

static bool ends_with(const char *name, size_t length, const char *end)
{
    return length >= strlen(end) && strncmp(name + length - strlen(end), end, strlen(end)) == 0;
}

/* A wait for a condition ends by taking the mutex again. */
unsigned lock_effect_of_plain(const char *name)
{
    size_t length = strcspn(name, "(@.");

    if (ends_with(name, length, "wait"))
        return strstr(name, "cond_") || strstr(name, "cnd_") || strstr(name, "condition_variable")
                   ? TAKES_LOCK
                   : 0;
    if (!strstr(name, "mutex") && !strstr(name, "mtx_") && !strstr(name, "rwlock"))
        return 0;
    return ends_with(name, length, "unlock") ? GIVES_LOCK
           : ends_with(name, length, "lock") ? TAKES_LOCK
                                             : 0;
}

static void add_edge(struct search *search, uint32_t caller, uint32_t callee)
{
    add_record(&search->edges, &(struct edge){callee, search->last_edges[caller]});
    search->last_edges[caller] = search->edges.count;
}

// NOLINTNEXTLINE(misc-no-recursion): it follows the call graph, to a bounded depth
static unsigned effect_of(struct search *search, uint32_t function, unsigned depth)
{
    uint32_t next = depth < DEEPEST_LOCK_SEARCH ? search->last_edges[function] : 0;
    unsigned effect = search->effects[function];

    if (next)
        search->last_edges[function] = 0;
    while (next) {
        const struct edge *edge = table_at(&search->edges, next - 1);
        effect |= lock_effect_on_caller(effect_of(search, edge->callee, depth + 1),
                                        search->model->functions[edge->callee].is_std);
        next = edge->next;
    }
    search->effects[function] = (unsigned char)effect;
    return effect;
}

const unsigned char *find_lock_effects(const struct model *model)
{
    struct zone scratch = {0};
    struct search search = {model, LIST(&scratch, struct edge),
                            allocate_in(&scratch, model->function_count, sizeof(uint32_t)),
                            allocate_in(model_zone(model), model->function_count, 1)};

    EACH (const struct call, call, &model->profile->graph.calls) {
        struct chain chain = chain_of_call(model, call);
        for (size_t i = 0; i < chain.count; i++)
            add_edge(&search, chain_position(&chain, i).function,
                     i + 1 < chain.count ? chain_position(&chain, i + 1).function : call->callee);
    }
    for (uint32_t i = 0; i < model->function_count; i++)
        if (!model->functions[i].is_instrumented) {
            search.effects[i] = (unsigned char)lock_effect_of_plain(model->functions[i].name);
            search.last_edges[i] = 0;
        }
    for (uint32_t i = 0; i < model->function_count; i++)
        effect_of(&search, i, 0);
    zone_release(&scratch);
    return search.effects;
}
