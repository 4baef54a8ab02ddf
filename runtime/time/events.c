#include "events.h"

#include "runtime/core/handlers.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "sampler_memory.h"
#include "timers.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/utsname.h>

/* A thread takes no more than this part of the queue of signals, which all of a user's processes
 * share. */
enum { SHARE_OF_QUEUE = 4, LEAST_QUEUE = 2048, MOST_SIGNALS = 16384 };
/* An event is renewed so many signals before it would stop by itself. */
enum { SPARE_SIGNALS = 128 };

struct stage {
    uint32_t period_ns, signals;
};

static struct handler fallback;
static bool has_yielded;
static uint32_t openings; /* that are under way */

static bool is_above_tick(void)
{
    return !settings.has_default_rate && settings.sample_period_ns < true_period_ns();
}

static bool is_wanted(void)
{
    return settings.starts_fast || is_above_tick();
}

/* For a moment an event takes a descriptor, which another thread could want. Only a rate that was
   asked for is worth that. */
static struct stage next_stage(const struct event *event)
{
    static const struct stage fast_start[] = {{100000, 200}, {1000000, 40}};

    if (is_above_tick())
        return (struct stage){
            (uint32_t)settings.sample_period_ns,
            (uint32_t)min_of(MOST_SIGNALS, max_of(resource_limit(RLIMIT_SIGPENDING), LEAST_QUEUE) /
                                               SHARE_OF_QUEUE)};
    return settings.starts_fast && event->stage < COUNT_OF(fast_start) && __libc_single_threaded
               ? fast_start[event->stage]
               : (struct stage){0};
}

/* Finds out by sending the thread ticks, which do no harm. One free place could have come about
 * just now. */
static bool has_queue_room(void)
{
    enum { PLACES = 64 };
    siginfo_t tick = {.si_signo = RESERVED_SIGNAL, .si_code = POLL_IN};
    long pid = SYSCALL(getpid, 0), tid = SYSCALL(gettid, 0);

    for (unsigned i = 0; i < PLACES; i++)
        if (guarded_call(SYS_rt_tgsigqueueinfo, pid, tid, RESERVED_SIGNAL, (long)&tick, 0, 0) != 0)
            return false;
    return true;
}

static bool is_own(struct f_owner_ex owner)
{
    return owner.pid && (owner.type != F_OWNER_PID || owner.pid == (pid_t)process.pid);
}

/* The kernel sends a SIGIO of the program's only to the owner of a descriptor. What can't be asked
   may be one. */
static bool may_own_descriptor(void)
{
    enum { FEWEST_ASKED = 1024, MOST_ASKED = 1 << 16 };
    long count = (long)min_of(max_of(resource_limit(RLIMIT_NOFILE), FEWEST_ASKED), MOST_ASKED);

    for (long fd = 0; fd < count; fd++) {
        struct f_owner_ex owner = {0};
        long error = SYSCALL(fcntl, fd, F_GETOWN_EX, &owner);
        if (error ? error != -EBADF : is_own(owner))
            return true;
    }
    return false;
}

/* The kernel sends SIGIO in place of a tick that the queue has no room for. Any of the user's
   processes may have made room since. */
static void take_fallback(int signal, siginfo_t *info, void *context)
{
    const struct sampler_memory *memory = thread.lane ? (void *)thread.lane->sampler_memory : NULL;

    (void)signal;
    if (info->si_code != SI_KERNEL || !memory || !LOAD(memory->event.signals_left) ||
        (has_queue_room() && may_own_descriptor()))
        handler_pass_on(&fallback, info, context);
}

/* A program that handles SIGIO must not get one from us. */
static bool is_fallback_harmless(void)
{
    struct kernel_action found = {0};

    if (!change_action(SIGIO, NULL, &found))
        return false;
    return has_handler(&found) ? found.handler == take_fallback
                               : found.handler || handler_install(&fallback, SIGIO, take_fallback);
}

void events_remove_fallback(void)
{
    struct kernel_action found = {0};

    if (fallback.signal && change_action(SIGIO, NULL, &found) && found.handler == take_fallback)
        change_action(SIGIO, &fallback.previous, NULL);
}

void events_yield_fallback(void)
{
    enum { POLL_NS = 100000, POLLS = 1000 };

    /* A child of vfork has its own handlers, but its parent's memory. */
    if (is_wanted() && is_own_process()) {
        STORE(has_yielded, true);
        FENCE();
        for (unsigned polls = 0; LOAD(openings) && polls < POLLS; polls++)
            sleep_ns(POLL_NS);
        events_close_all();
    }
    events_remove_fallback();
}

