#include "sandbox.h"

#include "lib/base/filters.h"
#include "tool/observe/subjects.h"
#include "tool/util/memory.h"
#include "tool/util/subprocess.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNREADABLE "it runs under a seccomp filter, which "

static void do_nothing(int signal)
{
    (void)signal;
}

/* Arguments of all ones make each call fail, and meet any rule that tests for a flag. */
static int try_calls_of_runtime(int channel, const void *context)
{
    static const long numbers[] = {
#include "host/runtime-calls.inc"
    };

    (void)channel, (void)context;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        raw_syscall(numbers[i], -1, -1, -1, -1, -1, -1);
    sigset_t none;
    sigemptyset(&none);
    signal(SIGUSR1, do_nothing);
    return sigprocmask(SIG_SETMASK, &none, NULL) != 0 || raise(SIGUSR1) != 0;
}

static bool do_own_filters_spare_runtime(void)
{
    static int status = -1;
    int channel = -1;
    pid_t child = status < 0 ? spawn_function(try_calls_of_runtime, NULL, &channel) : -1;

    if (child > 0)
        status = await_child(child);
    close_file(channel);
    return status == 0;
}

/* The oldest of its ancestors, itself included, that has no fewer filters. */
static pid_t origin_of_filters(pid_t pid, int count)
{
    struct thread_status status, parent;

    while (read_status(live_thread(pid), &status) &&
           read_status(live_thread(status.parent), &parent) && parent.filter_count == count)
        pid = status.parent;
    return pid;
}

/* In a container all processes have one filter, which they have inherited or were started under.
   The kernel shows no filter to a process that has one. But this process can try its own. */
static bool shares_own_filters(const struct thread_status *thread)
{
    static pid_t own_origin; /* a keeper may outlive its parent */
    struct thread_status own, first;

    if (!read_status(getpid(), &own) || !own.filter_count ||
        own.filter_count != thread->filter_count)
        return false;
    own_origin = own_origin ? own_origin : origin_of_filters(getpid(), own.filter_count);
    return (read_status(live_thread(1), &first) && first.filter_count == own.filter_count) ||
           own_origin == origin_of_filters(thread->pid, own.filter_count);
}

static bool is_free(const struct thread_status *thread)
{
    return thread->seccomp_mode == SECCOMP_MODE_DISABLED ||
           (shares_own_filters(thread) && do_own_filters_spare_runtime());
}

struct filter_census count_filters(pid_t pid)
{
    struct zone zone = {0};
    struct table tids = list_threads(pid, &zone);
    struct filter_census census = {.are_alike = true};
    struct thread_status first = {0}, status;
    bool is_first_free = false;

    EACH (const uint64_t, tid, &tids) {
        if (!read_status((pid_t)*tid, &status))
            continue;
        if (!census.threads++) {
            first = status;
            is_first_free = is_free(&first);
        }
        bool is_alike =
            status.filter_count == first.filter_count && status.seccomp_mode == first.seccomp_mode;
        census.are_alike &= is_alike;
        census.filtered += is_alike ? !is_first_free : !is_free(&status);
    }
    zone_release(&zone);
    return census;
}

static bool is_administrator(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return SYSCALL(capget, &header, sets) == 0 && (sets[0].effective & 1U << CAP_SYS_ADMIN);
}

static bool may_read_any(struct failure *failure)
{
    struct thread_status own;

    if (read_status(getpid(), &own) && own.seccomp_mode)
        return fail(failure, UNREADABLE "can be read only from outside any sandbox");
    return is_administrator() || fail(failure, UNREADABLE "only root can read");
}

bool may_read_filters(pid_t pid, struct failure *failure)
{
    struct filter_census census = count_filters(pid);
    return !census.filtered || census.filtered < census.threads || may_read_any(failure);
}

static uint64_t robust_list_of(uint64_t tid)
{
    uint64_t list = 0, size = 0;
    return SYSCALL(get_robust_list, tid, &list, &size) == 0 ? list : 0;
}

/* A thread's list of robust locks lies in its control block, at about the same place as this
   thread's. Releases of glibc differ by much less than a block's size. */
static pid_t thread_with_pointer(pid_t pid, uint64_t thread_pointer)
{
    enum { NEAR = 768 };
    uint64_t expected = robust_list_of(0) - (uintptr_t)__builtin_thread_pointer() + thread_pointer;
    struct zone zone = {0};
    struct table tids = list_threads(pid, &zone);
    pid_t found = 0;

    EACH (const uint64_t, tid, &tids)
        if (robust_list_of(*tid) - expected + NEAR < 2 * (uint64_t)NEAR)
            found = (pid_t)*tid;
    if (tids.count == 1)
        found = pid;
    zone_release(&zone);
    return found;
}

