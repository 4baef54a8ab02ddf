#include "tracer.h"

#include "lib/store/directory.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/subprocess.h"
#include "trace_events.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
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
    struct table names = LIST(allocate(1, sizeof(struct zone)), const char *);
    int listing = open_at(AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY);
    sigset_t handled;

    setsid();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (chdir("/") == 0 && list_directory(listing, &names) == 0)
        EACH (const char *const, name, &names) {
            int fd = (int)strtol(*name, NULL, 10);
            if (fd != reports && fd != directory)
                close(fd);
        }
    sigemptyset(&handled);
    for (const int *signal = (const int[]){SIGALRM, SIGUSR1, SIGTERM, SIGINT, SIGHUP, 0}; *signal;
         signal++) {
        sigaction(*signal, &(struct sigaction){.sa_handler = note_signal}, NULL);
        sigaddset(&handled, *signal);
    }
    sigprocmask(SIG_UNBLOCK, &handled, NULL);
    zone_release(names.zone);
    free(names.zone);
}

static int save(struct trace *trace, bool is_finished, bool is_last)
{
    trace_settle(trace, is_last);
    trace->outlook.record.tally.summary.losses[LOSS_TRACER] = !is_finished;
    return wait_record_save(&trace->outlook.record, TRACE_SUFFIX);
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
        checked(table_append(&events, &next, 1));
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
    trace.outlook.directory = assignment->directory;
    trace.outlook.subjects.threads = LIST(&trace.outlook.subjects.zone, struct listed);
    wait_record_init(&trace.outlook.record, unique_id(), assignment->directory);
    trace.has_started = assignment->tids;
    int error =
        assignment->tids ? trace_seize_running(assignment->tids) : trace_seize(assignment->command);
    send_report(&reports, (struct tracer_report){error, !error});
    if (error)
        return STATUS_FAILURE;
    error = save(&trace, is_finished, false);
    set_alarm(SAVE_PERIOD_US);

    /* Once the profile has been deleted, there is nothing to trace for. */
    while (!is_finished && !is_told_to_end && error != -ENOENT) {
        is_finished = !handle_events(&trace) || (has_command_ended && assignment->tids);
        if (has_command_ended && !is_in_grace) {
            is_in_grace = true;
            set_alarm(GRACE_US);
        }
        if (!is_save_due || is_finished)
            continue;
        if (trace.has_news)
            error = save(&trace, is_finished, false);
        trace.has_news = error != 0;
        if (is_in_grace) {
            send_report(&reports, (struct tracer_report){error, true});
            reports = -1;
        }
        set_alarm(SAVE_PERIOD_US);
    }
    set_alarm(0);
    send_report(&reports, (struct tracer_report){save(&trace, is_finished, true), false});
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

static void start(struct tracer *tracer, pid_t command, const struct table *tids)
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
            await_child(pid, NULL);
        record_refusal(tracer, directory, report.error);
    }
    close_file(directory);
}

void tracer_start(pid_t command, void *context)
{
    start(context, command, NULL);
}

void tracer_attach(struct tracer *tracer, const struct table *tids)
{
    start(tracer, 0, tids);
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
        await_child(tracer->pid, NULL);
}
