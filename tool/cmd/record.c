#include "commands.h"
#include "lib/base/system.h"
#include "lib/store/run_start.h"
#include "shared/attaching.h"
#include "shared/child.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "tool/build/build_environment.h"
#include "tool/observe/observer.h"
#include "tool/observe/subjects.h"
#include "tool/trace/tracer.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/numbers.h"
#include "tool/wake/keeper.h"

#include <float.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

struct options {
    const char *directory, *label;
    char **command;
    struct process_choice selection;
    unsigned rate;  /* or 0 */
    double seconds; /* or 0, for no limit */
    size_t repeats;
    bool has_repeats, traces_syscalls, observes_waits, counts_heap;
    struct tracer tracer;
};

static void set_rate(const struct setting *setting)
{
    size_t rate = parse_count(setting->state, "--rate", setting->value);

    if (rate - 1 >= MAX_SAMPLE_RATE)
        argp_error(setting->state, "--rate takes 1 to %d samples a second", MAX_SAMPLE_RATE);
    *(unsigned *)setting->member = (unsigned)rate;
    set_variable("ARCTALLY_RATE", setting->value);
}

static void finish_options(void *data, const struct argp_state *state)
{
    const struct options *options = data;
    bool attaches = selects_any(&options->selection);

    if (options->directory && !options->directory[0])
        argp_error(state, "-o needs a directory");
    if (options->label && !options->label[0])
        argp_error(state, "--label needs a name");
    if (!options->command && !attaches)
        argp_error(state, "name the command to run, as in: arctally record -- ./app");
    if (options->command && (attaches || options->seconds > 0))
        argp_error(
            state,
            "--pid, --cgroup, --all and --duration are for running processes, and take no command");
    if (attaches && (options->label || options->has_repeats))
        argp_error(state, "--label and --repeat work only with a command");
    if (options->has_repeats && !options->repeats)
        argp_error(state, "--repeat takes 1 or more runs");
    if (options->label)
        set_variable("ARCTALLY_LABEL", options->label);
    if (options->counts_heap)
        set_variable("ARCTALLY_HEAP", "on");
}

static const struct option_rule rules[] = {
    {"output", 'o', "DIR",
     "Write the profile to DIR (default: " DEFAULT_PROFILE "); the last one there is kept as "
     "DIR.old",
     SETS_BY(set_folder, directory)},
    {"duration", 0, "SECONDS", "For running processes: end after this time, and not at Ctrl-C",
     SETS(seconds), .range = {DBL_MIN, INT32_MAX - 1, "s", "a number of seconds"}},
    {"rate", 'F', "HZ",
     "Take HZ samples a second of each thread (default: 10000 at first, falling to 250)",
     SETS_BY(set_rate, rate)},
    {"repeat", 0, "N", "Run the command N times, or until it fails, and add up the runs",
     SETS(repeats), MARKS(has_repeats)},
    {"label", 0, "NAME",
     "Count the command as the region NAME, and add it to the profile that is there", SETS(label)},
    {"wall", 0, NULL, "Also record what each thread waits for, and who holds it",
     SETS(observes_waits)},
    {"heap", 0, NULL, "Also count allocations, and who holds the peak and what is never freed",
     SETS(counts_heap)},
    {"syscalls", 0, NULL, "Also count and time all system calls, by the function that led to each",
     SETS(traces_syscalls)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(command)},
    .finish = finish_options,
    .child = &processes_syntax,
    .child_offset = offsetof(struct options, selection),
    .usage = "[--] COMMAND [ARGUMENT...]\n--pid=PID[,PID...] [--tree]\n--cgroup=PATH\n--all",
    .doc = "Run a command, and gather all its instrumented processes in one profile. The command "
           "gets arctally's input, output and signals, and arctally ends with its status.\v"
           "Examples:\n"
           "  arctally record -- ./app input.txt\n"
           "  arctally record --wall -- ./server\n"
           "  arctally record --heap -- ./app\n"
           "  arctally record -p 4321 --duration 10\n"
           "  arctally record --cgroup system.slice/nginx.service\n"
           "  arctally record --syscalls -- ./app\n"
           "  arctally record -o tests.data -- make check",
};

static void start_watchers(pid_t command, void *context)
{
    struct options *options = context;

    if (options->traces_syscalls)
        tracer_start(&options->tracer, command, NULL);
    observer_start(command);
}

static void suggest_wall(uint64_t elapsed_ns)
{
    const double least_seconds = 0.5, most_share = 1.0 / 3;
    struct rusage usage = {0};
    struct timeval sum;

    getrusage(RUSAGE_CHILDREN, &usage);
    timeradd(&usage.ru_utime, &usage.ru_stime, &sum);
    double elapsed = in_seconds(elapsed_ns), used = (double)sum.tv_sec + (double)sum.tv_usec / 1e6;
    if (elapsed >= least_seconds && used < most_share * elapsed)
        print_message("the command used %.2f s of CPU time in %.2f s; 'arctally record --wall' "
                      "shows what it waited for",
                      used, elapsed);
}

/* Returns when the time is up, the processes have ended, or one of the blocked `signals` has come.
 */
