#include "sandbox.h"

#include "lib/base/text.h"
#include "runtime/control/toggle.h"
#include "runtime/core/gate.h"
#include "runtime/core/inherited_filters.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "runtime/lifecycle/threads.h"
#include "runtime/loader/objects.h"
#include "runtime/time/events.h"
#include "runtime/time/sampler.h"
#include "runtime/time/sampler_memory.h"
#include "runtime/time/timers.h"

#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

/* Whether the program seems about to install a filter with an instruction of its own. */
static bool is_suspected;

static bool reaches(const struct filter *filter, const struct arena_lane *lane)
{
    return lane->process == process.number &&
           (filter->scope == FILTER_OF_PROCESS ||
            (filter->scope == FILTER_OF_THREAD && lane == thread.lane));
}

static bool change_hold(const struct arena_lane *lane, uint32_t from, enum timer_hold to)
{
    return COMPARE_AND_SWAP(lane_chunk(lane)->timer_hold, from, to);
}

/* Whether the thread has a tick pending, or is still in the handler. */
static bool is_busy_with_tick(const struct arena_lane *lane, char *status, size_t size)
{
    format_text(status, size, "/proc/self/task/%u/status", lane->tid);
    int fd = open_at(AT_FDCWD, status, O_RDONLY);
    long length = fd < 0 ? fd : SYSCALL(pread64, fd, status, size - 1, 0);
    uint64_t signals = 0;

    close_file(fd);
    status[length > 0 ? length : 0] = '\0';
    for (const char *line = status; line; line = strchr(line + 1, '\n')) {
        uint64_t set = 0;
        if (has_prefix(line, "\nSigPnd:\t") || has_prefix(line, "\nSigBlk:\t"))
            read_hexadecimal(line + strlen("\nSigPnd:\t"), &set);
        signals |= set;
    }
    return signals & signal_bit(settings.signal);
}

/* A handler that is under way has yet to return, which the filter would punish. The first pause is
   all that serves where there is no /proc. */
static void await_last_ticks(void)
{
    enum { FIRST_PAUSE_NS = 2000000, POLL_NS = 200000, POLLS = 2500, STATUS_SIZE = 4096 };
    char *status = NULL;
    unsigned polls = 0;

    for (const struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane)) {
        if (lane->process != process.number || lane == thread.lane || lane->timer == NO_TIMER)
            continue;
        if (!polls++) {
            sleep_ns(FIRST_PAUSE_NS);
            status = take_memory(STATUS_SIZE);
        }
        while (status && is_busy_with_tick(lane, status, STATUS_SIZE) && polls++ < POLLS)
            sleep_ns(POLL_NS);
    }
}

static void pause_timer(struct arena_lane *lane, bool is_alive)
{
    if (!is_alive || !change_hold(lane, TIMER_FREE, TIMER_PAUSED) || lane->timer == NO_TIMER)
        return;
    set_timer(lane, 0);
    note_loss(LOSS_SANDBOX, 1);
}

static void pause_timers(const struct filter *filter)
{
    if (filter->scope == FILTER_OF_PROCESS) {
        lanes_visit_own(pause_timer);
        await_last_ticks();
    } else if (thread.lane) {
        pause_timer(thread.lane, true);
    }
    if (thread.lane)
        sampler_drop_tick();
}

/* What would be true of the calling thread with the filter in force. */
static bool would(struct filter *filter, bool (*question)(void))
{
    STORE(filter->state, FILTER_IN_FORCE);
    bool answer = question();
    STORE(filter->state, FILTER_ANNOUNCED);
    return answer;
}

static bool may_return_from_handler(void)
{
    return may_call(SYS_rt_sigreturn);
}

static bool may_add_filter(void)
{
    const long program = (long)&is_suspected; /* any address */

    return may_call_with(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) ||
           may_call_with(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, program) ||
           may_call_with(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, program);
}

/* A timer may run on only if it can still be stopped for a stricter filter, or none can come. */
static bool may_keep_ticking(void)
{
    return sampler_may_tick() && (may_call(SYS_timer_settime) || !may_add_filter());
}

static bool may_exec(void)
{
    const long text = (long)&is_suspected; /* any address */

    return may_call_with(SYS_execve, text, text, text) ||
           may_call_with(SYS_execveat, AT_FDCWD, text, text);
}

static bool may_grow_arena(void)
{
    return may_call(SYS_madvise) && may_call(SYS_mremap) && may_call(SYS_munmap);
}

/* Other threads may have had a call judged before the filter was announced. The wait has a bound: a
   signal handler of the program's may have jumped out of one. */
static void await_other_calls(int own_calls)
{
    enum { POLL_NS = 100000, POLLS = 10000 };

    for (unsigned polls = 0; guard_calls_under_way() > own_calls && polls < POLLS; polls++)
        sleep_ns(POLL_NS);
}

static void prepare(struct filter *filter, int own_calls)
{
    if (filter->scope == FILTER_OF_PROCESS)
        await_other_calls(own_calls);
    if (!summons.is_guest && (!filter->code || would(filter, may_exec)))
        bequeath_filters(true);
    reserve_memory();
    if (!process.number || !is_own_process() || !gate_enter())
        return;
    if (!would(filter, may_grow_arena))
        arena_reserve(signal_stack_size() == FRUGAL_SIGNAL_STACK);
    events_close_all();
    if (sampler_is_running() && !would(filter, may_keep_ticking))
        pause_timers(filter);
    if (!would(filter, may_return_from_handler))
        toggle_disable();
    if (thread.lane && process_state() != SWITCH_STOPPED)
        sampler_settle(thread.lane);
    gate_leave();
}

