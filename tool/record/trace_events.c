#include "trace_events.h"

#include "lib/base/guest.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "trace_restart.h"
#include "trace_unwind.h"

#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80, UNEXPLAINED_RESTART_LIMIT = 8 };

struct process {
    pid_t pid; /* first, as the key */
    size_t thread_count;
    struct code_map map;
    void *tick_value; /* what the runtime's timers send */
};

struct thread {
    pid_t tid; /* first, as the key */
    struct process *process;
    struct traced_call call;
    uint32_t row; /* the call's, in the sheet's counts */
    uint64_t resumed_ns;
    bool is_in_call;
    bool was_interrupted; /* a signal interrupted the call, which has not been made again yet */
    bool repeats_for_tick;
    bool is_in_tick; /* until the handler returns, which it may do through the vDSO */
    uint64_t signals_at_restart;
    unsigned unexplained_restarts;
};

static int compare_ids(const void *a, const void *b)
{
    return compare_ascending((uint64_t) * (const pid_t *)a, (uint64_t) * (const pid_t *)b);
}

static void *find(void *const *tree, pid_t id)
{
    void **node = tfind(&id, tree, compare_ids);
    return node ? *node : NULL;
}

static void *add(void **tree, pid_t id, size_t size)
{
    pid_t *record = allocate(1, size);
    *record = id;
    return *(void **)checked(tsearch(record, tree, compare_ids));
}

static struct thread *thread_for(struct trace *trace, pid_t tid)
{
    struct thread *thread = find(&trace->threads, tid);
    if (thread)
        return thread;

    pid_t pid = tracee_process(tid);
    thread = add(&trace->threads, tid, sizeof *thread);
    thread->process = find(&trace->processes, pid);
    if (!thread->process)
        thread->process = add(&trace->processes, pid, sizeof *thread->process);
    thread->process->thread_count++;
    trace->thread_count++;
    return thread;
}

static void forget(struct trace *trace, struct thread *thread)
{
    struct process *process = thread->process;

    tdelete(thread, &trace->threads, compare_ids);
    free(thread);
    trace->thread_count--;
    if (--process->thread_count == 0) {
        tdelete(process, &trace->processes, compare_ids);
        free(process->map.ranges);
        free(process);
    }
}

static struct syscall_count *row_of(const struct trace *trace, const struct thread *thread)
{
    return table_at(&trace->sheet.counts, thread->row);
}

static void begin_call(struct trace *trace, struct thread *thread,
                       const struct __ptrace_syscall_info *info)
{
    struct process *process = thread->process;
    bool ends_tick = thread->is_in_tick && info->entry.nr == SYS_rt_sigreturn;
    struct origin origin = ends_tick ? (struct origin){runtime_origin, "", 0}
                                     : find_origin(thread->tid, &process->map, trace->directory);
    bool is_native = info->arch == NATIVE_AUDIT_ARCH;
    struct syscall_count key = {.number = (uint32_t)info->entry.nr,
                                .flags = is_native ? 0 : SYSCALL_32_BIT,
                                .address = origin.address};
    struct sigevent timer;

    key.symbol = sheet_string(&trace->sheet, origin.symbol);
    key.module = sheet_string(&trace->sheet, origin.module);
    thread->row = sheet_add_count(&trace->sheet, &key);
    thread->unexplained_restarts = 0;
    thread->call = (struct traced_call){.number = is_native ? info->entry.nr : UINT64_MAX,
                                        .next_instruction = info->instruction_pointer,
                                        .stack = info->stack_pointer,
                                        .started_ns = clock_ns(CLOCK_MONOTONIC)};
    for (size_t i = 0; i < COUNT_OF(thread->call.arguments); i++)
        thread->call.arguments[i] = info->entry.args[i];
    thread->is_in_tick &= !ends_tick && origin.symbol == runtime_origin;
    if (thread->call.number == SYS_timer_create && origin.symbol == runtime_origin &&
        tracee_read(thread->tid, info->entry.args[1], &timer, sizeof timer))
        process->tick_value = timer.sigev_value.sival_ptr;
}

