#include "sampler.h"

#include "process.h"
#include "settings.h"
#include "stacks.h"
#include "threads.h"
#include "unwind.h"

#include <sys/prctl.h>

enum {
    /* The handler runs on a stack of its own: a fiber's may have no room for a signal frame. */
    SIGNAL_STACK_SIZE = 128 << 10,
    /* A thread that lives for less than a period should still have its chance of a sample. */
    FIRST_SAMPLE_NS = 100000,
    LONGEST_KERNEL_TICK_NS = 10000000,
};

struct sampler_memory {
    char signal_stack[SIGNAL_STACK_SIZE];
    struct unwinder unwinder;
    struct stack stack;
    unsigned samples;
};

static bool is_sampling;
static uint64_t process_clock_start_ns;
static uint64_t process_sampled_ns;

static uint32_t current_cpu(void)
{
    unsigned cpu = 0;
    return SYSCALL(getcpu, &cpu, NULL) == 0 ? cpu + 1 : NO_CPU;
}

static void add_unsampled(struct arena_lane *lane, uint64_t nanoseconds)
{
    stacks_add(lane, &(uint64_t){PLACE_UNSAMPLED}, 1, NO_CPU, nanoseconds, 0);
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
    struct arena_lane *lane = thread.lane;
    struct sampler_memory *memory = thread.sampler_memory;

    (void)signal;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &is_sampling || !lane || !memory)
        return;

    /* Timers fire on the kernel's tick, so a sample stands for the time since the last one. */
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t elapsed = now - min_of(now, thread.sampled_until_ns);
    thread.sampled_until_ns = now;
    FETCH_ADD(process_sampled_ns, elapsed);

    unwinder_start(&memory->unwinder, context);
    bool is_late = elapsed > 2 * max_of(settings.sample_period_ns, LONGEST_KERNEL_TICK_NS);
    if (is_late && unwinder_follows_mask_change(&memory->unwinder)) {
        add_unsampled(lane, elapsed); /* it was spent elsewhere, with the signal blocked */
        return;
    }

    struct stack *stack = &memory->stack;
    stack->depth = 0;
    uint64_t place = 0;
    enum unwind_result result = UNWIND_MORE;
    for (unsigned steps = 0; result == UNWIND_MORE; steps++) {
        result = unwinder_step(&memory->unwinder, &place);
        if (!stack_add_caller(stack, place) || steps == STACK_WALK_LIMIT)
            result = UNWIND_LOST;
    }
    if (result == UNWIND_LOST)
        stack->places[stack->depth++] = PLACE_CUT_OFF;
    if (!stacks_add(lane, stack->places, stack->depth, current_cpu(), elapsed, 1))
        note_loss(LOSS_SAMPLES, 1);
    if (memory->samples++ % 32 == 0)
        SYSCALL(prctl, PR_GET_NAME, lane->name);
}

void sampler_init(bool at_start_up)
{
    struct kernel_action action = {0};

    if (!settings.signal)
        return;
    arena->sample_period_ns = settings.sample_period_ns;
    sampler_reset_clock();
    SYSCALL(rt_sigaction, settings.signal, NULL, &action, sizeof action.mask);
    if ((uintptr_t)action.handler <= (uintptr_t)SIG_IGN) {
        action = (struct kernel_action){
            .handler = take_sample,
            .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
            .mask = ~signal_bit(SIGSYS),
        };
        complete_action(&action);
        is_sampling =
            SYSCALL(rt_sigaction, settings.signal, &action, NULL, sizeof action.mask) == 0;
    }
    if (!is_sampling) {
        note_loss(LOSS_SIGNAL, 1);
        say(at_start_up, "not measuring time: ",
            "the program handles the sampling signal; choose another with ARCTALLY_SIGNAL");
    }
}

void sampler_reset_clock(void)
{
    process_clock_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    process_sampled_ns = 0;
}

static bool prepare_memory(struct arena_lane *lane)
{
    stack_t current = {0};

    if (!thread.sampler_memory)
        thread.sampler_memory = (void *)lane->sampler_memory;
    if (!thread.sampler_memory)
        thread.sampler_memory = map_memory(sizeof(struct sampler_memory));
    lane->sampler_memory = (uintptr_t)thread.sampler_memory;
    if (thread.sampler_memory && SYSCALL(sigaltstack, NULL, &current) == 0 &&
        (current.ss_flags & SS_DISABLE)) {
        stack_t ours = {.ss_sp = thread.sampler_memory, .ss_size = SIGNAL_STACK_SIZE};
        SYSCALL(sigaltstack, &ours, NULL);
    }
    return thread.sampler_memory != NULL;
}

static struct timespec as_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NS_PER_SECOND),
                             (long)(nanoseconds % NS_PER_SECOND)};
}

/* A tick for a handler that the program has installed since would be an event that never was. */
static bool is_handler_ours(void)
{
    struct kernel_action action = {0};
    SYSCALL(rt_sigaction, settings.signal, NULL, &action, sizeof action.mask);
    return action.handler == take_sample;
}

uint64_t sampler_start_thread(struct arena_lane *lane)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = settings.signal,
        .sigev_value.sival_ptr = &is_sampling,
        ._sigev_un._tid = (pid_t)lane->tid,
    };
    struct itimerspec times = {as_timespec(settings.sample_period_ns),
                               as_timespec(FIRST_SAMPLE_NS)};
    int timer = NO_TIMER;

    if (!is_sampling)
        return 0;
    if (!is_handler_ours() || !prepare_memory(lane) ||
        SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0) {
        note_loss(LOSS_TIMERS, 1);
        return 0;
    }
    lane->timer = timer;
    thread.sampled_until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    SYSCALL(timer_settime, timer, 0, &times, NULL);
    return signal_bit(settings.signal);
}

void sampler_delete_timer(struct arena_lane *lane)
{
    if (lane->timer != NO_TIMER)
        SYSCALL(timer_delete, lane->timer);
    lane->timer = NO_TIMER;
}

void sampler_finish(struct arena_lane *lane)
{
    sampler_delete_timer(lane);
    thread.sampler_memory = NULL; /* a tick that is already pending does nothing */
    if (!settings.signal)
        return;
    uint64_t used = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - process_clock_start_ns;
    add_unsampled(lane, used - min_of(used, LOAD(process_sampled_ns)));
}
