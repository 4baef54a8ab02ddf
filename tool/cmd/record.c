#include "commands.h"
#include "lib/base/system.h"
#include "lib/profile/classic.h"
#include "lib/store/directory.h"
#include "lib/store/load.h"
#include "lib/store/run_start.h"
#include "opening.h"
#include "tool/input/directory_source.h"
#include "tool/input/source_lines.h"
#include "tool/input/syscall_set.h"
#include "tool/observe/observer.h"
#include "tool/observe/subjects.h"
#include "tool/record/tracer.h"
#include "tool/util/child.h"
#include "tool/util/message.h"
#include "tool/util/numbers.h"
#include "tool/util/options.h"
#include "tool/util/progress.h"
#include "tool/util/words.h"
#include "tool/wake/waking.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OPTION_SYSCALLS = 256, OPTION_LABEL, OPTION_WALL, OPTION_DURATION };

struct options {
    const char *directory;
    char **command;
    pid_t pid;
    double seconds; /* or 0, for no limit */
    bool traces_syscalls, has_label, has_rate, observes_waits;
    struct tracer tracer;
};

static void check_options(const struct options *options, const struct argp_state *state)
{
    if (!options->command && !options->pid)
        argp_error(state, "name the command to run, as in: arctally record -- ./app");
    if (options->command && (options->pid || options->seconds > 0))
        argp_error(state, "--pid and --duration are for a running process, and take no command");
    if (options->pid && (options->traces_syscalls || options->has_label || options->has_rate))
        argp_error(state, "--syscalls, --label and --rate work only with a command");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case 'o':
        if (!value[0])
            argp_error(state, "-o needs a directory");
        options->directory = without_trailing_slashes(value);
        return 0;
    case 'F':
        if (parse_count(state, "--rate", value) - 1 >= MAX_SAMPLE_RATE)
            argp_error(state, "--rate takes 1 to %d samples a second", MAX_SAMPLE_RATE);
        options->has_rate = true;
        return setenv("ARCTALLY_RATE", value, 1) == 0 ? 0 : errno;
    case OPTION_LABEL:
        if (!value[0])
            argp_error(state, "--label needs a name");
        options->has_label = true;
        return setenv("ARCTALLY_LABEL", value, 1) == 0 ? 0 : errno;
    case OPTION_SYSCALLS:
        options->traces_syscalls = true;
        return 0;
    case OPTION_WALL:
        options->observes_waits = true;
        return 0;
    case ARGP_KEY_ARG:
        options->command = take_rest_of_line(state);
        return 0;
    case 'p':
        options->pid = parse_process_id(state, value);
        return 0;
    case OPTION_DURATION:
        options->seconds = read_decimal(value, "s");
        if (!(options->seconds > 0 && options->seconds < INT32_MAX))
            argp_error(state, "--duration takes a number of seconds, not '%s'", value);
        return 0;
    case ARGP_KEY_END:
        check_options(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "DIR", 0,
             "Write the profile to DIR (default: " DEFAULT_PROFILE
             "); the last one there is kept as "
             "DIR.old",
             0},
            {"pid", 'p', "PID", 0, "Wake this dormant process, and put it back to sleep at Ctrl-C",
             0},
            {"duration", OPTION_DURATION, "SECONDS", 0, "With --pid: end after this time", 0},
            {"rate", 'F', "HZ", 0, "Take up to HZ samples a second of each thread (default: 250)",
             0},
            {"label", OPTION_LABEL, "NAME", 0,
             "Count the command as the region NAME, and add it to the profile that is there", 0},
            {"wall", OPTION_WALL, NULL, 0,
             "Also record what each thread waits for, and who holds it", 0},
            {"syscalls", OPTION_SYSCALLS, NULL, 0,
             "Also count and time all system calls, by the function that led to each", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[--] COMMAND [ARGUMENT...]\n--pid=PID",
    .doc = "Run a command, and gather all its instrumented processes in one profile. The command "
           "gets arctally's input, output and signals, and arctally ends with its status.\v"
           "Examples:\n"
           "  arctally record -- ./app input.txt\n"
           "  arctally record --wall -- ./server\n"
           "  arctally record -p 4321 --duration 10\n"
           "  arctally record --syscalls -- ./app\n"
           "  arctally record -o tests.data -- make check",
};

static void write_classic_files(const struct profile *profile, const char *folder)
{
    /* These variables have had each process write its own. */
    struct classic_plan plan = {folder, {getenv("GMON_OUT_PREFIX"), getenv("PROFDIR")}, NULL};
    struct failure failure;

    if (classic_write_run(&profile->graph, &plan, &failure) != 0)
        print_message("warning: %s", failure.message);
}

static void complete_profile(const char *path, bool is_default, bool writes_classic_files)
{
    struct profile *profile =
        open_or_die(path, (struct profile_request){.needs = NEEDS_DIRECTORY, .allows_empty = true});
    struct error damage;
    int directory = profile->tally.directory;

    if (profile_is_empty(profile))
        die("warning: %s: %s", path, empty_profile_advice);
    progress_step("finding lines and inlined functions");
    profile_find_all_sources(profile);
    int error = profile_store_findings(profile, directory);
    if (error)
        print_message("warning: %s: cannot store names and lines: %s", path, error_text(error));
    if (writes_classic_files)
        write_classic_files(profile, is_default ? "." : path);
    profile_compact(directory);
    if (!syscall_set_read(syscall_set_new(), profile, &damage)) /* for its warnings */
        die_of(&damage);
    print_warnings(profile);
    if (isatty(STDERR_FILENO))
        print_message("wrote %s; 'arctally report%s%s%s' shows it", path,
                      profile->tally.causes.count ? " --wall" : "", is_default ? "" : " -i ",
                      is_default ? "" : path);
}

static void start_watchers(pid_t command, void *context)
{
    struct options *options = context;

    if (options->traces_syscalls)
        tracer_start(command, &options->tracer);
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

/* Returns when the time is up, the process has ended, or one of the blocked `signals` has come. */
static void watch_process(const struct options *options, const sigset_t *signals)
{
    const uint64_t look_ns = NS_PER_SECOND / 20;
    uint64_t end = options->seconds > 0
                       ? clock_ns(CLOCK_MONOTONIC) + (uint64_t)(options->seconds * 1e9)
                       : UINT64_MAX;

    for (uint64_t now = 0; (now = clock_ns(CLOCK_MONOTONIC)) < end && is_alive(options->pid);) {
        struct timespec pause = as_timespec(min_of(end - now, look_ns));
        if (sigtimedwait(signals, NULL, &pause) > 0)
            return;
    }
}

static int record_process(const struct options *options, const char *path,
                          bool writes_classic_files)
{
    struct door door;
    struct error error;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (!find_door(&door, options->pid, &error) || !wake_process(&door, path, true, &error))
        die_of(&error);
    if (options->seconds <= 0 && isatty(STDERR_FILENO))
        print_message("recording process %d; Ctrl-C ends that", options->pid);
    if (options->observes_waits)
        observer_prepare(path);
    observer_start(options->pid);
    watch_process(options, &signals);
    observer_finish();

    bool is_asleep = put_to_sleep(&door, &error) || !is_alive(options->pid);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    complete_profile(path, !options->directory, writes_classic_files);
    if (!is_asleep)
        die_of(&error);
    return 0;
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    struct failure failure;
    parse_options(&parser, argc, argv, ARGP_IN_ORDER, &options);

    const char *path = options.directory ? options.directory : default_profile();
    const char *classic = getenv("ARCTALLY_CLASSIC");
    bool writes_classic_files = !classic || strcmp(classic, "off") != 0;
    if (options.pid)
        return record_process(&options, path, writes_classic_files);

    require_program(options.command[0]); /* a typing error must not push the last profile out */
    const char *inherited = getenv("ARCTALLY_DIR");
    bool joins = !options.directory && inherited && inherited[0];
    int directory = run_begin(path, joins || options.has_label ? RUN_JOIN : RUN_REPLACE, &failure);
    if (directory < 0)
        die("%s", failure.message);
    close(directory);

    /* The classic files are written once at the end, and not by each process. */
    char *absolute = realpath(path, NULL);
    if (!absolute || setenv("ARCTALLY_DIR", absolute, 1) != 0 ||
        setenv("ARCTALLY_CLASSIC", "off", 1) != 0)
        die("%s: %s", path, strerror(errno));
    if (options.observes_waits &&
        !(joins && getenv(OBSERVER_VARIABLE))) /* or waits would count twice */
        observer_prepare(path);
    options.tracer.path = path;
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    int status = run_child(
        options.command, options.traces_syscalls || options.observes_waits ? start_watchers : NULL,
        &options);
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
    observer_finish();
    tracer_finish(&options.tracer);
    if (!options.observes_waits && !options.traces_syscalls)
        suggest_wall(elapsed_ns);

    /* In a process of its own, so that no failure of it can change the status. */
    pid_t finisher = fork();
    if (finisher == 0) {
        complete_profile(path, !options.directory && !joins, writes_classic_files);
        exit(0);
    }
    if (finisher < 0)
        print_message("warning: %s: cannot write the classic files: %s", path, strerror(errno));
    else
        waitpid(finisher, NULL, 0);
    end_like(status);
}

const struct command record_command = {"record", "Run a command and gather its profile", run};
