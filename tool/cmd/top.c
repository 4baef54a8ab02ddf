#include "attaching.h"
#include "commands.h"
#include "lib/store/directory.h"
#include "opening.h"
#include "tool/live/top_screen.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/numbers.h"
#include "tool/util/options.h"
#include "tool/util/progress.h"
#include "tool/wake/keeper.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_ATTEMPTS = 5, RETRY_NS = 100000000 };
#define SHORTEST_DELAY 0.01
#define LONGEST_DELAY 86400.0

struct top {
    struct query query;
    struct process_choice selection;
    uint64_t delay_ns;
    size_t count;
    bool is_batch, has_screen;
    struct top_view view;
    struct interval interval;
    struct destination plain;
    struct reader reader;
};

/* Of the processes that it has woken itself, if any. */
static struct keeper keeper;

static uint64_t parse_delay(const struct argp_state *state, const char *value)
{
    double seconds = read_decimal(value, "");

    if (!(seconds >= SHORTEST_DELAY && seconds <= LONGEST_DELAY))
        argp_error(state, "--delay takes seconds, from %g to %g, not '%s'", SHORTEST_DELAY,
                   LONGEST_DELAY, value);
    return (uint64_t)(seconds * (double)NS_PER_SECOND);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct top *top = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &top->selection;
        return 0;
    case 'b':
        top->is_batch = true;
        return 0;
    case 'd':
        top->delay_ns = parse_delay(state, value);
        return 0;
    case 'n':
        top->count = parse_count(state, "--count", value);
        if (!top->count)
            argp_error(state, "--count must be at least 1");
        return 0;
    case 's':
        top->view.order = parse_choice(state, "--sort", value, top_order_names);
        return 0;
    case 'l':
        top->view.limit = parse_count(state, "--limit", value);
        return 0;
    case ARGP_KEY_END:
        if (top->query.has_input && selects_any(&top->selection))
            argp_error(state, "choose a profile with -i or processes to wake, but not both");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"delay", 'd', "SECONDS", 0, "Refresh this often (default: 1; fractions work)", 0},
            {"count", 'n', "N", 0, "End after N intervals", 0},
            {"sort", 's', "KEY", 0, "Sort by self (default), total, rate, calls, wait or name", 0},
            {"limit", 'l', "N", 0, "Show only the first N rows", 0},
            {"batch", 'b', NULL, 0, "Write plain text, even to a terminal", 0},
            {0},
        },
    .parser = parse_option,
    .doc = "Watch a running program's calls per second and time. On a terminal, h lists the keys "
           "and q quits. Elsewhere it writes a block of text for each interval, until the program "
           "ends.\v"
           "Examples:\n"
           "  arctally top -i /var/tmp/server.data\n"
           "  arctally top --all\n"
           "  arctally top --sort rate -d 0.5\n"
           "  arctally top -d 10 -n 6 --limit 20 > minute.txt",
    .children = (const struct argp_child[]){{.argp = &processes_parser}, {0}},
};

static void redraw(struct top *top)
{
    screen_draw(&top->view, &top->interval);
}

static void handle_keys(struct top *top)
{
    enum top_order order = top->view.order;

    screen_read_keys(&top->view);
    if (top->view.order != order)
        interval_sort(&top->interval, top->view.order);
    redraw(top);
}

/* Serves the keys until `fd` can be read or, if it is -1, until the deadline; and beyond that for
   as long as the view is paused. Returns false if it is time to end. */
static bool wait_for(struct top *top, int fd, uint64_t deadline_ns)
{
    for (;;) {
        uint64_t left = excess_over(deadline_ns, clock_ns(CLOCK_MONOTONIC));
        struct timespec timeout = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
        bool is_frozen = top->view.is_frozen;
        struct pollfd watched[] = {
            {is_frozen ? -1 : fd, POLLIN, 0},
            top->has_screen ? (struct pollfd){STDIN_FILENO, POLLIN, 0}
                            : (struct pollfd){fileno(top->plain.stream), 0, 0},
        };

        int ready = ppoll(watched, COUNT_OF(watched), fd >= 0 || is_frozen ? NULL : &timeout,
                          screen_waiting_mask());
        if (ready < 0 && errno != EINTR)
            die("cannot wait: %s", strerror(errno));
        if (screen_was_interrupted() || (watched[1].revents & (POLLERR | POLLHUP)))
            return false;
        if (ready == 0 || (watched[0].revents && !watched[1].revents))
            return true;
        if (top->has_screen)
            handle_keys(top);
        if (top->view.wants_to_quit)
            return false;
    }
}

/* A profile is missing for a moment while a new run replaces it, and a program seems to have ended
   while it calls exec. So neither is believed at once. Returns NULL if it is time to end. */
static struct reading *take_reading(struct top *top)
{
    const struct reading *last = top->interval.reading;
    bool had_ended = last && last->summary.has_ended;
    bool doubts_end = !had_ended;
    struct reader *reader = &top->reader;

