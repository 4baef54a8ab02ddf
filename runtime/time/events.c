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

/* A thread that starts after the process has used so much CPU time does not start fast. */
enum { YOUNG_PROCESS_NS = 100000000 };

struct stage {
    uint32_t period_ns, signals;
};

static struct handler fallback;

static bool is_above_tick(void)
{
    return !settings.has_default_rate && settings.sample_period_ns < true_period_ns();
}

static struct stage next_stage(const struct event *event)
{
    static const struct stage fast_start[] = {{100000, 256}, {500000, 128}};
    const uint32_t signals_at_once = 1024;

    if (is_above_tick())
        return (struct stage){(uint32_t)settings.sample_period_ns, signals_at_once};
    if (!settings.starts_fast || event->stage >= COUNT_OF(fast_start) ||
        (!event->stage && clock_ns(CLOCK_PROCESS_CPUTIME_ID) > YOUNG_PROCESS_NS))
        return (struct stage){0};
    return fast_start[event->stage];
}

static void take_fallback(int signal, siginfo_t *info, void *context)
{
    struct sampler_memory *memory = thread.lane ? (void *)thread.lane->sampler_memory : NULL;

    (void)signal;
    if (info->si_code != SI_KERNEL || !memory || !memory->event.period_ns)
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

bool events_yield_fallback(void)
{
    struct kernel_action found = {0};

    if (fallback.signal && change_action(SIGIO, NULL, &found) && found.handler == take_fallback)
        change_action(SIGIO, &fallback.previous, NULL);
    return settings.starts_fast || is_above_tick();
}

static void find_open_event(struct arena_lane *lane, bool is_alive)
{
    struct sampler_memory *memory = (void *)lane->sampler_memory;

    if (memory && LOAD(memory->event.page) && (!is_alive || !is_fallback_harmless()))
        event_close(&memory->event);
}

void events_reclaim_fallback(void)
{
    lanes_visit_own(find_open_event);
}

/* A filter that came without notice may kill for the call, and can't be asked. */
static bool may_open(void)
{
    return settings.signal == RESERVED_SIGNAL && !guard_newest() &&
           SYSCALL(prctl, PR_GET_SECCOMP) == 0;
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
    void *page = fd < 0 ? NULL : map_file(fd, 0, 1, PROT_READ, MAP_SHARED);

    if (page && (SYSCALL(fcntl, fd, F_SETOWN_EX, &owner) != 0 ||
                 SYSCALL(fcntl, fd, F_SETSIG, RESERVED_SIGNAL) != 0 ||
                 SYSCALL(fcntl, fd, F_SETFL, O_ASYNC) != 0 ||
                 SYSCALL(ioctl, fd, PERF_EVENT_IOC_REFRESH, stage.signals) != 0)) {
        unmap(page, 1);
        page = NULL;
    }
    close_file(fd);
    return page;
}

void event_close(struct event *event)
{
    void *page = __atomic_exchange_n(&event->page, NULL, __ATOMIC_ACQ_REL);

    if (page && event->process == process.number && event->pid == SYSCALL(getpid, 0))
        unmap(page, 1);
}

static void close_event_of(struct arena_lane *lane, bool is_alive)
{
    (void)is_alive;
    if (lane->sampler_memory)
        event_close(&((struct sampler_memory *)lane->sampler_memory)->event);
}

void events_close_all(void)
{
    if (settings.starts_fast || is_above_tick())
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
    note_loss(settings.starts_fast ? LOSS_FAST_START : LOSS_RATE, 1);
}

void event_open(struct event *event)
{
    struct stage stage = event->is_over ? (struct stage){0} : next_stage(event);

    event_close(event);
    event->stage++;
    event->silent_ticks = 0;
    event->pid = process.pid;
    event->process = process.number;
    if (stage.signals && may_open() && is_fallback_harmless()) {
        event->period_ns = stage.period_ns;
        STORE(event->page, map_event(stage));
    }
    /* A filter that was announced meanwhile has found no event to close. */
    if (guard_newest())
        event_close(event);
    event->is_over = !LOAD(event->page);
    if (event->is_over && stage.signals)
        event_give_up(event);
}
