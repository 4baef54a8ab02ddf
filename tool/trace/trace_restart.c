#include "trace_restart.h"

#include "lib/base/system.h"

/* A changed timeout is written this far under the stack pointer. That is past the red zone, where
 * the program keeps nothing, since a signal frame could go there too. */
enum { SCRATCH_DEPTH = 256, NS_PER_MS = 1000000 };
enum { BUFFER_ARGUMENT = 1, SIZE_ARGUMENT = 2 };

/* The calls that signal(7) lists as failing with EINTR even if no handler runs. */
static const struct wait {
    uint64_t number;
    int timeout; /* which argument, or 0 */
    bool is_in_milliseconds;
} waits[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, 3, true},
#endif
#ifdef SYS_epoll_pwait2
    {SYS_epoll_pwait2, 3, false},
#endif
    {SYS_epoll_pwait, 3, true},   {SYS_rt_sigtimedwait, 2, false}, {SYS_semtimedop, 3, false},
    {SYS_io_getevents, 4, false}, {SYS_io_uring_enter, 0, false},  {SYS_semop, 0, false},
    {SYS_accept, 0, false},       {SYS_accept4, 0, false},         {SYS_connect, 0, false},
    {SYS_read, 0, false},         {SYS_readv, 0, false},           {SYS_recvfrom, 0, false},
    {SYS_recvmsg, 0, false},      {SYS_recvmmsg, 0, false},        {SYS_write, 0, false},
    {SYS_writev, 0, false},       {SYS_sendto, 0, false},          {SYS_sendmsg, 0, false},
    {SYS_sendmmsg, 0, false},     {SYS_sendfile, 0, false},        {SYS_splice, 0, false},
};

static const struct wait *wait_for(const struct traced_call *call)
{
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i].number == call->number)
            return &waits[i];
    return NULL;
}

void restart_after_seizing(pid_t tid)
{
    struct user_regs_struct registers;

    if (tracee_get_registers(tid, &registers) && is_in_system_call(&registers) &&
        (int64_t)*syscall_result(&registers) == -EINTR) {
        *syscall_result(&registers) = (uint64_t)-ERESTARTNOHAND;
        tracee_set_registers(tid, &registers);
    }
}

bool is_interruption(int64_t result)
{
    return result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
}

/* Returns the argument that makes a repeated call wait only for what is left of its timeout. */
static uint64_t remaining_timeout(pid_t tid, const struct traced_call *call,
                                  const struct wait *wait)
{
    uint64_t given = call->arguments[wait->timeout];
    uint64_t elapsed = clock_ns(CLOCK_MONOTONIC) - call->started_ns;
    uint64_t scratch = call->stack - SCRATCH_DEPTH;
    struct timespec time;

    if (wait->is_in_milliseconds)
        return (int)given < 0 ? given
                              : (uint32_t)given - min_of((uint32_t)given, elapsed / NS_PER_MS);
    if (!given || !tracee_read(tid, given, &time, sizeof time) || time.tv_sec > INT32_MAX)
        return given;
    uint64_t left = (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
    left -= min_of(left, elapsed);
    time = as_timespec(left);
    return tracee_write(tid, scratch, &time, sizeof time) ? scratch : given;
}

void restart_enter(pid_t tid, struct traced_call *call)
{
    const struct wait *wait = wait_for(call);
    struct user_regs_struct registers;

    call->is_rewound = false;
    if (!wait || !(wait->timeout || call->written) || !tracee_get_registers(tid, &registers))
        return;
    if (wait->timeout)
        *syscall_argument(&registers, wait->timeout) = remaining_timeout(tid, call, wait);
    *syscall_argument(&registers, BUFFER_ARGUMENT) += call->written;
    *syscall_argument(&registers, SIZE_ARGUMENT) -= call->written;
    call->has_other_arguments = tracee_set_registers(tid, &registers);
}

void restart_leave(pid_t tid, struct traced_call *call)
{
    struct user_regs_struct registers;

    if (!call->has_other_arguments || !tracee_get_registers(tid, &registers))
        return;
    call->has_other_arguments = false;
    for (int i = 1; i < (int)COUNT_OF(call->arguments); i++)
        *syscall_argument(&registers, i) = call->arguments[i];
    if (call->written)
        call->result = (int64_t)call->written + (call->result > 0 ? call->result : 0);
    *syscall_result(&registers) = (uint64_t)call->result;
    tracee_set_registers(tid, &registers);
}

static void rewind_call(pid_t tid, struct traced_call *call)
{
    struct user_regs_struct registers;

    if (!tracee_get_registers(tid, &registers) ||
        *program_counter(&registers) != call->next_instruction ||
        *syscall_result(&registers) != (uint64_t)call->result)
        return;
    *program_counter(&registers) -= SYSCALL_INSTRUCTION_SIZE;
    *syscall_result(&registers) = overwritten_by_result(call->number, call->arguments);
    call->is_rewound = tracee_set_registers(tid, &registers);
    call->written = call->result > 0 ? (uint64_t)call->result : 0;
}

void restart_wait(pid_t tid, struct traced_call *call)
{
    if (call->result == -EINTR && wait_for(call))
        rewind_call(tid, call);
}

bool is_short_write(const struct traced_call *call)
{
    return (call->number == SYS_write || call->number == SYS_sendto) && call->result > 0 &&
           (uint64_t)call->result < call->arguments[SIZE_ARGUMENT];
}

void restart_write(pid_t tid, struct traced_call *call)
{
    if (is_short_write(call) && !call->is_rewound)
        rewind_call(tid, call);
}

void restart_cancel(pid_t tid, struct traced_call *call)
{
    struct user_regs_struct registers;

    if (call->is_rewound && tracee_get_registers(tid, &registers)) {
        *program_counter(&registers) = call->next_instruction;
        *syscall_result(&registers) = (uint64_t)call->result;
        tracee_set_registers(tid, &registers);
    }
    call->is_rewound = false;
}
