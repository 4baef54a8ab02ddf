#include "trace_events.h"

#include "lib/base/guest.h"
#include "tool/input/syscall_cause.h"
#include "tool/observe/arena_peek.h"
#include "tool/record/tracee.h"
#include "tool/util/memory.h"
#include "trace_counts.h"
#include "trace_restart.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80, UNEXPLAINED_RESTART_LIMIT = 8 };

struct traced_thread {
    struct thread *subject;
    pid_t tid;
    struct traced_call call;
    struct counted_syscall counted;
    uint64_t resumed_ns;
    bool is_in_call;
    bool was_interrupted; /* a signal interrupted the call, which has not been made again yet */
    bool repeats_for_tick;
    bool is_in_tick; /* until the handler returns, which it may do through the vDSO */
    uint64_t signals_at_restart;
    unsigned unexplained_restarts;
};

static struct traced_thread *thread_for(struct trace *trace, pid_t tid)
{
    struct thread *subject = thread_numbered(&trace->outlook.subjects, tid);

    if (!subject) {
        subject = subjects_take(&trace->outlook.subjects, tid);
        subject->process->has_new_thread &=
            subject->process->thread_count == 1; /* it has no lane yet */
        subject->traced = allocate(1, sizeof *subject->traced);
        *subject->traced = (struct traced_thread){.subject = subject, .tid = tid};
    }
    return subject->traced;
}

static void forget(struct trace *trace, struct traced_thread *thread)
{
    count_syscall(&trace->outlook, &thread->counted);
    if (thread->subject->life != NO_INDEX)
        peek_at_name(thread->subject, &trace->outlook.record);
    thread->subject->has_ended = true;
    subjects_drop_ended(&trace->outlook.subjects);
}

/* Of the threads of one process, or of all if that is NULL. */
static void look_at_names(struct trace *trace, const struct process *process)
{
    EACH (const struct listed, listed, &trace->outlook.subjects.threads)
        if (listed->thread->life != NO_INDEX && (!process || listed->thread->process == process))
            look_at_name(listed->thread, &trace->outlook.record);
}

void trace_settle(struct trace *trace, bool is_last)
{
    look_at_names(trace, NULL);
    EACH (const struct listed, listed, &trace->outlook.subjects.threads)
        if (is_last)
            count_syscall(&trace->outlook, &listed->thread->traced->counted);
}

static void locate(struct trace *trace, struct traced_thread *thread,
                   const struct __ptrace_syscall_info *info)
{
    char name[SYSCALL_NAME_SIZE];
    struct cause call =
        syscall_cause(name, (uint32_t)info->entry.nr, info->arch != NATIVE_AUDIT_ARCH,
                      native_syscall_name((long)info->entry.nr));
    struct counted_syscall *counted = &thread->counted;
    bool ends_tick = thread->is_in_tick && info->entry.nr == SYS_rt_sigreturn;

    if (trace->has_started && !ends_tick) {
        locate_syscall(&trace->outlook, thread->subject, call, counted);
    } else if (trace->has_started) {
        counted->origin = find_origin(&trace->outlook, thread->subject);
        counted->frame = thread->subject->is_off
                             ? NO_INDEX
                             : record_stackless(&trace->outlook.record, PLACE_RUNTIME, call);
    } else {
        struct process *process = thread->subject->process;
        code_map_refresh(&process->map, thread->tid);
        counted->frame =
            record_stack(&trace->outlook.record, process,
                         &(struct blocked_stack){1, true, {info->instruction_pointer - 1}}, call);
    }
    thread->is_in_tick &= !ends_tick && counted->is_runtimes;
}

static void begin_call(struct trace *trace, struct traced_thread *thread,
                       const struct __ptrace_syscall_info *info)
{
    struct process *process = thread->subject->process;
    bool is_native = info->arch == NATIVE_AUDIT_ARCH;
    struct sigevent timer;

    locate(trace, thread, info);
    thread->unexplained_restarts = 0;
    thread->call = (struct traced_call){.number = is_native ? info->entry.nr : UINT64_MAX,
                                        .next_instruction = info->instruction_pointer,
                                        .stack = info->stack_pointer,
                                        .started_ns = clock_ns(CLOCK_MONOTONIC)};
    for (size_t i = 0; i < COUNT_OF(thread->call.arguments); i++)
        thread->call.arguments[i] = info->entry.args[i];
    if (thread->call.number == SYS_timer_create && thread->counted.is_runtimes &&
        tracee_read(thread->tid, info->entry.args[1], &timer, sizeof timer))
        process->tick_value = timer.sigev_value.sival_ptr;
    if (thread->call.number == SYS_exit_group)
        look_at_names(trace, process);
    else if (thread->call.number == SYS_exit && trace->has_started)
        look_at_name(thread->subject, &trace->outlook.record);
}

