#include "sampler.h"

#include "gate.h"
#include "handlers.h"
#include "lanes.h"
#include "process.h"
#include "profile/counts.h"
#include "settings.h"
#include "stacks.h"
#include "switches.h"
#include "threads.h"
#include "unwind.h"

#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    /* The handler runs on a stack of its own: a fiber's may have no room for a signal frame. */
    SIGNAL_STACK_SIZE = 128 << 10,
    /* A thread that lives for less than a period should still have its chance of a sample. */
    FIRST_SAMPLE_NS = 100000,
    LONGEST_KERNEL_TICK_NS = 10000000,
    /* Walking a deep stack can take longer than a period, and leave the program no time to run.
       So after a long walk, ticks pass unused for a multiple of what it took. */
    LONG_WALK_STEPS = 128,
    REST_PER_WALK = 20,
    LONGEST_REST_NS = 100000000,
};

struct sampler_memory {
    char signal_stack[SIGNAL_STACK_SIZE];
    struct unwinder unwinder;
    struct stack stack;
    unsigned samples;
};

static struct handler handler;
static bool is_sampling;
static uint32_t sampling_round; /* counts the restarts */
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

static void rest_after_walk(void)
{
    uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - thread.sampled_until_ns;
    thread.rest_ns = cost + min_of(cost * REST_PER_WALK, LONGEST_REST_NS);
}

static void add_sample(struct arena_lane *lane, struct sampler_memory *memory, void *context,
                       uint64_t elapsed)
{
    bool is_late =
        elapsed > thread.rest_ns + 2 * max_of(settings.sample_period_ns, LONGEST_KERNEL_TICK_NS);
    thread.rest_ns = 0;
    unwinder_start(&memory->unwinder, context);
    if (is_late && unwinder_follows_mask_change(&memory->unwinder)) {
        add_unsampled(lane, elapsed); /* it was spent elsewhere, with the signal blocked */
        return;
    }

    struct stack *stack = &memory->stack;
    stack->depth = 0;
    uint64_t place = 0;
    enum unwind_result result = UNWIND_MORE;
    unsigned steps = 0;
    for (; result == UNWIND_MORE; steps++) {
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
    if (steps >= LONG_WALK_STEPS)
        rest_after_walk();
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
    struct arena_lane *lane = thread.lane;

    (void)signal;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &is_sampling || !lane ||
        !gate_enter())
        return;

    /* Timers fire on the kernel's tick, so a sample stands for the time since the last one. */
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t elapsed = now - min_of(now, thread.sampled_until_ns);
    if (thread.sampling_round != LOAD(sampling_round)) { /* another thread has restarted it */
        thread.sampled_until_ns = now;
        thread.sampling_round = LOAD(sampling_round);
        thread.sampler_memory = (void *)lane->sampler_memory;
    } else if (thread.sampler_memory && elapsed >= thread.rest_ns) {
        thread.sampled_until_ns = now;
        FETCH_ADD(process_sampled_ns, elapsed);
        if (is_off(LOAD(lane->control.state)))
            thread.rest_ns = 0;
        else
            add_sample(lane, thread.sampler_memory, context, elapsed);
    }
    switch_serve(&lane->control);
    gate_leave();
}

void sampler_init(bool at_start_up)
{
    if (!settings.signal)
        return;
    arena->sample_period_ns = settings.sample_period_ns;
    sampler_reset_clock();
    is_sampling = handler_install(&handler, settings.signal, take_sample);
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

static bool start_timer(struct arena_lane *lane)
{
    /* The kernel's name for a thread's CPU clock. */
    clockid_t clock =
        lane == thread.lane ? CLOCK_THREAD_CPUTIME_ID : (clockid_t)(~lane->tid << 3 | 6);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = settings.signal,
        .sigev_value.sival_ptr = &is_sampling,
        ._sigev_un._tid = (pid_t)lane->tid,
    };
    struct itimerspec times = {as_timespec(settings.sample_period_ns),
                               as_timespec(FIRST_SAMPLE_NS)};
    int timer = NO_TIMER;

    if (SYSCALL(timer_create, clock, &event, &timer) != 0)
        return false;
    lane->timer = timer;
    SYSCALL(timer_settime, timer, 0, &times, NULL);
    return true;
}

uint64_t sampler_start_thread(struct arena_lane *lane)
{
    if (!is_sampling)
        return 0;
    thread.sampling_round = LOAD(sampling_round);
    thread.sampled_until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread.rest_ns = 0;
    /* A tick for a handler that the program has installed since would be an event that never was.
     */
    if (handler_is_installed(&handler) && prepare_memory(lane) && start_timer(lane))
        return signal_bit(settings.signal);
    note_loss(LOSS_TIMERS, 1);
    return 0;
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

/* Whether the calling thread is rid of this alternate stack. */
static bool disable_stack(const struct sampler_memory *memory)
{
    stack_t current = {0};
    return SYSCALL(sigaltstack, NULL, &current) == 0 &&
           (current.ss_sp != memory ||
            SYSCALL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

/* Another live thread keeps its alternate stack, where a handler of the program's may be running.
 */
static void stop_lane(struct arena_lane *lane, bool is_alive)
{
    struct sampler_memory *memory = (void *)lane->sampler_memory;

    sampler_delete_timer(lane);
    if (memory && (!is_alive || (lane == thread.lane && disable_stack(memory)))) {
        lane->sampler_memory = 0;
        unmap(memory, sizeof *memory);
    } else if (memory) {
        SYSCALL(madvise, &memory->unwinder, sizeof *memory - SIGNAL_STACK_SIZE, MADV_DONTNEED);
    }
}

void sampler_stop(void)
{
    is_sampling = false;
    lanes_visit_own(stop_lane);
    handler_remove(&handler);
}

static void restart_lane(struct arena_lane *lane, bool is_alive)
{
    if (!is_alive || lane == thread.lane)
        return;
    if (!lane->sampler_memory)
        lane->sampler_memory = (uintptr_t)map_memory(sizeof(struct sampler_memory));
    if (!start_timer(lane))
        note_loss(LOSS_TIMERS, 1);
}

uint64_t sampler_restart(void)
{
    FETCH_ADD(sampling_round, 1);
    sampler_init(false);
    if (is_sampling)
        lanes_visit_own(restart_lane);
    thread.sampler_memory = NULL;
    return thread.lane ? sampler_start_thread(thread.lane) : 0;
}
