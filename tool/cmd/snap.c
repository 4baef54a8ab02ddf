#include "commands.h"
#include "lib/store/run_state.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/input/directory_source.h"
#include "tool/input/open.h"
#include "tool/live/log_writer.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/numbers.h"

#include <float.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_POLL_MS = 100, QUIET_LOCK_POLLS = 50 };
enum { REPLACEMENT_POLL_NS = 10000000, REPLACEMENT_POLLS = 100 };

enum outcome { STILL_RUNNING, HAS_ENDED, INTERRUPTED, NOT_THERE };

struct options {
    const char *input, *log;
    double seconds; /* 0 if not given */
    size_t count;   /* likewise */
    bool has_count;
};

struct snapper {
    struct options options;
    struct log_writer writer;
    sigset_t stop_signals; /* blocked, so that they tear no record */
    size_t taken;
    bool may_wait; /* for a profile that a new run is just replacing */
};

static void check_options(void *data, const struct argp_state *state)
{
    const struct options *options = data;

    if (options->has_count && !options->count)
        argp_error(state, "--count takes 1 or more");
    if (strcmp(options->log, "-") == 0)
        argp_error(state, "a log is read back, so it cannot be standard output");
}

static const struct option_rule rules[] = {
    {"input", 'i', "PROFILE", "Read PROFILE (default: $ARCTALLY_DIR, or " DEFAULT_PROFILE ")",
     SETS(input)},
    {"every", 0, "SECONDS",
     "Repeat at this interval; without --count, until interrupted or the program has ended",
     SETS(seconds), .range = {DBL_MIN, 1e9, "", "a positive number of seconds, such as 0.5"}},
    {"count", 0, "N", "Take N snapshots (a second apart, without --every)", SETS(count),
     MARKS(has_count)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(log)},
    .most_operands = 1,
    .missing_operand = "name the LOG to append to",
    .finish = check_options,
    .usage = "LOG",
    .doc = "Append a timestamped snapshot of a profile to LOG: its calls, arcs and stacks.\v"
           "Examples:\n"
           "  arctally snap --every 0.5 server.log\n"
           "  arctally report -i server.log --by snapshot\n"
           "  arctally report -i server.log --from 10 --to 20\n"
           "  arctally export -i server.log --format html -o server.html",
};

/* Returns false if it was interrupted. */
static bool sleep_until(const struct snapper *snapper, uint64_t deadline_ns)
{
    for (;;) {
        uint64_t left = excess_over(deadline_ns, clock_ns(CLOCK_MONOTONIC));
        struct timespec pause = as_timespec(left);
        if (sigtimedwait(&snapper->stop_signals, NULL, &pause) > 0)
            return false;
        if (errno != EINTR)
            return true;
    }
}

static bool is_there(const char *profile)
{
    char *header = format_string("%s/" HEADER_FILE, profile);
    bool has_header = access(header, F_OK) == 0;

    free(header);
    return has_header;
}

static struct profile *read_profile(const struct snapper *snapper, struct profile_request request)
{
    struct failure failure;
    struct profile *profile = profile_open(snapper->options.input, request, &failure);

    if (!profile)
        die_of(&failure);
    if (!snapper->taken) {
        protect_inputs(profile);
        refuse_output_over_input(snapper->options.log);
    }
    return profile;
}

static enum outcome append_snapshot(struct snapper *snapper)
{
    uint64_t time_ns = clock_ns(CLOCK_REALTIME);
    struct profile_request request = log_writer_request(&snapper->writer);
    enum outcome outcome = NOT_THERE;
    struct failure failure;