static void enter(struct trace *trace, struct traced_thread *thread,
                  const struct __ptrace_syscall_info *info)
{
    struct traced_call *call = &thread->call;
    bool is_repeat = (call->is_rewound || thread->repeats_for_tick) &&
                     info->instruction_pointer == call->next_instruction &&
                     info->stack_pointer == call->stack;

    /* strace counts each attempt, but one that a tick or a short write ended is not the program's.
     */
    if (is_repeat && (thread->repeats_for_tick || call->written))
        thread->counted.has_returned = false;
    trace->has_news |= thread->counted.has_returned;
    count_syscall(&trace->outlook, &thread->counted);
    if (!is_repeat)
        begin_call(trace, thread, info);
    else if (call->is_rewound)
        restart_enter(thread->tid, call);
    thread->is_in_call = true;
    thread->was_interrupted = thread->repeats_for_tick = false;
    thread->resumed_ns = clock_ns(CLOCK_MONOTONIC);
}

/* Whether the call may have mapped code, or an arena under its final name. */
static bool changes_map(const struct traced_thread *thread)
{
    const struct traced_call *call = &thread->call;
    bool maps = call->number == SYS_mmap;

    return ((maps || call->number == SYS_mprotect) && (call->arguments[2] & PROT_EXEC)) ||
           (thread->counted.is_runtimes && !thread->subject->process->map.arena &&
            (call->number == SYS_renameat || (maps && (call->arguments[3] & MAP_SHARED))));
}

static void leave(struct trace *trace, struct traced_thread *thread,
                  const struct __ptrace_syscall_info *info, uint64_t time_ns)
{
    struct traced_call *call = &thread->call;
    struct counted_syscall *counted = &thread->counted;

    thread->is_in_call = false;
    if (!trace->has_started)
        return;
    call->result = info->exit.rval;
    restart_leave(thread->tid, call);
    counted->has_returned = trace->has_news = true;
    counted->has_failed = info->exit.is_error && !call->written;
    counted->nanoseconds += time_ns - min_of(time_ns, thread->resumed_ns);
    if (changes_map(thread))
        thread->subject->process->map_period = 0;

    /* rt_sigreturn returns an earlier call's result, so EINTR from it is no new interruption. */
    thread->was_interrupted = is_interruption(call->result) && call->number != SYS_rt_sigreturn;
    /* These two may yet turn out to be only an attempt at the call. */
    if (!thread->was_interrupted && !is_short_write(call))
        count_syscall(&trace->outlook, counted);
    /* Another thread may take the signal, so the call is rewound before the cause is known. The
       limit is for a seccomp filter or a file system that answers EINTR with no signal at all. */
    if (thread->signals_at_restart != trace->signal_count)
        thread->unexplained_restarts = 0;
    thread->signals_at_restart = trace->signal_count;
    if (thread->unexplained_restarts++ < UNEXPLAINED_RESTART_LIMIT)
        restart_wait(thread->tid, call);
}

static bool needs_release(const struct traced_thread *thread)
{
    const uint64_t *arguments = thread->call.arguments;

    switch (thread->call.number) {
    case SYS_execve:
        return tracee_would_lose_privileges(thread->tid, AT_FDCWD, arguments[0]);
    case SYS_execveat:
        return tracee_would_lose_privileges(thread->tid, (int)arguments[0], arguments[1]);
    default:
        return thread->call.number == SYS_ptrace && arguments[0] == PTRACE_TRACEME;
    }
}

static void release(struct trace *trace, struct traced_thread *thread)
{
    ptrace(PTRACE_DETACH, thread->tid, NULL, NULL);
    forget(trace, thread);
    trace->outlook.record.tally.summary.losses[LOSS_RELEASED]++;
    trace->has_news = true;
}

static void handle_call(struct trace *trace, struct traced_thread *thread, uint64_t time_ns)
{
    struct __ptrace_syscall_info info = {0};

    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof info, &info) < 0)
        return;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
        enter(trace, thread, &info);
    else if (info.op == PTRACE_SYSCALL_INFO_EXIT && thread->is_in_call)
        leave(trace, thread, &info, time_ns);
}

