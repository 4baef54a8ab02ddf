#include "sampler.h"

#include "lib/base/hash.h"
#include "lib/layout/counts.h"
#include "lib/store/switches.h"
#include "runtime/core/gate.h"
#include "runtime/core/handlers.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/threads.h"
#include "sample.h"
#include "signal_stacks.h"

#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    LONGEST_KERNEL_TICK_NS = 10000000,
    CLOCK_THREAD_USER_TIME = -3, /* the kernel has it, but glibc has no name for it */
    SAMPLES_PER_SURVEY = 64,
    /* A sample can take longer than a period, on a deep stack or under a tracer, and leave the
       program no time to run. So after a costly one, the timer rests for a multiple of its cost. */
    LONG_WALK_STEPS = 128,
    REST_PER_LONG_WALK = 20,
    LONGEST_WALK_REST_NS = 100000000,
    REST_PER_COSTLY_SAMPLE = 4,
};

/* The alternate stack comes before it, in the same mapping. */
struct sampler_memory {
    _Alignas(16) char work_stack[ROOMY_SIGNAL_STACK];
    stack_t signal_stack;
    unsigned samples;
    struct walker walker;
};

static struct handler handler;
static bool is_sampling;
static bool is_signal_lost;
static uint32_t sampling_round; /* counts the restarts */
static uint64_t tick_ns;
static uint64_t process_clock_start_ns;
static uint64_t process_sampled_ns;

/* Timers fire only on the kernel's tick. */
static uint64_t true_period_ns(void)
{
    return max_of(settings.sample_period_ns, tick_ns);
}

/* A `first_ns` of 0 stops it. */
static void set_timer(const struct arena_lane *lane, uint64_t first_ns)
{
    struct itimerspec times = {as_timespec(settings.sample_period_ns), as_timespec(first_ns)};
    if (lane->timer != NO_TIMER)
        SYSCALL(timer_settime, lane->timer, 0, &times, NULL);
}

static void rest_if_costly(const struct arena_lane *lane, unsigned steps)
{
    uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - thread.sampled_until_ns;
    uint64_t rest = cost > true_period_ns() / 2 ? cost * REST_PER_COSTLY_SAMPLE : 0;

    if (steps >= LONG_WALK_STEPS)
        rest = max_of(rest, min_of(cost * REST_PER_LONG_WALK, LONGEST_WALK_REST_NS));
    thread.rest_ns = rest ? cost + rest : 0;
    if (rest > true_period_ns())
        set_timer(lane, rest);
}

/* A sample stands for the time since the last one. A thread's first stands for a whole period, and
   not for the thread's age: then threads that live for less are right on average. */
static void weigh_sample(struct arena_lane *lane, const ucontext_t *context, uint64_t elapsed)
{
    struct sampler_memory *memory = thread.sampler_memory;
    uint64_t weight = thread.was_sampled ? elapsed : max_of(elapsed, true_period_ns());
    uint64_t in_time =
        thread.rest_ns + 2 * max_of(settings.sample_period_ns, LONGEST_KERNEL_TICK_NS);
    uint64_t user_ns = clock_ns(CLOCK_THREAD_USER_TIME);
    /* Only a system call or a mask holds a signal up, and this is what ticks found outside the
     * kernel. */
    bool was_blocked = elapsed > in_time && user_ns > thread.user_ns + in_time;
    unsigned steps = 0;

    thread.was_sampled = true;
    thread.user_ns = user_ns;
    FETCH_ADD(process_sampled_ns, weight);
    stack_clear(&memory->walker.stack);
    if (!is_off(LOAD(lane->control.state)) && was_blocked)
        sample_add_special(lane, PLACE_UNSAMPLED, weight);
    else if (!is_off(LOAD(lane->control.state)))
        steps = sample_add(lane, &memory->walker, context, weight, elapsed > in_time);
    rest_if_costly(lane, steps);
}

static void give_up_on_thread(struct arena_lane *lane)
{
    if (lane->timer != NO_TIMER)
        note_loss(LOSS_SMALL_STACKS, 1);
    sampler_delete_timer(lane);
}

/* Plain code gives no notice of what it does with signals, and threads can be renamed. */
static void look_around(struct arena_lane *lane, ucontext_t *context)
{
    struct sampler_memory *memory = thread.sampler_memory;

    if (memory->samples++ % SAMPLES_PER_SURVEY == 0) {
        SYSCALL(prctl, PR_GET_NAME, lane->name);
        signal_stacks_survey(0);
    }
    /* The kernel restores uc_stack when the handler returns. */
    if (!signal_stack_fit(&context->uc_stack, memory->signal_stack))
        give_up_on_thread(lane);
}

