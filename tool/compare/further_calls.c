#include "further_calls.h"

#include "tool/model/locations.h"
#include "tool/util/memory.h"

#include <stdlib.h>

static bool was_always_inlined(const struct change *change, enum side side)
{
    return change->ran[side] && !change->figures[side].of[CALL_COUNT].value;
}

/* Both sides' calls get one price, so that only their numbers tell. A plain function's work is its
   caller's own, and calls that only a change of inlining has made are no further work. */
static double price_of_call(const struct change *callee)
{
    const struct amount *of = callee->figures[callee->ran[AFTER] ? AFTER : BEFORE].of;

    if (!callee->function->is_instrumented || was_always_inlined(callee, BEFORE) ||
        was_always_inlined(callee, AFTER))
        return 0;
    return (double)(of[TOTAL_INSTRUCTIONS].value + of[TOTAL_LIBRARY_WORK].value) /
           (double)max_of(of[CALL_COUNT].value, 1);
}

/* What one of its calls on that side adds to the surplus. A function that is entered twice as often
   may make twice as many, and a new one has none, since its caller is to blame. */
static double weight_of_call(const struct change *caller, enum side side)
{
    double before = (double)caller->figures[BEFORE].of[CALL_COUNT].value;
    double after = (double)caller->figures[AFTER].of[CALL_COUNT].value;

    if (!caller->ran[BEFORE])
        return 0;
    return side == AFTER ? 1 : after > before && before > 0 ? -after / before : -1;
}

/* A call from inlined code goes to the function that has its line. */
static void add_surpluses(double *surpluses, const struct diff *diff, enum side side)
{
    const struct model *model = diff->models[side];
    const uint32_t *change_of = diff->change_of[side];

    EACH (const struct call, call, &model->profile->graph.calls) {
        struct chain chain = chain_of_call(model, call);
        uint32_t maker = change_of[innermost_position(&chain).function];
        uint32_t caller = change_of[call->caller], callee = change_of[call->callee];
        if (call->site && maker != NO_INDEX && caller != NO_INDEX && callee != NO_INDEX)
            surpluses[maker] += (double)call->count * weight_of_call(&diff->changes[caller], side) *
                                price_of_call(&diff->changes[callee]);
    }
}

uint32_t maker_of_further_calls(const struct diff *diff, uint64_t least)
{
    double *surpluses = allocate(diff->count, sizeof *surpluses);
    double greatest = (double)least;
    uint32_t maker = NO_INDEX;

    for (enum side side = BEFORE; side < SIDES; side++)
        add_surpluses(surpluses, diff, side);
    for (uint32_t i = 0; i < diff->count; i++)
        if (surpluses[i] > greatest && is_own_function(diff->changes[i].function)) {
            greatest = surpluses[i];
            maker = i;
        }
    free(surpluses);
    return maker;
}