void events_heed_limit(void)
{
    if (is_wanted() && resource_limit(RLIMIT_SIGPENDING) < LEAST_QUEUE)
        events_close_all();
}

/* Some releases of Linux 6.16 and 6.17 hang when such an event stops. A real-time kernel sends its
   signal from another thread, and so perhaps into a system call. */
static bool is_kernel_fit(void)
{
    static enum { UNASKED, FIT, UNFIT } verdict;
    struct utsname names = {0};

    if (LOAD(verdict) != UNASKED)
        return LOAD(verdict) == FIT;
    bool is_fit = SYSCALL(uname, &names) == 0 && !has_prefix(names.release, "6.16.") &&
                  !has_prefix(names.release, "6.17.");
    for (const char *at = names.version; *at; at++)
        is_fit &= !has_prefix(at, "PREEMPT_RT");
    STORE(verdict, is_fit ? FIT : UNFIT);
    return is_fit;
}

/* A filter that came without notice may kill for the call, and can't be asked. */
static bool may_open(void)
{
    return settings.signal == RESERVED_SIGNAL && !LOAD(has_yielded) && !guard_newest() &&
           SYSCALL(prctl, PR_GET_SECCOMP) == 0 && is_kernel_fit() &&
           resource_limit(RLIMIT_SIGPENDING) >= LEAST_QUEUE;
}

static void *map_event(struct stage stage)
{
    struct perf_event_attr wishes = {.type = PERF_TYPE_SOFTWARE,
                                     .size = PERF_ATTR_SIZE_VER0,
                                     .config = PERF_COUNT_SW_TASK_CLOCK,
                                     .sample_period = stage.period_ns,
                                     .disabled = true,
                                     .exclude_kernel = true,
                                     .exclude_hv = true,
                                     .remove_on_exec = true};
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)SYSCALL(gettid, 0)};
    /* Not by SYSCALL, whose uses list the calls that a keeper's own filters have to allow. */
    int fd =
        (int)guarded_call(SYS_perf_event_open, (long)&wishes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC, 0);
    /* It is no part of the footprint, which a child of fork takes over. */
    long mapped = fd < 0 ? fd : SYSCALL(mmap, NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    void *page = mapped < 0 ? NULL : (void *)mapped;

    if (page && (SYSCALL(fcntl, fd, F_SETOWN_EX, &owner) != 0 ||
                 SYSCALL(fcntl, fd, F_SETSIG, RESERVED_SIGNAL) != 0 ||
                 SYSCALL(fcntl, fd, F_SETFL, O_ASYNC) != 0 ||
                 SYSCALL(ioctl, fd, PERF_EVENT_IOC_REFRESH, stage.signals + SPARE_SIGNALS) != 0)) {
        SYSCALL(munmap, page, 1);
        page = NULL;
    }
    close_file(fd);
    return page;
}

void event_close(struct event *event)
{
    void *page = __atomic_exchange_n(&event->page, NULL, __ATOMIC_ACQ_REL);

    if (page && event->process == process.number && event->pid == SYSCALL(getpid, 0))
        SYSCALL(munmap, page, 1);
}

static void close_event_of(struct arena_lane *lane, bool is_alive)
{
    (void)is_alive;
    if (lane->sampler_memory)
        event_close(&((struct sampler_memory *)lane->sampler_memory)->event);
}

void events_close_all(void)
{
    if (is_wanted())
        lanes_visit_own(close_event_of);
}

void event_start_over(struct event *event)
{
    event_close(event);
    *event = (struct event){0};
}

void event_give_up(struct event *event)
{
    event_close(event);
    event->is_over = true;
    event->signals_left = 0;
    note_loss(settings.starts_fast ? LOSS_FAST_START : LOSS_RATE, 1);
}

void event_open(struct event *event)
{
    struct stage stage = event->is_over ? (struct stage){0} : next_stage(event);

    if (!stage.signals && !event->period_ns) {
        event->is_over = true;
        return;
    }
    event_close(event);
    event->stage++;
    event->silent_ticks = 0;
    event->pid = process.pid;
    event->process = process.number;
    event->signals_left = stage.signals;
    FETCH_ADD(openings, 1);
    FENCE();
    if (stage.signals && may_open() && is_fallback_harmless()) {
        event->period_ns = stage.period_ns;
        STORE(event->page, map_event(stage));
    }
    FETCH_ADD(openings, -1);
    /* A filter that was announced meanwhile has found no event to close. */
    if (guard_newest())
        event_close(event);
    event->is_over = !LOAD(event->page);
    if (event->is_over && stage.signals)
        event_give_up(event);
}