bool is_lent_to_child(pid_t pid, uint64_t thread_pointer)
{
    char text[256];
    struct blocked_call call;

    read_proc_file(thread_with_pointer(pid, thread_pointer), "syscall", text, sizeof text);
    long number = parse_blocked_call(text, &call) ? call.number : -1;
#ifdef SYS_vfork
    number = number == SYS_vfork ? SYS_clone : number;
#endif
    return number == SYS_clone || number == SYS_clone3;
}

static int read_of_stopped(pid_t tid, struct filter_set *filters)
{
    for (size_t used = 0;; used += filters->lengths[filters->count++]) {
        long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)filters->count, NULL);
        if (length < 0)
            return errno == ENOENT && filters->count ? 0 : errno;
        if (filters->count == SUMMONS_FILTERS || used + (size_t)length > SUMMONS_FILTER_STEPS)
            return E2BIG;
        /* Another thread may add a filter meanwhile, of any length. */
        static struct sock_filter steps[BPF_MAXINSNS];
        if (ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)filters->count, steps) != length)
            return EAGAIN;
        memcpy(filters->steps + used, steps, (size_t)length * sizeof *steps);
        filters->lengths[filters->count] = (uint16_t)length;
    }
}

static int stop_and_read(pid_t tid, struct filter_set *filters)
{
    int status = 0;

    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return errno;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    if (TEMP_FAILURE_RETRY(waitpid(tid, &status, __WALL)) < 0 || !WIFSTOPPED(status))
        return ESRCH;
    int error = read_of_stopped(tid, filters);
    ptrace(PTRACE_DETACH, tid, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
    return error;
}

bool read_filters(pid_t pid, uint64_t thread_pointer, struct filter_set *filters,
                  struct failure *failure)
{
    pid_t tid = thread_with_pointer(pid, thread_pointer);
    struct thread_status status;

    filters->count = 0;
    failure->message[0] = '\0';
    if (!tid || !read_status(tid, &status))
        return !count_filters(pid).filtered;
    if (is_free(&status))
        return true;
    if (status.seccomp_mode != SECCOMP_MODE_FILTER)
        return fail(failure, "it runs in seccomp's strict mode");
    /* A signal's handler may have taken it away from the door, and into a system call. */
    if (!may_read_any(failure) || !status.is_running)
        return false;
    int cause = stop_and_read(tid, filters);
    return !cause || (cause != ESRCH && cause != EAGAIN &&
                      fail(failure, UNREADABLE "cannot be read: %s", strerror(cause)));
}

static bool allow(const struct filter_set *filters, long number, const long *arguments)
{
    const struct sock_filter *steps = filters->steps;

    for (size_t i = 0; i < filters->count; steps += filters->lengths[i++])
        if (!filter_allows(steps, filters->lengths[i], number, arguments))
            return false;
    return true;
}

bool filters_let_in(const struct filter_set *filters, struct guest_size size,
                    struct failure *failure)
{
    const long anonymous = MAP_PRIVATE | MAP_ANONYMOUS, somewhere = (long)filters;
    const struct {
        const char *name;
        long number;
        const long *arguments;
    } calls[] = {
        {"mmap", SYS_mmap, (long[]){0, (long)size.all, PROT_READ | PROT_EXEC, anonymous, -1, 0}},
        {"mmap", SYS_mmap,
         (long[]){somewhere, (long)(size.all - size.code), PROT_READ | PROT_WRITE,
                  anonymous | MAP_FIXED, -1, 0}},
        {"rt_sigprocmask", SYS_rt_sigprocmask, NULL},
        {"getpid", SYS_getpid, NULL},
        {"munmap", SYS_munmap, NULL},
        {"mremap", SYS_mremap, NULL},
        {"close", SYS_close, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!allow(filters, calls[i].number, calls[i].arguments))
            return fail(failure, "its seccomp filter forbids %s", calls[i].name);
    return true;
}

bool are_filters_among(const struct filter_set *some, const struct filter_set *known)
{
    const struct sock_filter *steps = some->steps;

    for (size_t i = 0; i < some->count; steps += some->lengths[i++]) {
        const struct sock_filter *other = known ? known->steps : NULL;
        bool is_known = false;
        for (size_t j = 0; known && j < known->count; other += known->lengths[j++])
            is_known |= known->lengths[j] == some->lengths[i] &&
                        memcmp(other, steps, some->lengths[i] * sizeof *steps) == 0;
        if (!is_known)
            return false;
    }
    return true;
}
