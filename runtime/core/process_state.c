#include "process_state.h"

#include "lib/store/switches.h"
#include "process.h"

static struct arena_lane *first_lane;
/* Until it has a lane, a process is in the state that it was given, unless an order for all
   processes has come since. */
static enum switch_state given_state;
static uint64_t given_at_order;

enum switch_state process_state(void)
{
    const struct arena_lane *lane = LOAD(first_lane);
    if (lane)
        return LOAD(lane->control.state);
    uint64_t order = LOAD(arena->order);
    return order == given_at_order || given_state == SWITCH_STOPPED ? given_state
                                                                    : state_ordered(order);
}

static void follow_process(struct arena_switch *control)
{
    FENCE();
    for (enum switch_state state = SWITCH_UNSET; state != process_state();)
        switch_set(control, state = process_state());
}

void process_state_init(enum switch_state state)
{
    given_state = state;
    follow_process(&arena->common);
}

enum switch_state process_state_give(enum switch_state state)
{
    enum switch_state before = process_state();

    given_at_order = LOAD(arena->order);
    STORE(given_state, state);
    return before;
}

void process_enrol(struct arena_lane *lane)
{
    struct arena_lane *none = NULL;
    follow_process(&lane->control);
    do
        STORE(lane->region, LOAD(process.region));
    while (FENCE(), LOAD(lane->region) != LOAD(process.region));
    COMPARE_AND_SWAP(first_lane, none, lane);
}

void process_state_before_fork(void)
{
    uint64_t order = LOAD(arena->order);
    given_state = process_state();
    given_at_order = order;
}

void process_state_forget_parent(void)
{
    first_lane = NULL;
}
