#include "run.h"
#include "tool/package/apt.h"
#include "tool/package/descendants.h"
#include "tool/package/rebuild.h"
#include "tool/package/resume.h"
#include "tool/package/signals.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/subprocess.h"
#include "tool/util/word_list.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MINUTE_MS = 60 * 1000, SIGN_OF_LIFE_MS = 2 * MINUTE_MS };

struct worker {
    struct rebuild *job; /* NULL if the worker is free */
    bool only_prepares;
    pid_t process;
    int note; /* a file in memory, which takes the outcome even if the disk is full */
    uint64_t started_ms;
};

static int work(int channel, const void *context)
{
    const struct worker *worker = context;

    (void)channel;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    adopt_orphans();
    rebuild_package(worker->job, worker->only_prepares);
    return dprintf(worker->note, "%s", note_text(&worker->job->outcome, worker->job->key)) < 0;
}

static size_t count_finished(const struct run *run)
{
    size_t count = 0;

    EACH (const struct rebuild, job, &run->jobs)
        count += job->outcome.result != NOT_STARTED;
    return count;
}

static void announce(struct run *run, const struct rebuild *job, size_t finished)
{
    if (job->outcome.result == NOT_STARTED)
        return;
    print_message("[%zu/%u] %s: %s", finished, run->jobs.count, job->name,
                  result_text(&job->outcome));
    print_findings(job);
    save_results(run);
}

static void fail_job(struct rebuild *job, const char *reason)
{
    job->outcome.result = FAILED;
    job->outcome.reason = reason;
}

static void start_worker(struct run *run, struct worker *worker, struct rebuild *job)
{
    int channel = -1;

    worker->job = job;
    worker->started_ms = monotonic_ms();
    worker->note = memfd_create("outcome", MFD_CLOEXEC);
    worker->process = worker->note < 0 ? -1 : spawn_function(work, worker, &channel);
    close_file(channel);
    if (worker->process > 0)
        return;
    fail_job(job, format_string("cannot start a process for it: %s", strerror(errno)));
    close_file(worker->note);
    worker->job = NULL;
    announce(run, job, count_finished(run));
}

static void collect_if_ended(struct run *run, struct worker *worker)
{
    struct rebuild *job = worker->job;
    int status = 0;

    if (!job || waitpid(worker->process, &status, WNOHANG) == 0)
        return;
    if (!read_note(file_text(format_string("/proc/self/fd/%d", worker->note)), job->key,
                   &job->outcome))
        fail_job(job, format_string("its process ended early%s%s", WIFSIGNALED(status) ? ": " : "",
                                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : ""));
    close(worker->note);
    worker->job = NULL;
    announce(run, job, count_finished(run));
}

static struct table describe_busy(const struct worker *workers, size_t count)
{
    struct table texts = word_list();

    for (const struct worker *worker = workers; worker < workers + count; worker++)
        if (worker->job)
            add_formatted(&texts, "%s (%" PRIu64 " min)", worker->job->name,
                          (monotonic_ms() - worker->started_ms) / MINUTE_MS);
    return texts;
}

/* Advances `next` past the job that it returns. Returns NULL if none is left to start. */
static struct rebuild *next_job(const struct run *run, size_t *next)
{
    while (*next < run->jobs.count && !interruption()) {
        struct rebuild *job = table_at(&run->jobs, (*next)++);
        if (job->outcome.result == NOT_STARTED)
            return job;
    }
    return NULL;
}

static void run_workers(struct run *run, size_t count, bool only_prepares)
{
    struct worker *workers = allocate(count, sizeof *workers);
    uint64_t next_sign = monotonic_ms() + SIGN_OF_LIFE_MS;

    for (size_t next = 0;; await_event(next_sign)) {
        for (struct worker *worker = workers; worker < workers + count; worker++) {
            worker->only_prepares = only_prepares;
            collect_if_ended(run, worker);
            for (struct rebuild *job; !worker->job && (job = next_job(run, &next));)
                start_worker(run, worker, job);
        }
        for (const struct worker *worker = workers; interruption() && worker < workers + count;
             worker++)
            if (worker->job)
                kill(worker->process, SIGTERM);

        struct table busy = describe_busy(workers, count);
        if (busy.count == 0)
            break;
        if (monotonic_ms() >= next_sign) {
            print_message("[%zu/%u] still at %s", count_finished(run), run->jobs.count,
                          join_words(&busy, ", "));
            next_sign = monotonic_ms() + SIGN_OF_LIFE_MS;
        }
    }
    free(workers);
}

static bool needs_apt(const struct rebuild *job)
{
    struct rebuild copy = *job;

    return job->outcome.result == NOT_STARTED && job->kind == ARCHIVE_PACKAGE &&
           (job->options->is_forced || !resume_load(&copy));
}

void build_all(struct run *run)
{
    const struct rebuild_options *options = run->shared.options;
    size_t count = options->parallel_sources;
    size_t refused = 0;

    EACH (const struct rebuild, job, &run->jobs) {
        refused += job->outcome.result != NOT_STARTED;
        announce(run, job, refused);
        if (needs_apt(job))
            apt_prepare(&run->shared);
    }
    /* Nothing is installed while a build runs, since that would change its tools under it. */
    if (options->installs_dependencies && !options->uses_sbuild && count > 1)
        run_workers(run, 1, true);
    run_workers(run, count, false);
}
