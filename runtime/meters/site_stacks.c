#include "site_stacks.h"

#include "runtime/core/thread.h"
#include "runtime/loader/objects.h"
#include "runtime/time/signal_stacks.h"
#include "runtime/time/stacks.h"

/* There are as many as have ever been needed at once, so a thread that walks rarely costs no
   memory. The caller's own stack may be a fiber's. */
struct workshop {
    _Alignas(16) char work_stack[ROOMY_SIGNAL_STACK];
    struct workshop *next;
    bool is_taken;
    struct registers registers;
    struct unwinder unwinder;
    struct stack stack;
};

struct walk {
    uint64_t site, function;
    struct deep_walks *deep;
    site_visitor *visit;
    void *data;
    struct workshop *workshop; /* or NULL */
};

static struct workshop *take_workshop(void)
{
    static struct workshop *workshops;
    struct workshop *workshop = LOAD(workshops);

    while (workshop && (LOAD(workshop->is_taken) ||
                        __atomic_exchange_n(&workshop->is_taken, true, __ATOMIC_ACQUIRE)))
        workshop = workshop->next;
    if (workshop || !(workshop = map_memory(sizeof *workshop)))
        return workshop;
    workshop->is_taken = true;
    workshop->next = LOAD(workshops);
    while (!COMPARE_AND_SWAP(workshops, workshop->next, workshop))
        continue;
    return workshop;
}

/* A stack that has come to a place of the last deep one is taken to go on as that did. */
static bool borrow_callers(struct stack *stack, uint32_t number)
{
    uint32_t caller = 0;

    for (; number; number = lane_frame(thread.lane, number)->parent)
        if (lane_frame(thread.lane, number)->place == stack->places[stack->depth - 1])
            caller = lane_frame(thread.lane, number)->parent;
    for (number = caller; number; number = lane_frame(thread.lane, number)->parent)
        stack_add_caller(stack, lane_frame(thread.lane, number)->place);
    return caller != 0;
}

static void walk_within_credit(struct workshop *workshop, struct deep_walks *deep)
{
    enum { FREE_STEPS = 512, CREDIT_PER_WALK = 128, MOST_DEBT = 1 << 20 };
    struct stack *stack = &workshop->stack;

    if (!unwinder_walk(&workshop->unwinder, stack, FREE_STEPS))
        return;
    deep->credit += CREDIT_PER_WALK;
    if (deep->credit < 0 && borrow_callers(stack, deep->frame))
        return;
    if (deep->credit < -MOST_DEBT || unwinder_walk(&workshop->unwinder, stack, WALK_LIMIT))
        stack_add_caller(stack, PLACE_CUT_OFF);
    else
        deep->frame = stacks_add(thread.lane, stack->places + 1, stack->depth - 1, NO_CPU, 0, 0);
    deep->credit -= workshop->unwinder.steps - FREE_STEPS;
}

static void walk_and_visit(void *data)
{
    const struct walk *walk = data;
    struct workshop *workshop = walk->workshop;
    uint64_t few[] = {place_of_address(walk->function), 0, PLACE_CUT_OFF};
    struct site_stack stack = {walk->site, few, COUNT_OF(few), NULL, 0};

    if (workshop && unwinder_start_at_site(&workshop->unwinder, &workshop->registers, walk->site)) {
        stack_clear(&workshop->stack);
        stack_add_caller(&workshop->stack, few[0]);
        walk_within_credit(workshop, walk->deep);
        stack = (struct site_stack){walk->site, workshop->stack.places, workshop->stack.depth,
                                    &workshop->unwinder, 0};
    } else {
        few[1] = place_of_address(walk->site - 1);
    }
    walk->visit(&stack, walk->data);
}

UNSEEN_FRAME void visit_site_stack(uint64_t site, uint64_t function, struct deep_walks *deep,
                                   site_visitor *visit, void *data, bool is_undisturbed)
{
    struct walk walk = {site, function, deep, visit, data, is_undisturbed ? take_workshop() : NULL};
    bool was_settling = thread.is_settling;

    STORE(thread.is_settling, true); /* a sandbox may forbid the blocking */
    if (walk.workshop) {
        walk.workshop->registers.pc = keep_registers(walk.workshop->registers.values);
        call_on_stack(walk_and_visit, &walk, walk.workshop->work_stack + ROOMY_SIGNAL_STACK);
        STORE(walk.workshop->is_taken, false);
    } else {
        walk_and_visit(&walk);
    }
    STORE(thread.is_settling, was_settling);
}