static void conclude(struct filter *filter, bool is_installed)
{
    STORE(filter->state, is_installed ? FILTER_IN_FORCE : FILTER_WITHDRAWN);
    if (!is_installed && !summons.is_guest)
        bequeath_filters(false);
    if (!process.number || !gate_enter())
        return;
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane))
        if (reaches(filter, lane) &&
            change_hold(lane, TIMER_PAUSED, is_installed ? TIMER_STOPPED : TIMER_FREE) &&
            !is_installed && lane->timer != NO_TIMER) {
            note_loss(LOSS_SANDBOX, UINT64_MAX);
            arm_timer(lane);
        }
    gate_leave();
}

/* Whether the process is asleep, with no timer left to stop. */
static bool is_at_rest(void)
{
    return process.is_asleep || process.number == NO_PROCESS;
}

static struct filter *expect(const struct sock_filter *code, size_t length, bool is_for_all)
{
    /* A later waking has to respect it, whichever thread comes first then. */
    if (is_at_rest()) {
        struct filter *filter =
            guard_announce(code, length, guard_is_in_child() ? FILTER_OF_CHILD : FILTER_OF_PROCESS);
        STORE(filter->state, FILTER_IN_FORCE);
        return filter;
    }
    bool is_child = process.number && !is_own_process();
    if (is_child) {
        guard_set_in_child(true);
    } else if (process.number && gate_enter()) {
        thread_lane();
        gate_leave();
    }
    uint64_t mask = block_signals();
    struct filter *filter = guard_announce(code, length,
                                           is_child     ? FILTER_OF_CHILD
                                           : is_for_all ? FILTER_OF_PROCESS
                                                        : FILTER_OF_THREAD);
    prepare(filter, are_signals_blocked(mask));
    restore_signals(mask);
    STORE(filter->state, FILTER_IN_FORCE);
    return filter;
}

static bool expect_strict_mode(struct detour *call)
{
    static const struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
    };
    call->kept[0] = (uintptr_t)expect(code, COUNT_OF(code), false);
    return true;
}

/* Libraries find out what the kernel supports from calls that are sure to fail. */
static bool expect_filter(struct detour *call, uint64_t address, bool is_for_all)
{
    const struct sock_fprog *program = (const void *)address;

    if (!seems_readable(address) || !seems_readable(address + sizeof *program - 1) ||
        !program->len || program->len > BPF_MAXINSNS)
        return false;
    for (size_t i = 0; i < program->len; i += 256)
        if (!seems_readable((uintptr_t)&program->filter[i]))
            return false;
    if (!seems_readable((uintptr_t)&program->filter[program->len] - 1))
        return false;
    call->kept[0] = (uintptr_t)expect(program->filter, program->len, is_for_all);
    return true;
}

/* This is the step before every filter of a process without privileges, and the last that gives
   notice if the caller goes on with an instruction of its own. */
static void suspect_filter(const struct detour *call)
{
    const struct object *object = process.number && !is_at_rest() ? object_at(call->caller) : NULL;

    for (size_t i = 0; object && !LOAD(is_suspected) && i < object->image.header_count; i++) {
        const Elf64_Phdr *segment = &object->image.headers[i];
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X) &&
            may_install_filter((const void *)(object->image.bias + segment->p_vaddr),
                               segment->p_filesz, call->function) &&
            !__atomic_exchange_n(&is_suspected, true, __ATOMIC_ACQ_REL))
            conclude(expect(NULL, 0, true), true);
    }
}

static bool before_prctl(struct detour *call, uint64_t *arguments)
{
    if ((int)arguments[0] == PR_SET_NO_NEW_PRIVS)
        suspect_filter(call);
    call->kept[1] = 0;
    /* From then on the program may answer any of the thread's calls itself. */
    if ((int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH && arguments[1] != PR_SYS_DISPATCH_OFF) {
        call->kept[0] = (uintptr_t)expect(NULL, 0, false);
        return true;
    }
    if ((int)arguments[0] != PR_SET_SECCOMP)
        return false;
    return arguments[1] == SECCOMP_MODE_STRICT
               ? expect_strict_mode(call)
               : arguments[1] == SECCOMP_MODE_FILTER && expect_filter(call, arguments[2], false);
}

static bool before_seccomp(struct detour *call, uint64_t *arguments)
{
    uint32_t flags = (uint32_t)arguments[1];

    call->kept[1] = flags & SECCOMP_FILTER_FLAG_NEW_LISTENER;
    if ((uint32_t)arguments[0] == SECCOMP_SET_MODE_STRICT)
        return !flags && !arguments[2] && expect_strict_mode(call);
    return (uint32_t)arguments[0] == SECCOMP_SET_MODE_FILTER &&
           expect_filter(call, arguments[2], flags & SECCOMP_FILTER_FLAG_TSYNC);
}

/* A result above 0 is a new descriptor if one was asked for, and otherwise the ID of a thread that
   could not be given the filter. */
static void after_filter(struct detour *call, const uint64_t *arguments)
{
    (void)arguments;
    conclude((struct filter *)call->kept[0],
             call->kept[1] ? !has_failed(call) : (int)call->result == 0);
}

const struct notice prctl_notice = {before_prctl, after_filter};
const struct notice seccomp_notice = {before_seccomp, after_filter};
