#include "commands.h"
#include "lib/store/directory.h"
#include "shared/attaching.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/live/top_screen.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/numbers.h"
#include "tool/util/progress.h"
#include "tool/util/temporary.h"
#include "tool/wake/keeper.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_ATTEMPTS = 5, RETRY_NS = 100000000 };

struct options {
    struct query query;
    struct process_choice selection;
    double delay;
    size_t count;
    bool is_batch, counts_heap;
    struct top_view view;
};

struct top {
    struct options options;
    bool has_screen;
    struct interval interval;
    struct destination plain;
    struct reader reader;
};

/* Of the processes that it has woken itself, if any. */
static struct keeper keeper;

static void check_options(void *data, const struct argp_state *state)
{
    const struct options *options = data;

    if (!options->count)
        argp_error(state, "--count must be at least 1");
    if (options->query.has_input && selects_any(&options->selection))
        argp_error(state, "choose a profile with -i or processes to wake, but not both");
    if (options->counts_heap && !selects_any(&options->selection))
        argp_error(state, "--heap is for processes to wake; start others with ARCTALLY_HEAP=on");
}

static const struct option_rule rules[] = {
    {"delay", 'd', "SECONDS", "Refresh this often (default: 1; fractions work)", SETS(delay),
     .range = {0.01, 86400, "", "seconds, from 0.01 to 86400"}},
    {"count", 'n', "N", "End after N intervals", SETS(count)},
    {"sort", 's', "KEY",
     "Sort by self (default), total, rate, calls, wait, syscalls, leaked or name", SETS(view.order),
     .choices = top_order_names},
    {"limit", 'l', "N", "Show only the first N rows", SETS(view.limit)},
    {"heap", 0, NULL, "For processes that it wakes: also count allocations", SETS(counts_heap)},
    {"batch", 'b', NULL, "Write plain text, even to a terminal", SETS(is_batch)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .finish = check_options,
    .child = &processes_syntax,
    .child_offset = offsetof(struct options, selection),
    .doc = "Watch a running program's calls per second and time. On a terminal, h lists the keys "
           "and q quits. Elsewhere it writes a block of text for each interval, until the program "
           "ends.\v"
           "Examples:\n"
           "  arctally top -i /var/tmp/server.data\n"
           "  arctally top --all\n"
           "  arctally top --sort rate -d 0.5\n"
           "  arctally top -d 10 -n 6 --limit 20 > minute.txt",
};

static void redraw(struct top *top)
{
    screen_draw(&top->options.view, &top->interval);
}

static void handle_keys(struct top *top)
{
    enum top_order order = top->options.view.order;

    screen_read_keys(&top->options.view);
    if (top->options.view.order != order)
        interval_sort(&top->interval, top->options.view.order);
    redraw(top);
}

/* Serves the keys until `fd` can be read or, if it is -1, until the deadline; and beyond that for
   as long as the view is paused. Returns false if it is time to end. */
static bool wait_for(struct top *top, int fd, uint64_t deadline_ns)
{
    for (;;) {
        uint64_t left = excess_over(deadline_ns, clock_ns(CLOCK_MONOTONIC));
        struct timespec timeout = as_timespec(left);
        bool is_frozen = top->options.view.is_frozen;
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
        if (top->options.view.wants_to_quit)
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
            .path = top->options.query.input,
            .scope = scope_of(&top->options.query, (struct model_scope){.inlining = INLINED_BUT_STD,
                                                                        .omits_arcs = true}),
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
        interval_sort(&top->interval, top->options.view.order);
    }
    return reading != NULL;
}

static void print_block(struct top *top)
{
    const struct interval *interval = &top->interval;
    size_t count = min_of(interval->row_count, top->options.view.limit);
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
        top->options.query.output ? top->options.query.output : "standard output", strerror(errno));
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
    return last->taken_ns + max_of((uint64_t)(top->options.delay * 1e9), 2 * last->cost_ns);
}

static bool next_interval(struct top *top)
{
    return wait_for(top, -1, next_reading_ns(top)) && advance(top);
}

static void watch_in_text(struct top *top)
{
    if (top->options.query.output) {
        profile_close(open_or_die(top->options.query.input, NULL,
                                  (struct profile_request){.allows_empty = true}));
        progress_end();
        refuse_output_over_input(top->options.query.output);
        top->plain = (struct destination){fopen(top->options.query.output, "we"), SIZE_MAX, false};
        if (!top->plain.stream)
            die("%s: cannot write: %s", top->options.query.output, strerror(errno));
    }
    if (has_ended(top))
        print_block(top);
    for (size_t done = 0; done < top->options.count && !has_ended(top) && next_interval(top);
         done++)
        print_block(top);
}

/* It outlasts the program, and so shows the next run too. */
static void watch_on_screen(struct top *top)
{
    size_t done = 0;

    do
        redraw(top);
    while (next_interval(top) && ++done < top->options.count);
    screen_close();
    if (done == top->options.count) /* the screen is gone, and nobody has seen the last interval */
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
    struct failure failure;
    char *path = make_temporary_folder("top", &failure);
    struct keeper_plan plan = {top->options.selection,
                               path,
                               RUN_JOIN,
                               .counts_heap = top->options.counts_heap,
                               .is_silent_once_ready = true,
                               .complete = remove_profile};

    if (!path)
        die_of(&failure);
    if (!keeper_start(&keeper, &plan, &failure)) {
        remove_profile(&plan, false);
        die_of(&failure);
    }
    atexit(end_keeper);
    top->options.query.input = path;
}

static int run(int argc, char **argv)
{
    static struct top top = {.options = {.delay = 1, .count = SIZE_MAX, .view.limit = SIZE_MAX}};
    parse_query(&top.options.query, TAKES_FILES | TAKES_INLINING | TAKES_FOLDING, &syntax, argc,
                argv);

    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        die("standard output: %s", strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    if (selects_any(&top.options.selection))
        wake_selection(&top);
    top.plain = destination_open(NULL);
    if (!advance(&top))
        return 0;
    /* A program that runs may yet record what is asked for. */
    const struct reading_summary *first = &top.interval.reading->summary;
    if (first->has_ended && !is_measured(&first->whole, top_order_figures[top.options.view.order]))
        die("%s: it has recorded nothing for --sort %s", top.options.query.input,
            top_order_names[top.options.view.order]);
    top.has_screen = !top.options.is_batch && !top.options.query.output && screen_open();
    if (top.has_screen)
        watch_on_screen(&top);
    else
        watch_in_text(&top);
    return 0;
}

const struct command top_command = {"top", "Watch a running program's calls and time", run};
