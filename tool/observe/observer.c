#include "observer.h"

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "rounds.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The observer rests for long enough to use only this share of a core. */
enum { ROUND_NS = 5000000, SAVE_PERIOD_NS = 250000000, CORE_PERCENT = 12, REPAYING_ROUNDS = 32 };

static struct {
    const char *path, *mark;
    uint64_t id;
    int directory, error;
    pid_t command;
    struct process_choice selection;
    bool is_running, has_finished;
    pthread_t thread;
    sem_t end;
    struct rlimit files; /* as the next command has to find it */
    struct rounds rounds;
} observer;

/* The command dies with arctally, so a fault here, as from a mapped binary that was cut short, must
   end no more than this thread. */
static void end_thread(int signal)
{
    (void)signal;
    SYSCALL(exit, 0);
}

/* Returns false if the command has ended. */
static bool rest(uint64_t nanoseconds)
{
    struct timespec until = as_timespec(clock_ns(CLOCK_MONOTONIC) + nanoseconds);
    return sem_clockwait(&observer.end, CLOCK_MONOTONIC, &until) != 0;
}

static void *observe(void *unused)
{
    struct wait_record *record = &observer.rounds.outlook.record;
    uint64_t saved_ns = 0, save_cost = 0, used = 0, owed = 0;

    take_signals(SIGNALS(SIGSEGV, SIGBUS), end_thread, 0);
    rounds_begin(&observer.rounds, observer.selection, observer.directory, observer.id);
    /* Rounds of one length could fall in step with the program. A costly start is made up for
     * later. */
    for (uint64_t pause = ROUND_NS / 2; rest(pause);) {
        run_round(&observer.rounds);
        uint64_t now = observer.rounds.outlook.now_ns,
                 before_save = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        if (follow_reset(record) || now - saved_ns >= max_of(SAVE_PERIOD_NS, save_cost * 100)) {
            observer.error = wait_record_save(record, WAITS_SUFFIX);
            saved_ns = now;
            save_cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_save;
        }
        uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used;
        used += cost;
        owed += cost * (100 - CORE_PERCENT) / CORE_PERCENT;
        pause = max_of(ROUND_NS, owed / REPAYING_ROUNDS);
        pause = pause / 2 + hash_word(now, used) % pause;
        owed -= min_of(owed, pause);
    }
    run_round(&observer.rounds);
    follow_reset(record);
    observer.error = wait_record_save(record, WAITS_SUFFIX);
    observer.has_finished = true;
    return unused;
}

void observer_prepare(const char *path)
{
    observer.path = path;
    observer.id = unique_id();
    observer.mark = format_string(OBSERVER_VARIABLE "=%" PRIx64, observer.id);
    observer.directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    setenv(OBSERVER_VARIABLE, observer.mark + sizeof OBSERVER_VARIABLE, 1);
    sem_init(&observer.end, 0, 0);
}

void observer_start(pid_t command)
{
    observer.command = command;
    observer_attach((struct process_choice){&observer.command, 1, .mark = observer.mark});
}

void observer_attach(struct process_choice selection)
{
    if (!observer.path)
        return;
    if (getrlimit(RLIMIT_NOFILE, &observer.files) == 0)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){observer.files.rlim_max, observer.files.rlim_max});
    observer.selection = selection;
    observer.error = pthread_create(&observer.thread, NULL, observe, NULL);
    observer.is_running = !observer.error;
}

void observer_finish(void)
{
    if (observer.is_running) {
        sem_post(&observer.end);
        pthread_join(observer.thread, NULL);
        setrlimit(RLIMIT_NOFILE, &observer.files);
        close_file(observer.rounds.outlook.subjects.load_file);
        close_file(observer.directory);
        tally_release(&observer.rounds.outlook.record.tally);
    }
    if (observer.error)
        print_message("warning: %s: cannot store the waits: %s", observer.path,
                      error_text(observer.error));
    else if (observer.is_running && !observer.has_finished)
        print_message("warning: %s: the waits end early: a binary changed while it was being read",
                      observer.path);
}
