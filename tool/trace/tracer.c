#include "tracer.h"

#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/subprocess.h"
#include "trace_events.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Children that end just after the command get this long, so that they don't count as outliving. */
enum { SAVE_PERIOD_US = 500000, GRACE_US = 100000 };

/* The tracer sends one when it has seized the command, and one when the command has ended. */
struct tracer_report {
    int error;
    int goes_on;
};

static volatile sig_atomic_t is_save_due, has_command_ended, is_told_to_end;

static void note_signal(int signal)
{
    if (signal == SIGALRM)
        is_save_due = true;
    else if (signal == SIGUSR1)
        has_command_ended = true;
    else
        is_told_to_end = true;
}

static void set_alarm(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
    is_save_due = false;
}

/* The tracer may outlive arctally, so it must not keep the caller's pipes open or a file system
   busy. */
static void leave_caller(int reports, int directory)
{
    struct zone zone = {0};
    struct table descriptors = list_numbers("/proc/self/fd", &zone);

    setsid();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    SYSCALL(chdir, "/");
    EACH (const uint64_t, fd, &descriptors)
        if ((int)*fd != reports && (int)*fd != directory)
            close((int)*fd);
    take_signals(SIGNALS(SIGALRM, SIGUSR1, SIGTERM, SIGINT, SIGHUP), note_signal, 0);
    zone_release(&zone);
}

/* Traced threads wait while the tracer is busy. So a copy of it writes the file, and for no more
   than a tenth of the time. */
static struct {
    pid_t pid; /* or 0 */
    uint64_t started_ns, due_ns;
    int error;
} saver;

static void note_end_of_saver(int status)
{
    enum { REST_PER_SAVE = 9 };
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    saver.pid = 0;
    saver.due_ns = now + REST_PER_SAVE * (now - saver.started_ns);
    saver.error = WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

static void save_now(struct trace *trace, bool is_finished)
{
    if (saver.pid)
        await_child(saver.pid);
    saver.pid = 0;
    trace->outlook.record.tally.summary.losses[LOSS_TRACER] = !is_finished;
    saver.error = wait_record_save(&trace->outlook.record, TRACE_SUFFIX);
}

static void save_if_due(struct trace *trace)
{
    if (saver.pid || clock_ns(CLOCK_MONOTONIC) < saver.due_ns || !(trace->has_news || saver.error))
        return;
    trace_settle(trace, false);
    trace->has_news = false;
    saver.started_ns = clock_ns(CLOCK_MONOTONIC);
    pid_t copy = fork();
    if (copy <= 0)
        save_now(trace, false);
    if (copy == 0)
        _exit(-saver.error);
    saver.pid = copy < 0 ? 0 : copy;
}

static void send_report(int *reports, struct tracer_report report)
{
    if (*reports >= 0 && write(*reports, &report, sizeof report) != sizeof report)
        *reports = -1;
}

/* Takes all events that are ready before handling any: waitpid alone would starve some threads.
   Returns false once nothing is left to trace. */
static bool handle_events(struct trace *trace)
{
    static struct zone zone;
    static struct table events = {.zone = &zone, .record_size = sizeof(struct trace_event)};
    struct trace_event next = {0};

    events.count = 0;
    while (events.count < max_of(trace->outlook.subjects.threads.count, 1) &&
           (next.tid = waitpid(-1, &next.status, __WALL | (events.count ? WNOHANG : 0))) > 0) {
        next.time_ns = clock_ns(CLOCK_MONOTONIC);
        if (next.tid == saver.pid)
            note_end_of_saver(next.status);
        else
            add_record(&events, &next);
    }
    bool is_over = events.count == 0 && errno == ECHILD;
    trace->has_news |= follow_reset(&trace->outlook.record);
    EACH (const struct trace_event, event, &events)
        trace_handle(trace, event);
    return !is_over;
}

struct assignment {
    pid_t command;
    const struct table *tids; /* in its place, those of processes that are running */
    int directory;
};

static int follow(int reports, const void *context)
{
    const struct assignment *assignment = context;
    static struct trace trace;
    bool is_finished = false;
    bool is_in_grace = false;

    leave_caller(reports, assignment->directory);
    trace.outlook.subjects.threads = LIST(&trace.outlook.subjects.zone, struct listed);
    wait_record_init(&trace.outlook.record, unique_id(), assignment->directory);
    trace.has_started = assignment->tids;
    int error =
        assignment->tids ? trace_seize_running(assignment->tids) : trace_seize(assignment->command);
    send_report(&reports, (struct tracer_report){error, !error});
    if (error)
        return STATUS_FAILURE;
    save_now(&trace, false);
    set_alarm(SAVE_PERIOD_US);

    /* Once the profile has been deleted, there is nothing to trace for. */
    while (!is_finished && !is_told_to_end && saver.error != -ENOENT) {
        is_finished = !handle_events(&trace) || (has_command_ended && assignment->tids);
        if (has_command_ended && !is_in_grace) {
            is_in_grace = true;
            set_alarm(GRACE_US);
        }
        if (!is_save_due || is_finished)
            continue;
        save_if_due(&trace);
        if (is_in_grace && reports >= 0) {
            save_now(&trace, false);
            send_report(&reports, (struct tracer_report){saver.error, true});
            reports = -1;
        }
        set_alarm(SAVE_PERIOD_US);
    }
    set_alarm(0);
    trace_settle(&trace, true);
    save_now(&trace, is_finished);
    send_report(&reports, (struct tracer_report){saver.error, false});
    return 0;
}

static bool receive_report(const struct tracer *tracer, struct tracer_report *report)
{
    return read(tracer->reports, report, sizeof *report) == sizeof *report;
}

static void record_refusal(const struct tracer *tracer, int directory, int error)
{
    struct wait_record record;

    wait_record_init(&record, unique_id(), directory);
    record.tally.summary.losses[LOSS_UNTRACED] = 1;
    if (wait_record_save(&record, TRACE_SUFFIX) != 0)
        print_message("warning: %s: system calls are not recorded: %s", tracer->path,
                      error_text(error));
    tally_release(&record.tally);
}

void tracer_start(struct tracer *tracer, pid_t command, const struct table *tids)
{
    struct tracer_report report = {EPERM, false}; /* a seccomp filter may kill the tracer */
    int directory = open_at(AT_FDCWD, tracer->path, O_RDONLY | O_DIRECTORY);

    pid_t pid =
        spawn_function(follow, &(struct assignment){command, tids, directory}, &tracer->reports);
    if (pid < 0)
        report.error = errno;
    if (pid > 0 && receive_report(tracer, &report) && report.goes_on) {
        tracer->pid = pid;
    } else {
        if (pid > 0)
            await_child(pid);
        record_refusal(tracer, directory, report.error);
    }
    close_file(directory);
}

void tracer_finish(const struct tracer *tracer)
{
    struct tracer_report report = {0};

    if (!tracer->pid)
        return;
    kill(tracer->pid, SIGUSR1);
    if (receive_report(tracer, &report) && report.error)
        print_message("warning: %s: cannot store the system calls: %s", tracer->path,
                      error_text(report.error));
    if (report.goes_on)
        print_message("the command has left processes running; process %d goes on recording their "
                      "system calls, until they end or it is killed",
                      tracer->pid);
    else
        await_child(tracer->pid);
}