    for (int attempt = 1;; attempt++) {
        *reader = (struct reader){
            .path = top->query.files.input,
            .scope = scope_of(
                &top->query, (struct model_scope){.inlining = INLINED_BUT_STD, .omits_arcs = true}),
            .sources = reader->sources ? reader->sources : source_cache_new(),
            .had_ended = had_ended};
        if (!reader_start(reader))
            die_of(&reader->failure);
        if (!wait_for(top, reader->done, 0))
            return NULL;
        struct reading *reading = reader_finish(reader);
        if (reading && (!reading->summary.has_ended || !doubts_end || attempt >= READ_ATTEMPTS))
            return reading;
        if (attempt >= READ_ATTEMPTS) {
            screen_close();
            die_of(&reader->failure);
        }
        doubts_end &= !reading;
        reading_free(reading);
        if (!wait_for(top, -1, clock_ns(CLOCK_MONOTONIC) + RETRY_NS))
            return NULL;
    }
}

static bool advance(struct top *top)
{
    struct reading *reading = take_reading(top);

    if (reading) {
        interval_advance(&top->interval, reading);
        interval_sort(&top->interval, top->view.order);
    }
    return reading != NULL;
}

static void print_block(struct top *top)
{
    const struct interval *interval = &top->interval;
    size_t count = min_of(interval->row_count, top->view.limit);
    FILE *out = top->plain.stream;

    print_interval_summary(&top->plain, interval);
    print_interval_rows(&top->plain, interval, 0, count);
    if (count < interval->row_count)
        fprintf(out, "(and %zu more)\n", interval->row_count - count);
    fputc('\n', out);
    if (fflush(out) == 0 && !ferror(out))
        return;
    if (errno == EPIPE)
        _exit(0);
    die("%s: cannot write: %s",
        top->query.files.output ? top->query.files.output : "standard output", strerror(errno));
}

static bool has_ended(const struct top *top)
{
    return top->interval.reading->summary.has_ended ||
           (keeper.pid && poll(&(struct pollfd){keeper.channel, POLLIN, 0}, 1, 0) > 0);
}

/* A profile that is slow to read gets at least as long a rest, so `top` never takes a whole CPU. */
static uint64_t next_reading_ns(const struct top *top)
{
    const struct reading_summary *last = &top->interval.reading->summary;
    return last->taken_ns + max_of(top->delay_ns, 2 * last->cost_ns);
}

static bool next_interval(struct top *top)
{
    return wait_for(top, -1, next_reading_ns(top)) && advance(top);
}

static void watch_in_text(struct top *top)
{
    if (top->query.files.output) {
        profile_close(open_or_die(top->query.files.input, NULL,
                                  (struct profile_request){.allows_empty = true}));
        progress_end();
        refuse_output_over_input(top->query.files.output);
        top->plain = (struct destination){fopen(top->query.files.output, "we"), SIZE_MAX, false};
        if (!top->plain.stream)
            die("%s: cannot write: %s", top->query.files.output, strerror(errno));
    }
    if (has_ended(top))
        print_block(top);
    for (size_t done = 0; done < top->count && !has_ended(top) && next_interval(top); done++)
        print_block(top);
}

/* It outlasts the program, and so shows the next run too. */
static void watch_on_screen(struct top *top)
{
    size_t done = 0;

    do
        redraw(top);
    while (next_interval(top) && ++done < top->count);
    screen_close();
    if (done == top->count) /* the screen is gone, and nobody has seen the last interval */
        print_block(top);
}

static void remove_profile(const struct keeper_plan *plan, bool were_awake)
{
    int directory = open_at(AT_FDCWD, plan->path, O_RDONLY | O_DIRECTORY);

    (void)were_awake;
    profile_remove(directory);
    rmdir(plan->path);
}

static void end_keeper(void)
{
    struct failure failure;

    if (!keeper_finish(&keeper, &failure) && failure.message[0])
        print_message("%s", failure.message);
}

/* The profile is the keeper's to remove, since that outlasts a kill of this process. */
static void wake_selection(struct top *top)
{
    const char *folder = getenv("TMPDIR");
    char *path = format_string("%s/arctally-top-XXXXXX", folder && folder[0] ? folder : "/tmp");
    struct keeper_plan plan = {top->selection, path, RUN_JOIN, .is_silent_once_ready = true,
                               .complete = remove_profile};
    struct failure failure;

    if (!mkdtemp(path))
        die("%s: %s", path, strerror(errno));
    if (!keeper_start(&keeper, &plan, &failure)) {
        remove_profile(&plan, false);
        die_of(&failure);
    }
    atexit(end_keeper);
    top->query.files.input = path;
}

static int run(int argc, char **argv)
{
    static struct top top = {.delay_ns = NS_PER_SECOND, .count = SIZE_MAX, .view.limit = SIZE_MAX};
    parse_query(&top.query, TAKES_FILES | TAKES_INLINING | TAKES_FOLDING, &parser, &top, argc,
                argv);

    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        die("standard output: %s", strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    if (selects_any(&top.selection))
        wake_selection(&top);
    top.plain = destination_open(NULL);
    if (!advance(&top))
        return 0;
    top.has_screen = !top.is_batch && !top.query.files.output && screen_open();
    if (top.has_screen)
        watch_on_screen(&top);
    else
        watch_in_text(&top);
    return 0;
}

const struct command top_command = {"top", "Watch a running program's calls and time", run};