static void serve_tick(void *context)
{
    struct arena_lane *lane = thread.lane;
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t elapsed = now - min_of(now, thread.sampled_until_ns);

    if (thread.sampling_round != LOAD(sampling_round)) { /* another thread has restarted it */
        thread.sampled_until_ns = now;
        thread.sampling_round = LOAD(sampling_round);
    } else if (elapsed >= thread.rest_ns) {
        thread.sampled_until_ns = now;
        look_around(lane, context);
        weigh_sample(lane, context, elapsed);
    }
    switch_serve(&lane->control);
}

/* It uses next to nothing of the stack that it arrives on, unless that is known to have room. */
static void take_sample(int signal, siginfo_t *info, void *context)
{
    const stack_t *stack = &((ucontext_t *)context)->uc_stack;

    (void)signal;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &is_sampling || !thread.lane ||
        !gate_enter())
        return;
    if (thread.sampling_round != LOAD(sampling_round))
        thread.sampler_memory = (void *)thread.lane->sampler_memory;

    struct sampler_memory *memory = thread.sampler_memory;
    if (memory && stack->ss_size >= ROOMY_SIGNAL_STACK &&
        stack->ss_sp != memory->signal_stack.ss_sp)
        serve_tick(context);
    else if (memory)
        call_on_stack(serve_tick, context, memory->work_stack + sizeof memory->work_stack);
    gate_leave();
}

static void note_lost_signal(void)
{
    if (!__atomic_exchange_n(&is_signal_lost, true, __ATOMIC_ACQ_REL))
        note_loss(LOSS_SIGNAL, 1);
}

void sampler_init(bool at_start_up)
{
    struct timespec tick = {0};

    if (!settings.signal)
        return;
    SYSCALL(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = min_of((uint64_t)tick.tv_nsec, LONGEST_KERNEL_TICK_NS);
    arena->sample_period_ns = settings.sample_period_ns;
    sampler_reset_clock();
    signal_stacks_survey(0);
    is_sampling = handler_install(&handler, settings.signal, take_sample);
    if (!is_sampling) {
        note_lost_signal();
        say(at_start_up, "not measuring time: ",
            "the program handles the sampling signal; choose another with ARCTALLY_SIGNAL");
    }
}

void sampler_reset_clock(void)
{
    process_clock_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    process_sampled_ns = 0;
}

static struct sampler_memory *map_sampler_memory(void)
{
    size_t stack_size = signal_stack_size();
    size_t size = stack_size + sizeof(struct sampler_memory);
    char *start = map_file(-1, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
    if (!start)
        return NULL;
    SYSCALL(madvise, start, size, MADV_NOHUGEPAGE);
    struct sampler_memory *memory = (void *)(start + stack_size);
    memory->signal_stack = (stack_t){.ss_sp = start, .ss_size = stack_size};
    return memory;
}

/* The phase is random, and early by a tick so that any moment of a thread's life is as likely to be
   sampled as any other. */
static uint64_t first_expiry_ns(const struct arena_lane *lane)
{
    uint64_t phase = hash_word(lane->tid, thread.sampled_until_ns) % true_period_ns();
    return phase > tick_ns ? phase - tick_ns : 1;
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
    int timer = NO_TIMER;

    if (SYSCALL(timer_create, clock, &event, &timer) != 0)
        return false;
    lane->timer = timer;
    set_timer(lane, first_expiry_ns(lane));
    return true;
}

static bool fit_own_stack(void)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    stack_t current = {0};
    return SYSCALL(sigaltstack, NULL, &current) != 0 ||
           signal_stack_fit(&current, memory->signal_stack);
}

uint64_t sampler_start_thread(struct arena_lane *lane)
{
    if (!is_sampling)
        return 0;
    thread.sampling_round = LOAD(sampling_round);
    thread.sampled_until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread.user_ns = thread.sampled_until_ns;
    thread.rest_ns = 0;
    if (!thread.sampler_memory)
        thread.sampler_memory = (void *)lane->sampler_memory;
    if (!thread.sampler_memory)
        thread.sampler_memory = map_sampler_memory();
    lane->sampler_memory = (uintptr_t)thread.sampler_memory;

    /* A tick for a handler that the program has installed since would be an event that never was.
     */
    bool may_start = thread.sampler_memory && handler_is_installed(&handler);
    bool has_room = !may_start || fit_own_stack();
    if (may_start && has_room && start_timer(lane))
        return signal_bit(settings.signal);
    note_loss(has_room ? LOSS_TIMERS : LOSS_SMALL_STACKS, 1);
    return 0;
}

void sampler_delete_timer(struct arena_lane *lane)
{
    if (lane->timer != NO_TIMER)
        SYSCALL(timer_delete, lane->timer);
    lane->timer = NO_TIMER;
}

/* A rest can be most of a short run, so the sample before it stands for what has passed of it. */
static void end_rest(struct arena_lane *lane)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t rested = min_of(now - min_of(now, thread.sampled_until_ns), thread.rest_ns);

    if (memory && rested && memory->walker.stack.depth &&
        sample_extend(lane, &memory->walker, rested))
        FETCH_ADD(process_sampled_ns, rested);
    thread.sampled_until_ns = now;
    thread.rest_ns = 0;
}

