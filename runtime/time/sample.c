#include "sample.h"

#include "held_locks.h"

static uint32_t current_cpu(void)
{
    unsigned cpu = 0;
    return SYSCALL(getcpu, &cpu, NULL) == 0 ? cpu + 1 : NO_CPU;
}

void sample_add_special(struct arena_lane *lane, enum special_place place, uint64_t nanoseconds)
{
    stacks_add(lane, &(uint64_t){place}, 1, NO_CPU, nanoseconds, 0);
}

unsigned sample_add(struct arena_lane *lane, struct walker *walker, const ucontext_t *context,
                    struct weight weight)
{
    struct stack *stack = &walker->stack;

    unwinder_start(&walker->unwinder, context);
    if (unwinder_walk(&walker->unwinder, stack, WALK_LIMIT))
        stack_add_caller(stack, PLACE_CUT_OFF);
    uint32_t frame =
        stacks_add(lane, stack->places, stack->depth, current_cpu(), weight.nanoseconds, 1);
    if (frame)
        diary_add(lane, &walker->diarist, weight.nanoseconds,
                  (struct call_sighting){{.nanoseconds = weight.passed_ns, .frame = frame},
                                         stack->places,
                                         stack->depth,
                                         walker->unwinder.registers.values[STACK_POINTER],
                                         weight.period_ns,
                                         .is_one_stay = weight.is_one_stay});
    else
        note_loss(LOSS_SAMPLES, 1);
    show_held_locks(lane, stack);
    return walker->unwinder.steps;
}

bool sample_extend(struct arena_lane *lane, const struct walker *walker, uint64_t nanoseconds)
{
    if (!stacks_add(lane, walker->stack.places, walker->stack.depth, current_cpu(), nanoseconds, 0))
        return false;
    diary_extend(lane, &walker->diarist, nanoseconds);
    return true;
}
