#include "keeper.h"

#include "ending.h"
#include "left_out.h"
#include "lib/store/directory.h"
#include "roster.h"
#include "strays.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"
#include "tool/util/subprocess.h"
#include "waking.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The keeper sends this once it is ready, then a byte if the processes end, and at last its error.
 */
enum { READY = 1, ALL_ENDED };

struct keeping {
    const struct keeper_plan *plan;
    int channel;
    struct roster roster;
    struct failure failure;
    bool is_ready, has_said_end, was_dismissed;
};

static volatile sig_atomic_t is_told_to_end;

static void note_signal(int signal)
{
    is_told_to_end = signal;
}

static void close_streams(int first, int last)
{
    int null = open("/dev/null", O_RDWR);

    for (int fd = first; fd <= last; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

/* It must not keep open a pipe that a process of the recording waits to see closed. */
static int leave_caller(int channel)
{
    enum { CHANNEL = STDERR_FILENO + 1, TIMER_SLACK_NS = 1000 };
    struct rlimit files;
    sigset_t none;

    setsid();
    dup2(channel, CHANNEL);
    closefrom(CHANNEL + 1);
    close_streams(STDIN_FILENO, STDOUT_FILENO);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    take_signals(SIGNALS(SIGTERM, SIGINT, SIGHUP), note_signal, SA_RESTART);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return CHANNEL;
}

static bool is_open_ended(const struct process_choice *selection)
{
    return selection->takes_all || selection->cgroup;
}

/* A mistake must not push the last profile out. */
static bool check_selection(struct keeping *keeping)
{
    enum { ATTEMPTS = 10, PAUSE_NS = 10000000 };
    const struct process_choice *selection = &keeping->plan->selection;

    for (size_t i = 0; i < selection->pid_count; i++)
        if (!member_numbered(&keeping->roster, selection->pids[i]))
            return fail(&keeping->failure, "there is no process %d", selection->pids[i]);
    /* A program that has just been started has yet to load its dormant code. */
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++, sleep_ns(PAUSE_NS))
        EACH (member_pointer, member, &keeping->roster.members)
            if (is_open_ended(selection) || member_can_be_woken(*member))
                return true;
    return is_open_ended(selection) || explain_failure(&keeping->roster, &keeping->failure);
}

/* What it holds of one user's processes is not for another to see or change. */
static bool make_private(int directory, const char *path, struct failure *failure)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    struct stat status;
    bool is_profile = list_directory(directory, &names) == 0;

    EACH (const char *const, name, &names)
        is_profile &= is_profile_file(*name);
    zone_release(&zone);
    if (fstat(directory, &status) != 0 || status.st_uid != geteuid())
        return fail(failure, "%s: it belongs to another user", path);
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) ||
           (is_profile && fchmod(directory, status.st_mode & S_IRWXU) == 0) ||
           fail(failure, "%s: others have access to it; choose a directory of its own", path);
}

/* A process that reads the profile's descriptions has to be able to trust all who may put one
 * there.
 */
static bool are_all_own(const struct keeping *keeping)
{
    struct thread_status status;

    EACH (member_pointer, member, &keeping->roster.members)
        if (read_status(live_thread((*member)->remote.pid), &status) && status.user != geteuid())
            return false;
    return geteuid() != 0 || !is_open_ended(&keeping->plan->selection);
}

static bool open_profile(struct keeping *keeping)
{
    const struct keeper_plan *plan = keeping->plan;
    bool is_private = !is_one_process(&plan->selection);

    if (is_private)
        umask(S_IRWXG | S_IRWXO);
    int directory = run_begin(plan->path, plan->policy, &keeping->failure);
    if (directory < 0 || (is_private && !make_private(directory, plan->path, &keeping->failure)))
        return false;
    roster_open(&keeping->roster, directory);
    keeping->roster.recording.path = are_all_own(keeping) ? realpath(plan->path, NULL) : NULL;
    keeping->roster.recording.rate = plan->rate;
    keeping->roster.recording.counts_heap = plan->counts_heap;
    return true;
}

/* Returns false if nothing has come of it. */
static bool get_ready(struct keeping *keeping)
{
    static char progress[64];
    const struct keeper_plan *plan = keeping->plan;
    unsigned initial = 0, settled = 0, counting = 0, sampled = 0;

    EACH (member_pointer, member, &keeping->roster.members) {
        initial += (*member)->is_initial;
        settled += (*member)->is_initial && is_settled(*member, clock_ns(CLOCK_MONOTONIC));
        counting += is_counting(*member) || awaits_reload(*member);
        sampled += (*member)->phase == MEMBER_REFUSED && !plan->outlives_command;
    }
    if (settled < initial) {
        snprintf(progress, sizeof progress, "waking process %u of %u", settled + 1, initial);
        progress_step(progress);
        return true;
    }
    progress_end();
    if (!counting && !sampled && initial && !is_open_ended(&plan->selection))
        return explain_failure(&keeping->roster, &keeping->failure);
    report_left_out(&keeping->roster);
    if (plan->is_silent_once_ready)
        close_streams(STDERR_FILENO, STDERR_FILENO);
    keeping->is_ready = true;
    send(keeping->channel, &(char){READY}, 1, MSG_NOSIGNAL);
    return true;
}

/* A process that has just called exec gets a moment to load its dormant code. */
static bool keeps_it_going(const struct keeping *keeping, const struct member *member)
{
    const struct process_choice *selection = &keeping->plan->selection;
    bool is_named = false;

    for (size_t i = 0; i < selection->pid_count; i++)
        is_named |= selection->pids[i] == member->remote.pid;
    if (keeping->plan->outlives_command)
        return is_counting(member) || awaits_reload(member) ||
               (is_named && member->phase == MEMBER_WAITING &&
                keeping->roster.outlook.now_ns - member->first_seen_ns < NS_PER_SECOND);
    return (is_named || selection->takes_descendants) && member->phase != MEMBER_DISMISSED;
}