    if (snapper->may_wait && !is_there(snapper->options.input))
        return NOT_THERE;
    request.allows_empty = snapper->may_wait;
    struct profile *profile = read_profile(snapper, request);
    if (!profile_is_empty(profile)) {
        if (!log_writer_append(&snapper->writer, profile, time_ns, &failure))
            die_of(&failure);
        if (!snapper->taken)
            print_warnings(profile);
        /* Under `arctally record`, a run goes on between its instrumented programs. */
        bool goes_on = snapper->options.count || profile->tally.live_arenas ||
                       run_is_live(profile->tally.directory);
        outcome = goes_on ? STILL_RUNNING : HAS_ENDED;
    }
    profile_close(profile);
    return outcome;
}

/* By name each time, so that the log can be rotated. A bad profile leaves no empty log behind. */
static int open_log(const struct snapper *snapper)
{
    const char *path = snapper->options.log;
    int flags = O_RDWR | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

    int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT) {
        profile_close(read_profile(snapper, (struct profile_request){.needs = NEEDS_DIRECTORY}));
        fd = open(path, flags | O_CREAT, 0666);
    }
    if (fd < 0)
        die("%s: cannot open: %s", path, error_text(errno));
    return fd;
}

/* Returns false if it was interrupted. */
static bool lock_log(const struct snapper *snapper, int fd)
{
    for (size_t polls = 1;; polls++) {
        int error = lock_file(fd, LOCK_EX, LOCK_POLL_MS);
        if (error != -EWOULDBLOCK) /* a file system without locks is good for one writer */
            return true;
        if (polls == QUIET_LOCK_POLLS)
            print_message("%s: waiting for another process's lock on it", snapper->options.log);
        if (!sleep_until(snapper, 0))
            return false;
    }
}

/* The profile is read under the lock too, so that two writers' snapshots are in order. */
static enum outcome try_snapshot(struct snapper *snapper)
{
    enum outcome outcome = INTERRUPTED;
    int fd = open_log(snapper);

    if (lock_log(snapper, fd)) {
        struct failure failure;
        if (!log_writer_catch_up(&snapper->writer, fd, &failure))
            die_of(&failure);
        outcome = append_snapshot(snapper);
    }
    close_file(fd);
    return outcome;
}

static enum outcome take_snapshot(struct snapper *snapper)
{
    for (int polls = 0;; polls++) {
        snapper->may_wait = snapper->taken && polls < REPLACEMENT_POLLS;
        enum outcome outcome = try_snapshot(snapper);
        if (outcome != NOT_THERE)
            return outcome;
        if (!sleep_until(snapper, clock_ns(CLOCK_MONOTONIC) + REPLACEMENT_POLL_NS))
            return INTERRUPTED;
    }
}

static int run(int argc, char **argv)
{
    struct snapper snapper = {.options.input = default_profile()};
    const struct options *options = &snapper.options;
    parse_command(&syntax, &snapper.options, argc, argv);

    uint64_t period_ns =
        options->seconds > 0 ? max_of(1, (uint64_t)(options->seconds * 1e9)) : NS_PER_SECOND;
    size_t count = options->count || options->seconds > 0 ? options->count : 1;
    snapper.writer.path = options->log;
    snapper.stop_signals = signal_set(SIGNALS(0), SIGNALS(SIGINT, SIGTERM, SIGHUP));
    sigprocmask(SIG_BLOCK, &snapper.stop_signals, NULL);

    for (uint64_t due_ns = clock_ns(CLOCK_MONOTONIC);;) {
        enum outcome outcome = take_snapshot(&snapper);
        if (outcome == INTERRUPTED && !snapper.taken)
            die("%s: interrupted before the first snapshot", options->log);
        if (outcome == INTERRUPTED || ++snapper.taken == count || outcome == HAS_ENDED)
            return 0;
        /* The beats that a slow snapshot missed are dropped, and not made up for. */
        due_ns += round_up(max_of(1, clock_ns(CLOCK_MONOTONIC) - due_ns), period_ns);
        if (!sleep_until(&snapper, due_ns))
            return 0;
    }
}

const struct command snap_command = {"snap", "Append snapshots of a running program to a log", run};
