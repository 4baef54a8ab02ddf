#include "descendants.h"

#include "signals.h"
#include "tool/record/proc_files.h"
#include "tool/util/subprocess.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOOK_AGAIN_MS = 50 };

static bool is_adopting;

void adopt_orphans(void)
{
    is_adopting = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

/* Only children are signalled, since nobody else can get their IDs until we have waited for them.
   Returns how many took the signal; one that runs as root may refuse it. */
static size_t signal_children(int number)
{
    struct zone zone = {0};
    struct table pids = list_numbers("/proc", &zone);
    struct thread_status status;
    size_t count = 0;

    EACH (const uint64_t, pid, &pids) {
        read_status((pid_t)*pid, &status);
        count += status.parent == getpid() && kill((pid_t)*pid, number) == 0;
    }
    zone_release(&zone);
    return count;
}

/* Waits for the children that have ended. Returns whether any is left. */
static bool has_adopted_children(void)
{
    pid_t child = -1;

    while (is_adopting && (child = waitpid(-1, NULL, WNOHANG)) > 0)
        ;
    return child == 0;
}

static bool is_running(pid_t child)
{
    siginfo_t ending = {0};

    return waitid(P_PID, (id_t)child, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 && !ending.si_pid;
}

void end_descendants(pid_t leader, uint64_t grace_ms)
{
    uint64_t deadline = monotonic_ms() + grace_ms;

    if (leader) {
        kill(-leader, SIGTERM);
        kill(-leader, SIGCONT);
        while (is_running(leader) && monotonic_ms() < deadline)
            await_event(deadline);
        kill(-leader, SIGKILL);
        await_child(leader);
    }
    if (!has_adopted_children())
        return;
    signal_children(SIGTERM);
    while (has_adopted_children() && monotonic_ms() < deadline)
        await_event(deadline);
    /* The children of each one that is killed become ours in turn. */
    while (has_adopted_children() && signal_children(SIGKILL))
        await_event(monotonic_ms() + LOOK_AGAIN_MS);
}
