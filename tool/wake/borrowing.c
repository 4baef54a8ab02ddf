#include "borrowing.h"

#include "lib/base/guest.h"
#include "lib/layout/abi.h"
#include "tool/observe/subjects.h"
#include "tool/record/trace_restart.h"
#include "tool/util/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { STOP_SECONDS = 5, POLL_NS = 20000, RED_ZONE = 128 };

#if defined(__x86_64__)

const char *obstacle_to_borrowing(pid_t pid)
{
    char *path = format_string("/proc/%d/status", pid);
    FILE *file = fopen(path, "re");
    char line[256];
    bool has_one = false;

    free(path);
    while (file && fgets(line, sizeof line, file))
        has_one |= has_prefix(line, "x86_Thread_features:") && strstr(line, "shstk");
    if (file)
        fclose(file);
    return has_one ? "it has a shadow stack" : NULL;
}

static bool is_in_system_call(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0;
}

/* If a system call was interrupted, this winds it back as the kernel would have. */
static void save_in_summons(struct arctally_summons *summons,
                            const struct user_regs_struct *registers)
{
    for (int i = 0; i < (int)COUNT_OF(summons->registers); i++)
        summons->registers[i] = dwarf_register(registers, i + (i >= DWARF_STACK_POINTER));
    summons->rip = registers->rip;
    summons->cs = registers->cs;
    summons->flags = registers->eflags;
    summons->rsp = registers->rsp;
    summons->ss = registers->ss;
    if (summons->restart) {
        summons->rip -= SYSCALL_INSTRUCTION_SIZE;
        summons->registers[0] =
            summons->restart == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : registers->orig_rax;
    }
}

static void lead_to_door(struct user_regs_struct *registers, uint64_t door, uint64_t summons)
{
    enum { DIRECTION_FLAG = 1 << 10 };

    registers->rip = door;
    registers->rsp = summons;
    registers->orig_rax = UINT64_MAX;
    registers->eflags &= ~(uint64_t)DIRECTION_FLAG;
}

/* The stop is left unconsumed, so that the thread keeps its signal if this process dies. */
static bool await_stop(pid_t tid, siginfo_t *info)
{
    for (uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + STOP_SECONDS * NS_PER_SECOND;
         clock_ns(CLOCK_MONOTONIC) < deadline; sleep_ns(POLL_NS)) {
        *info = (siginfo_t){0};
        if (waitid(P_PID, (id_t)tid, info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
            info->si_pid)
            return true;
    }
    return false;
}

/* Some calls fail with EINTR even if no handler runs. They are made to restart as the others do. */
static int hide_interruption(struct stopped_thread *thread)
{
    unsigned long long *result = syscall_result(&thread->registers);

    if (!is_in_system_call(&thread->registers) || !is_interruption((int64_t)*result))
        return 0;
    if ((int64_t)*result == -EINTR) {
        *result = (uint64_t)-ERESTARTNOHAND;
        tracee_set_registers(thread->tid, &thread->registers);
    }
    return -(int)*result;
}

static bool is_tick(const siginfo_t *info)
{
    return info->si_signo == RESERVED_SIGNAL && info->si_code == SI_TIMER;
}

/* A tick that falls in a system call waits for its end, and would now end it early. So the thread
   is let on to the stop at which it takes the tick, from where it goes on without. */
static void drop_tick(struct stopped_thread *thread)
{
    siginfo_t info = {0};
    uint64_t blocked = 0;

    if (!thread->signal &&
        ptrace(PTRACE_PEEKSIGINFO, thread->tid, &(struct __ptrace_peeksiginfo_args){.nr = 1},
               &info) == 1 &&
        is_tick(&info) && ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof blocked, &blocked) == 0 &&
        !(blocked & signal_bit(RESERVED_SIGNAL)) && ptrace(PTRACE_CONT, thread->tid, 0L, 0L) == 0) {
        siginfo_t stop;
        thread->signal =
            await_stop(thread->tid, &stop) && stop.si_status >> 8 == 0 ? stop.si_status : 0;
    }
    if (thread->signal && ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info) == 0 && is_tick(&info))
        thread->signal = 0;
}

enum borrowing stop_thread(pid_t tid, struct stopped_thread *thread)
{
    siginfo_t info;

    *thread = (struct stopped_thread){.tid = tid};
    if (ptrace(PTRACE_SEIZE, tid, 0L, 0L) != 0) {
        int cause = errno;
        bool has_ended = cause == ESRCH || !is_alive(tid);
        errno = cause;
        return has_ended ? NOT_NOW : REFUSED;
    }
    ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
    if (!await_stop(tid, &info))
        return SUSPENDED;
    if (info.si_code != CLD_TRAPPED || !tracee_get_registers(tid, &thread->registers)) {
        waitpid(tid, NULL, WNOHANG | __WALL);
        return NOT_NOW;
    }

    int signal = info.si_status & 0xff;
    bool is_event = info.si_status >> 8 == PTRACE_EVENT_STOP;
    bool is_suspended = is_event && signal != SIGTRAP;
    thread->signal = is_event ? 0 : signal;
    thread->restart = is_suspended ? 0 : hide_interruption(thread);
    if (thread->restart)
        drop_tick(thread);
    if (!thread->signal && !is_suspended)
        return BORROWED;
    release_thread(thread);
    return is_suspended ? SUSPENDED : NOT_NOW;
}

bool send_thread(const struct stopped_thread *thread, const struct errand *errand)
{
    struct user_regs_struct registers = thread->registers;
    size_t text_size = errand->text ? strlen(errand->text) + 1 : 0;
    uint64_t text = dwarf_register(&registers, DWARF_STACK_POINTER) - RED_ZONE - text_size;
    struct arctally_summons summons = {.text = errand->text ? text : 0,
                                       .request = errand->request,
                                       .serial = errand->serial,
                                       .restart = thread->restart};
    uint64_t top = (text - sizeof summons) / 16 * 16;

    save_in_summons(&summons, &registers);
    lead_to_door(&registers, errand->door, top);
    if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof summons.signal_mask, &summons.signal_mask) !=
            0 ||
        !tracee_write(thread->tid, text, (void *)errand->text, text_size) ||
        !tracee_write(thread->tid, top, &summons, sizeof summons) ||
        !tracee_set_registers(thread->tid, &registers))
        return false;
    /* The door would block signals too late: a tick on the way there would end the thread's wait.
       This comes last, so that the thread gets its mask back even if this process dies. */
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(uint64_t), &(uint64_t){UINT64_MAX});
    return true;
}

#else

const char *obstacle_to_borrowing(pid_t pid)
{
    (void)pid;
    return "that works only on x86-64";
}

enum borrowing stop_thread(pid_t tid, struct stopped_thread *thread)
{
    (void)tid, (void)thread;
    errno = ENOSYS;
    return REFUSED;
}

bool send_thread(const struct stopped_thread *thread, const struct errand *errand)
{
    (void)thread, (void)errand;
    return false;
}

#endif

void release_thread(const struct stopped_thread *thread)
{
    ptrace(PTRACE_DETACH, thread->tid, 0L, (long)thread->signal);
}
