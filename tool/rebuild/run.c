#include "run.h"

#include "tool/package/apt.h"
#include "tool/package/files.h"
#include "tool/package/resume.h"
#include "tool/package/source.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void run_open(struct run *run, struct rebuild_options *options)
{
    static struct zone zone;

    if (!make_folder(&run->shared, options->output_as_given))
        die("%s", run->shared.failure.message);
    options->output = realpath(options->output_as_given, NULL);
    if (!options->output)
        die("%s: %s", options->output_as_given, strerror(errno));
    *run = (struct run){.shared = {.options = options,
                                   .name = "arctally-rebuild",
                                   .work = options->output,
                                   .outcome = empty_outcome()},
                        .jobs = LIST(&zone, struct rebuild)};
    run->shared.log = open(output_path(&run->shared, ".log"),
                           O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (run->shared.log < 0)
        die("%s: %s", shown_path(&run->shared, ".log"), strerror(errno));
}

static bool is_name_taken(const struct run *run, const char *name)
{
    EACH (const struct rebuild, job, &run->jobs)
        if (strcmp(job->name, name) == 0)
            return true;
    return strcmp(name, run->shared.name) == 0;
}

static void add_job(struct run *run, const char *argument, bool is_selected)
{
    struct rebuild job = {.options = run->shared.options,
                          .argument = argument,
                          .is_selected = is_selected,
                          .outcome = empty_outcome()};

    if (rebuild_identify(&job)) {
        job.key = resume_key(&job);
    } else {
        job.outcome.result = FAILED;
        job.outcome.reason = format_string("%s", job.failure.message);
    }
    /* Two sources of one name get a log and a note each. */
    const char *name = job.name;
    for (unsigned number = 2; is_name_taken(run, job.name); number++)
        job.name = format_string("%s_%u", name, number);
    add_record(&run->jobs, &job);
}

void run_add_argument(struct run *run, const char *argument)
{
    add_job(run, argument, false);
}

void run_add_selected(struct run *run, const char *source)
{
    if (!is_name_taken(run, source))
        add_job(run, source, true);
}

void run_note_failure(struct run *run)
{
    print_message("%s", run->shared.failure.message);
    run->has_failed = true;
}

void run_close(struct run *run)
{
    bool is_log_of_use = run->has_failed;

    apt_forget();
    EACH (const struct rebuild, job, &run->jobs)
        is_log_of_use |=
            job->kind == ARCHIVE_PACKAGE && job->source && job->outcome.result == FAILED;
    if (!is_log_of_use)
        unlink(output_path(&run->shared, ".log"));
    close(run->shared.log);
}