static void await_end(const struct keeper *keeper, double seconds, const sigset_t *signals)
{
    struct pollfd events[] = {{keeper->channel, POLLIN, 0},
                              {signalfd(-1, signals, SFD_CLOEXEC), POLLIN, 0}};
    uint64_t end =
        seconds > 0 ? clock_ns(CLOCK_MONOTONIC) + (uint64_t)(seconds * 1e9) : UINT64_MAX / 2;

    for (uint64_t now = 0; (now = clock_ns(CLOCK_MONOTONIC)) < end;) {
        struct timespec pause = as_timespec(end - now);
        if (ppoll(events, COUNT_OF(events), &pause, NULL) > 0)
            break;
    }
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
        continue;
}

static void complete_recording(const struct keeper_plan *plan, bool were_awake)
{
    (void)were_awake;
    complete_profile(plan->path, plan->context);
}

static void start_tracer(struct options *options, const char *path)
{
    static struct subjects subjects;

    subjects_begin(&subjects, options->selection);
    struct table tids = LIST(&subjects.zone, uint64_t);
    EACH (const struct listed, listed, &subjects.threads)
        add_record(&tids, &listed->tid);
    print_message("--syscalls stops each thread at each of its system calls, as strace does");
    options->tracer.path = path;
    tracer_start(&options->tracer, 0, &tids);
}

static int record_processes(struct options *options, const char *path, const char *classic_folder)
{
    struct keeper_plan plan = {options->selection,
                               path,
                               RUN_REPLACE,
                               options->rate,
                               options->counts_heap,
                               .complete = complete_recording,
                               .context = classic_folder};
    struct keeper keeper;
    struct failure failure;
    sigset_t signals = signal_set(SIGNALS(SIGINT, SIGTERM), SIGNALS(SIGHUP));

    if (!is_one_process(&options->selection))
        umask(S_IRWXG | S_IRWXO);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (!keeper_start(&keeper, &plan, &failure))
        die_of(&failure);
    if (options->traces_syscalls)
        start_tracer(options, path);
    if (options->observes_waits)
        observer_prepare(path);
    observer_attach(options->selection);
    if (isatty(STDERR_FILENO))
        print_message("recording; Ctrl-C ends that");
    await_end(&keeper, options->seconds, &signals);
    observer_finish();
    tracer_finish(&options->tracer);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    if (keeper_finish(&keeper, &failure))
        return 0;
    if (failure.message[0])
        die_of(&failure);
    return STATUS_FAILURE;
}

/* The first perf event on a machine takes milliseconds to open. So one is opened here, and held,
   which spares the command that wait. A tracer would make each sample cost more than a fast start
   leaves. */
static void choose_rate(const struct options *options)
{
    struct perf_event_attr wishes = {.type = PERF_TYPE_SOFTWARE,
                                     .size = PERF_ATTR_SIZE_VER0,
                                     .config = PERF_COUNT_SW_DUMMY,
                                     .disabled = true,
                                     .exclude_kernel = true,
                                     .exclude_hv = true};

    if (!options->traces_syscalls)
        setenv("ARCTALLY_RATE", "auto", 0);
    if (getenv("ARCTALLY_RATE") && prctl(PR_GET_SECCOMP) == 0)
        syscall(SYS_perf_event_open, &wishes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int run_once(struct options *options, bool observes)
{
    if (observes)
        observer_prepare(options->tracer.path);
    int status = run_child(options->command,
                           options->traces_syscalls || observes ? start_watchers : NULL, options);
    observer_finish();
    tracer_finish(&options->tracer);
    return status;
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    struct failure failure;
    parse_command(&syntax, &options, argc, argv);

    const char *path = options.directory ? options.directory : default_profile();
    bool writes_classic_files = wants_classic_files();
    if (selects_any(&options.selection))
        return record_processes(&options, path,
                                !writes_classic_files ? NULL
                                : options.directory   ? path
                                                      : ".");

    require_program(options.command[0]); /* a typing error must not push the last profile out */
    const char *inherited = getenv("ARCTALLY_DIR");
    bool joins = !options.directory && inherited && inherited[0];
    int directory = run_begin(path, joins || options.label ? RUN_JOIN : RUN_REPLACE, &failure);
    if (directory < 0)
        die("%s", failure.message);
    close(directory);

    /* The classic files are written once at the end, and not by each process. */
    char *absolute = realpath(path, NULL);
    if (!absolute || setenv("ARCTALLY_DIR", absolute, 1) != 0 ||
        setenv("ARCTALLY_CLASSIC", "off", 1) != 0)
        die("%s: %s", path, strerror(errno));
    options.tracer.path = path;
    /* Or waits would count twice. */
    bool observes = options.observes_waits && !(joins && getenv(OBSERVER_VARIABLE));
    choose_rate(&options);
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int status = 0;
    for (size_t runs = 0; runs < max_of(options.repeats, 1) && status == 0; runs++)
        status = run_once(&options, observes);
    if (!options.observes_waits && !options.traces_syscalls)
        suggest_wall(clock_ns(CLOCK_MONOTONIC) - started_ns);

    /* In a process of its own, so that no failure of it can change the status. */
    pid_t finisher = fork();
    if (finisher == 0) {
        complete_profile(path, !writes_classic_files        ? NULL
                               : options.directory || joins ? path
                                                            : ".");
        exit(0);
    }
    if (finisher < 0)
        print_message("warning: %s: cannot write the classic files: %s", path, strerror(errno));
    else
        waitpid(finisher, NULL, 0);
    end_like(status);
}

const struct command record_command = {"record", "Run a command and gather its profile", run};