/* A thread that calls exec takes over the ID of its process's leader. */
static void handle_exec(struct trace *trace, struct traced_thread *leader)
{
    unsigned long former = 0;

    ptrace(PTRACE_GETEVENTMSG, leader->tid, NULL, &former);
    struct thread *caller = thread_numbered(&trace->outlook.subjects, (pid_t)former);
    struct thread *subject = leader->subject;
    if (caller && caller != subject) {
        count_syscall(&trace->outlook, &leader->counted);
        *leader = *caller->traced;
        leader->subject = subject;
        leader->tid = subject->tid;
        forget(trace, caller->traced);
    }
    subject->life = NO_INDEX;
    subject->lane = subject->region = subject->arena_id = subject->process->map_period = 0;
    subject->process->tick_value = NULL;
    subject->process->is_off = false;
    if (!trace->has_started) {
        look_anew(&trace->outlook, subject);
        leader->counted.origin = find_origin(&trace->outlook, subject);
    }
    trace->has_started = true;
}

static bool is_tick(const struct traced_thread *thread)
{
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) == 0 &&
           (info.si_signo == RESERVED_SIGNAL
                ? info.si_code == SI_TIMER || info.si_code > 0
                : info.si_code == SI_TIMER &&
                      (thread->subject->process->tick_value &&
                       info.si_value.sival_ptr == thread->subject->process->tick_value));
}

static void let_call_return(struct traced_thread *thread)
{
    restart_cancel(thread->tid, &thread->call);
    thread->call.result = 0;
    thread->was_interrupted = thread->repeats_for_tick = false;
}

/* Returns the signal to deliver. A tick that is dropped leaves its time to the next one. */
static int handle_signal(struct traced_thread *thread, int signal)
{
    struct traced_call *call = &thread->call;
    bool is_ours = is_tick(thread);

    thread->is_in_tick = is_ours;
    if (!thread->was_interrupted && !is_short_write(call))
        return signal;
    if (!is_ours && !tracee_ignores(thread->tid, signal)) {
        let_call_return(thread);
        return signal;
    }
    restart_write(thread->tid, call);
    if (is_ours && (call->is_rewound || (thread->was_interrupted && call->result != -EINTR))) {
        thread->repeats_for_tick = true;
        thread->is_in_tick = false;
        return 0;
    }
    return signal;
}

static bool seize(pid_t tid)
{
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;

    return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0 &&
           ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

int trace_seize_running(const struct table *tids)
{
    int error = ESRCH;

    EACH (const uint64_t, tid, tids)
        error = seize((pid_t)*tid) || !error ? 0 : errno;
    return error;
}

int trace_seize(pid_t pid)
{
    struct __ptrace_syscall_info info;
    siginfo_t stop;

    if (!seize(pid) || waitid(P_PID, (id_t)pid, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0)
        return errno;
    /* Kernels before 5.3 lack this request, and tracing can't do without it. */
    return ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info) < 0 ? ENOSYS : 0;
}

void trace_handle(struct trace *trace, const struct trace_event *event)
{
    struct traced_thread *thread = thread_for(trace, event->tid);
    int signal = WSTOPSIG(event->status);
    int kind = event->status >> 16;
    long delivered = 0;

    if (!WIFSTOPPED(event->status)) {
        forget(trace, thread);
        return;
    }
    if (kind == PTRACE_EVENT_STOP && signal != SIGTRAP) { /* job control: stopped until SIGCONT */
        let_call_return(thread);
        ptrace(PTRACE_LISTEN, thread->tid, NULL, NULL);
        return;
    }
    if (signal == SYSCALL_STOP) {
        handle_call(trace, thread, event->time_ns);
        if (thread->is_in_call && needs_release(thread)) {
            release(trace, thread);
            return;
        }
    } else if (kind == PTRACE_EVENT_EXEC) {
        handle_exec(trace, thread);
    } else if (kind == PTRACE_EVENT_STOP && !thread->call.stack) {
        restart_after_seizing(thread->tid);
    } else if (kind == 0) {
        trace->signal_count++;
        delivered = handle_signal(thread, signal);
    }
    ptrace(PTRACE_SYSCALL, thread->tid, NULL, delivered);
}
