#include "run.h"

#include "tool/package/apt.h"
#include "tool/package/files.h"
#include "tool/package/resume.h"
#include "tool/package/source.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool run_open(struct run *run, struct rebuild_options *options)
{
    static struct zone zone;
    struct rebuild *shared = &run->shared;

    *run = (struct run){
        .shared = {.options = options, .name = "arctally-rebuild", .outcome = empty_outcome()},
        .jobs = LIST(&zone, struct rebuild)};
    if (!(options->command = realpath("/proc/self/exe", NULL)))
        return fail_at(shared, "/proc/self/exe");
    if (!check_installation(&shared->failure) || !make_folder(shared, options->output_as_given))
        return false;
    if (!(shared->work = options->output = realpath(options->output_as_given, NULL)))
        return fail_at(shared, options->output_as_given);
    return open_log(shared) || fail_at(shared, shown_path(shared, ".log"));
}

static bool is_name_taken(const struct run *run, const char *name)
{
    EACH (const struct rebuild, job, &run->jobs)
        if (strcmp(job->name, name) == 0)
            return true;
    return strcmp(name, run->shared.name) == 0;
}

void run_add(struct run *run, const char *argument, bool is_selected)
{
    struct rebuild job = {.options = run->shared.options,
                          .argument = argument,
                          .is_selected = is_selected,
                          .outcome = empty_outcome()};

    if (is_selected && is_name_taken(run, argument))
        return;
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