static bool has_work(const struct keeping *keeping)
{
    EACH (member_pointer, member, &keeping->roster.members)
        if (keeps_it_going(keeping, *member))
            return true;
    return is_open_ended(&keeping->plan->selection);
}

static bool is_over(struct keeping *keeping)
{
    if (!keeping->is_ready || has_work(keeping))
        return false;
    /* A daemon's double fork is seldom seen. */
    roster_find_strays(&keeping->roster);
    roster_step(&keeping->roster);
    if (has_work(keeping))
        return false;
    EACH (member_pointer, member, &keeping->roster.members)
        if ((*member)->phase == MEMBER_AWAKE && !keeping->was_dismissed) {
            print_message("the recording ends with its process, though child %d runs on; --tree "
                          "would follow it",
                          (*member)->remote.pid);
            break;
        }
    return true;
}

static void grant_wishes_to_sleep(struct keeping *keeping)
{
    struct failure ignored; /* `ctl sleep` looks for itself */
    bool is_wanted = false;

    EACH (member_pointer, member, &keeping->roster.members) {
        is_wanted |= (*member)->wants_sleep;
        keeping->was_dismissed |= (*member)->wants_sleep && (*member)->is_initial;
    }
    if (is_wanted)
        roster_dismiss(&keeping->roster, &ignored);
    if (is_wanted && has_work(keeping))
        roster_acknowledge(&keeping->roster);
}

/* Returns whether the command has asked for the end, or died. */
static bool rest(const struct keeping *keeping, uint64_t nanoseconds)
{
    struct timespec pause = as_timespec(nanoseconds);
    bool is_tied = !keeping->is_ready || !keeping->plan->outlives_command;

    return ppoll(&(struct pollfd){is_tied ? keeping->channel : -1, POLLIN, 0}, 1, &pause, NULL) >
               0 ||
           is_told_to_end;
}

static void keep(struct keeping *keeping)
{
    for (uint64_t pause = 0; !rest(keeping, pause);) {
        pause = roster_step(&keeping->roster);
        if (!keeping->is_ready && !get_ready(keeping))
            return;
        if (keeping->is_ready)
            report_left_out(&keeping->roster);
        grant_wishes_to_sleep(keeping);
        if (keeping->has_said_end || !is_over(keeping))
            continue;
        if (keeping->plan->outlives_command)
            return;
        roster_acknowledge(&keeping->roster);
        send(keeping->channel, &(char){ALL_ENDED}, 1, MSG_NOSIGNAL);
        keeping->has_said_end = true;
    }
}

static struct keeping the_keeping;

/* `ctl sleep` returns once the profile is complete, or the keeper has given up on that. */
static void acknowledge_at_end(void)
{
    roster_acknowledge(&the_keeping.roster);
}

static int run_keeper(int channel, const void *plan)
{
    struct keeping *keeping = &the_keeping;
    struct failure failure;

    keeping->plan = plan;
    keeping->channel = leave_caller(channel);
    roster_begin(&keeping->roster, keeping->plan->selection);
    if (check_selection(keeping) && open_profile(keeping)) {
        keep(keeping);
        keeping->roster.is_ending = true;
        if (!roster_dismiss(&keeping->roster, &failure) && !keeping->failure.message[0])
            keeping->failure = failure;
        run_release();
        roster_end_leases(&keeping->roster);
    }
    atexit(acknowledge_at_end);
    if (keeping->is_ready && keeping->plan->complete)
        keeping->plan->complete(keeping->plan, !keeping->was_dismissed);
    acknowledge_at_end();
    progress_end();
    send(keeping->channel, keeping->failure.message, strlen(keeping->failure.message),
         MSG_NOSIGNAL);
    return keeping->failure.message[0] || !keeping->is_ready;
}

static bool await_keeper(const struct keeper *keeper, struct failure *failure)
{
    ssize_t length = TEMP_FAILURE_RETRY(
        recv(keeper->channel, failure->message, sizeof failure->message - 1, MSG_WAITALL));
    size_t skipped = length > 0 && failure->message[0] == ALL_ENDED;

    failure->message[length > 0 ? length : 0] = '\0';
    memmove(failure->message, failure->message + skipped, strlen(failure->message) + 1 - skipped);
    close(keeper->channel);
    int status = await_child(keeper->pid);
    if (status > 0 && WIFSIGNALED(status))
        fail(failure, "process %d, which looked after the recording, has died: %s", keeper->pid,
             strsignal(WTERMSIG(status)));
    return status <= 0 && !failure->message[0];
}

bool keeper_start(struct keeper *keeper, const struct keeper_plan *plan, struct failure *failure)
{
    char first = 0;

    keeper->pid = spawn_function(run_keeper, plan, &keeper->channel);
    if (keeper->pid < 0)
        return fail(failure, "cannot start a process: %s", strerror(errno));
    if (TEMP_FAILURE_RETRY(recv(keeper->channel, &first, 1, MSG_PEEK)) == 1 && first == READY)
        return recv(keeper->channel, &first, 1, 0) == 1;
    await_keeper(keeper, failure);
    return false;
}

bool keeper_finish(const struct keeper *keeper, struct failure *failure)
{
    shutdown(keeper->channel, SHUT_WR);
    return await_keeper(keeper, failure);
}
