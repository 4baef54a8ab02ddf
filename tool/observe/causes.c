#include "causes.h"

#include "descriptors.h"
#include "futex_causes.h"
#include "tool/record/tracee.h"
#include "tool/util/memory.h"

#include <linux/futex.h>
#include <poll.h>
#include <string.h>

/* By name, since the two architectures have different calls. A list is between blanks. */
static const struct {
    const char *names;
    enum wait_kind kind;
    const char *object; /* NULL if the first argument is its descriptor */
} families[] = {
    {" read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg accept accept4 getdents64 "
     "mq_timedreceive splice copy_file_range ",
     WAIT_READ, NULL},
    {" write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg sendfile connect fsync "
     "fdatasync sync_file_range mq_timedsend ",
     WAIT_WRITE, NULL},
    {" epoll_wait epoll_pwait epoll_pwait2 io_uring_enter ", WAIT_POLL, NULL},
    {" poll ppoll select pselect6 ", WAIT_POLL, "several descriptors"},
    {" nanosleep clock_nanosleep ", WAIT_SLEEP, ""},
    {" pause rt_sigsuspend rt_sigtimedwait ", WAIT_SLEEP, "until a signal"},
    {" wait4 waitid vfork clone clone3 ", WAIT_CHILD, "a child process"},
    {" flock fcntl ioctl ftruncate fallocate ", WAIT_OTHER, NULL},
};

static bool is_in(const char *list, const char *name)
{
    for (const char *at = list; name[0] && (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

static const char *name_of(const struct blocked_thread *blocked, uint64_t fd)
{
    return descriptor_name(blocked->subjects, blocked->thread, (int)fd, blocked->zone);
}

/* Polling nothing is a way to sleep. */
static void refine_poll(const struct blocked_thread *blocked, const char *name, struct cause *cause)
{
    const uint64_t *arguments = blocked->call.arguments;
    bool is_select = strstr(name, "select");
    struct pollfd only;

    if (!(uint32_t)arguments[is_select ? 0 : 1] ||
        (is_select && !(arguments[1] | arguments[2] | arguments[3])))
        *cause = (struct cause){.kind = WAIT_SLEEP, .object = ""};
    else if (!is_select && (uint32_t)arguments[1] == 1 &&
             tracee_read(blocked->thread->tid, arguments[0], &only, sizeof only))
        cause->object = name_of(blocked, (uint64_t)only.fd);
}

/* After a stop, a timed wait goes on as restart_syscall. It keeps its arguments, which tell the
   three kinds apart. */
static const char *restarted_call(const struct blocked_thread *blocked)
{
    enum { MOST_POLLED = 1 << 20 };
    const uint64_t *arguments = blocked->call.arguments;
    uint32_t operation = (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK, word = 0;

    if (!tracee_read(blocked->thread->tid, arguments[0], &word, sizeof word))
        return "nanosleep";
    if ((operation == FUTEX_WAIT && word == (uint32_t)arguments[2]) ||
        (operation == FUTEX_WAIT_BITSET && (uint32_t)arguments[5] == FUTEX_BITSET_MATCH_ANY))
        return "futex";
    return arguments[1] < MOST_POLLED ? "poll" : "nanosleep";
}

struct cause find_cause(const struct blocked_thread *blocked, uint64_t *owner_word)
{
    const char *name = blocked->call.number == SYS_restart_syscall
                           ? restarted_call(blocked)
                           : native_syscall_name(blocked->call.number);

    *owner_word = 0;
    if (blocked->call.number < 0)
        return (struct cause){.object = "a page fault or a stop"};
    if (!code_map_find(&blocked->thread->process->map, blocked->call.program_counter - 1) ||
        !name[0])
        return (struct cause){.object = "an unknown system call"};
    if (strcmp(name, "futex") == 0)
        return find_futex_cause(blocked, owner_word);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (!is_in(families[i].names, name))
            continue;
        struct cause cause = {.kind = families[i].kind, .object = families[i].object};
        if (!cause.object)
            cause.object = name_of(blocked, blocked->call.arguments[0]);
        else if (cause.kind == WAIT_POLL)
            refine_poll(blocked, name, &cause);
        if (cause.kind == WAIT_OTHER)
            cause.object = format_in(blocked->zone, "%s on %s", name, cause.object);
        return cause;
    }
    return (struct cause){.object = name};
}