void sampler_settle(struct arena_lane *lane)
{
    if (!settings.signal)
        return;
    if (is_sampling && !handler_is_installed(&handler))
        note_lost_signal();
    end_rest(lane);
    uint64_t now = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t used = now - process_clock_start_ns;
    uint64_t sampled = __atomic_exchange_n(&process_sampled_ns, 0, __ATOMIC_ACQ_REL);
    process_clock_start_ns = now;
    if (used >= sampled)
        sample_add_special(lane, PLACE_UNSAMPLED, used - sampled);
    else
        sample_add_special(lane, PLACE_OVERCOUNTED, sampled - used);
}

void sampler_finish(struct arena_lane *lane)
{
    sampler_delete_timer(lane);
    sampler_settle(lane);
    thread.sampler_memory = NULL; /* a tick that is already pending does nothing */
}

/* Another live thread keeps its alternate stack, where a handler of the program's may be running.
 */
static void stop_lane(struct arena_lane *lane, bool is_alive)
{
    struct sampler_memory *memory = (void *)lane->sampler_memory;

    sampler_delete_timer(lane);
    if (memory &&
        (!is_alive || (lane == thread.lane && signal_stack_withdraw(memory->signal_stack)))) {
        lane->sampler_memory = 0;
        unmap(memory->signal_stack.ss_sp, memory->signal_stack.ss_size + sizeof *memory);
    } else if (memory) {
        stack_t kept = memory->signal_stack;
        SYSCALL(madvise, memory, sizeof *memory, MADV_DONTNEED);
        memory->signal_stack = kept;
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
        lane->sampler_memory = (uintptr_t)map_sampler_memory();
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

static void pause_lane(struct arena_lane *lane, bool is_alive)
{
    if (is_alive)
        set_timer(lane, 0);
}

static void resume_lane(struct arena_lane *lane, bool is_alive)
{
    if (is_alive)
        set_timer(lane, first_expiry_ns(lane));
}

void sampler_before_action(int signal)
{
    if (!is_sampling)
        return;
    signal_stacks_restore_action(signal);
    if (signal == settings.signal && is_own_process()) {
        lanes_visit_own(pause_lane);
        handler_remove(&handler);
    }
}

void sampler_after_action(int signal)
{
    if (!is_sampling || !is_own_process())
        return;
    if (signal != settings.signal) {
        uint64_t mask = block_signals();
        signal_stacks_survey(signal);
        if (thread.sampler_memory)
            fit_own_stack();
        restore_signals(mask);
    } else if (handler_is_installed(&handler) || handler_install(&handler, signal, take_sample)) {
        if (LOAD(is_signal_lost)) /* the time since the last sample was spent elsewhere */
            FETCH_ADD(sampling_round, 1);
        lanes_visit_own(resume_lane);
    } else {
        note_lost_signal();
    }
}

void sampler_before_stack_change(void)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    uint64_t ours = is_sampling ? signal_bit(settings.signal) : 0;
    uint64_t previous = ours;

    if (!ours || !memory || !is_own_process())
        return;
    SYSCALL(rt_sigprocmask, SIG_BLOCK, &ours, &previous, sizeof ours);
    thread.held_signal |= ours & ~previous;
    signal_stack_withdraw(memory->signal_stack);
}

void sampler_after_stack_change(void)
{
    uint64_t mask = block_signals() & ~thread.held_signal;
    uint64_t ours = is_sampling ? signal_bit(settings.signal) : 0;

    thread.held_signal = 0;
    if (ours && thread.sampler_memory && is_own_process()) {
        if (!fit_own_stack()) {
            give_up_on_thread(thread.lane);
            SYSCALL(rt_sigtimedwait, &ours, NULL, &(struct timespec){0}, sizeof ours);
        } else if (thread.lane->timer == NO_TIMER) {
            sampler_start_thread(thread.lane);
        }
    }
    restore_signals(mask);
}
