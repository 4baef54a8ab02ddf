#include "site_stacks.h"

#include "runtime/core/thread.h"
#include "runtime/loader/objects.h"
#include "runtime/time/signal_stacks.h"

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

static void walk_and_visit(void *data)
{
    const struct walk *walk = data;
    struct workshop *workshop = walk->workshop;
    uint64_t few[] = {place_of_address(walk->function), 0, PLACE_CUT_OFF};
    struct site_stack stack = {walk->site, few, COUNT_OF(few)};

    if (workshop && unwinder_start_at_site(&workshop->unwinder, &workshop->registers, walk->site)) {
        stack_clear(&workshop->stack);
        stack_add_caller(&workshop->stack, few[0]);
        unwinder_walk(&workshop->unwinder, &workshop->stack);
        stack = (struct site_stack){walk->site, workshop->stack.places, workshop->stack.depth};
    } else {
        few[1] = place_of_address(walk->site - 1);
    }
    walk->visit(&stack, walk->data);
}

UNSEEN_FRAME void visit_site_stack(uint64_t site, uint64_t function, site_visitor *visit,
                                   void *data)
{
    uint64_t mask = block_signals();
    struct walk walk = {site, function, visit, data,
                        are_signals_blocked(mask) ? take_workshop() : NULL};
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
    restore_signals(mask);
}