static void enter(struct trace *trace, struct thread *thread,
                  const struct __ptrace_syscall_info *info)
{
    struct traced_call *call = &thread->call;
    bool is_repeat = (call->is_rewound || thread->repeats_for_tick) &&
                     info->instruction_pointer == call->next_instruction &&
                     info->stack_pointer == call->stack;

    /* strace counts each attempt, but one that a tick or a short write ended is not the program's.
     */
    if (is_repeat && (thread->repeats_for_tick || call->written)) {
        row_of(trace, thread)->calls--;
        row_of(trace, thread)->errors -= call->result < 0;
    }
    if (!is_repeat)
        begin_call(trace, thread, info);
    else if (call->is_rewound)
        restart_enter(thread->tid, call);
    thread->is_in_call = true;
    thread->was_interrupted = thread->repeats_for_tick = false;
    thread->resumed_ns = clock_ns(CLOCK_MONOTONIC);
}

static bool maps_code(const struct traced_call *call)
{
    return (call->number == SYS_mmap || call->number == SYS_mprotect) &&
           (call->arguments[2] & PROT_EXEC);
}

static void leave(struct trace *trace, struct thread *thread,
                  const struct __ptrace_syscall_info *info, uint64_t time_ns)
{
    struct traced_call *call = &thread->call;
    struct syscall_count *row = row_of(trace, thread);

    thread->is_in_call = false;
    if (!trace->has_started)
        return;
    call->result = info->exit.rval;
    restart_leave(thread->tid, call);
    row->calls++;
    row->errors += info->exit.is_error && !call->written;
    row->nanoseconds += time_ns - min_of(time_ns, thread->resumed_ns);
    trace->has_news = true;
    if (maps_code(call))
        thread->process->map.is_current = false;

    /* rt_sigreturn returns an earlier call's result, so EINTR from it is no new interruption. */
    thread->was_interrupted = is_interruption(call->result) && call->number != SYS_rt_sigreturn;
    /* Another thread may take the signal, so the call is rewound before the cause is known. The
       limit is for a seccomp filter or a file system that answers EINTR with no signal at all. */
    if (thread->signals_at_restart != trace->signal_count)
        thread->unexplained_restarts = 0;
    thread->signals_at_restart = trace->signal_count;
    if (thread->unexplained_restarts++ < UNEXPLAINED_RESTART_LIMIT)
        restart_wait(thread->tid, call);
}

static bool needs_release(const struct thread *thread)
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

static void release(struct trace *trace, struct thread *thread)
{
    ptrace(PTRACE_DETACH, thread->tid, NULL, NULL);
    forget(trace, thread);
    trace->has_released = trace->has_news = true;
}

static void handle_call(struct trace *trace, struct thread *thread, uint64_t time_ns)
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
static void handle_exec(struct trace *trace, struct thread *leader)
{
    unsigned long former = 0;

    ptrace(PTRACE_GETEVENTMSG, leader->tid, NULL, &former);
    struct thread *caller = find(&trace->threads, (pid_t)former);
    if (caller && caller != leader) {
        struct thread moved = *caller;
        moved.tid = leader->tid;
        moved.process = leader->process;
        *leader = moved;
        forget(trace, caller);
    }
    leader->process->map.is_current = false;
    leader->process->tick_value = NULL;
    trace->has_started = true;
}

static bool is_tick(const struct thread *thread)
{
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) == 0 && info.si_code == SI_TIMER &&
           (info.si_signo == RESERVED_SIGNAL ||
            (thread->process->tick_value &&
             info.si_value.sival_ptr == thread->process->tick_value));
}

static void let_call_return(struct thread *thread)
{
    restart_cancel(thread->tid, &thread->call);
    thread->call.result = 0;
    thread->was_interrupted = thread->repeats_for_tick = false;
}

/* Returns the signal to deliver. A tick that is dropped leaves its time to the next one. */
static int handle_signal(struct thread *thread, int signal)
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
    struct thread *thread = thread_for(trace, event->tid);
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
