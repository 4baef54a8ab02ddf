#include "rebuild.h"

#include "builder.h"
#include "companions.h"
#include "files.h"
#include "packager.h"
#include "resume.h"
#include "signals.h"
#include "tests.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "verification.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Most makefiles break if their own path has blanks, quotes or colons. */
static bool is_plain_path(const char *path)
{
    while (isalnum((unsigned char)*path) || (*path && strchr("/+-._", *path)))
        path++;
    return !*path;
}

static bool make_work_folder(struct rebuild *job)
{
    const char *beside = output_path(job, ".arctally-work");
    const char *temporary = getenv("TMPDIR");

    if (has_prefix(format_string("%s/", job->source), format_string("%s/", beside)))
        return fail(&job->failure, "it is inside its own work folder; choose another -o");
    remove_tree(beside);
    if (is_plain_path(beside)) {
        job->work = mkdir(beside, 0777) == 0 ? beside : NULL;
        return job->work || fail_at(job, beside);
    }
    temporary = temporary ? realpath(temporary, NULL) : NULL;
    char *folder = format_string("%s/arctally-work-XXXXXX",
                                 temporary && is_plain_path(temporary) ? temporary : "/var/tmp");
    job->work = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    return job->work || fail_at(job, folder);
}

static bool meet_dependencies(struct rebuild *job)
{
    const struct packager *packager = job->packager;
    const char *missing = NULL;

    if (job->options->ignores_dependencies || !packager->find_missing)
        return true;
    if (!packager->find_missing(job, &missing))
        return false;
    if (missing && job->options->installs_dependencies) {
        print_message("%s: installing %s", job->name, missing);
        if (!packager->install_missing(job) || !packager->find_missing(job, &missing))
            return false;
    }
    if (!missing)
        return true;
    /* The list goes in a remark, since it may be too long for a failure's message. */
    add_formatted(&job->outcome.remarks, "needs %s", missing);
    return fail(&job->failure, "missing build dependencies%s",
                job->options->installs_dependencies ? "" : "; --install-deps installs them");
}

/* Copies the source, and skips one that was selected but turns out to have no code. */
static bool get_ready(struct rebuild *job, struct inventory *expected)
{
    if (!make_work_folder(job) || !job->packager->copy_source(job) ||
        !job->packager->add_suffix(job) || !survey_archive(job, expected))
        return false;
    if (!job->is_selected || !has_no_code(job, expected))
        return meet_dependencies(job);
    job->outcome.result = SKIPPED;
    job->outcome.reason = "it has no compiled code";
    return true;
}

static bool build(struct rebuild *job)
{
    struct table ignored;

    print_message("%s: building %s; the log is %s", job->name, job->outcome.version,
                  shown_path(job, ".log"));
    if (job->packager->build(job))
        return true;
    if (interruption() || is_disk_full(job))
        return false;
    enum plain_result plain = build_plain(job, &ignored);
    if (plain != PLAIN_UNKNOWN)
        assign_fault(job, plain == PLAIN_PASSES, plain == PLAIN_PASSES ? "passes" : "fails too");
    return false;
}

static bool verify_and_hold(struct rebuild *job, const struct inventory *expected)
{
    struct table packages = files_matching(job->work, job->packager->built_packages);
    if (!verify_packages(job, &packages, expected))
        return false;

    struct failure verdict = job->failure;
    if (!fit_to_companions(job, &packages) || (profiles_tests(job) && !tests_keep_profile(job)) ||
        !hold_packages(job, &packages))
        return false;
    job->failure = verdict;
    return true;
}

/* A tree is kept to show why its build failed, but not if it fills the disk or shows nothing. */
static void tidy_up(struct rebuild *job, bool is_done, bool was_built)
{
    bool is_full = !is_done && !interruption() && is_disk_full(job);

    if (is_full)
        fail(&job->failure, "the disk is full; make room, and repeat the command");
    if (is_full || (!is_done && interruption())) {
        resume_forget(job);
        job->outcome.fault = NULL;
    } else if (job->work && (job->options->keeps_work || (was_built && !is_done))) {
        add_formatted(&job->outcome.remarks, "its build tree is in %s", job->work);
        return;
    }
    if (job->work)
        remove_tree(job->work);
}

static bool run_all_steps(struct rebuild *job)
{
    struct table nothing = word_list();
    struct inventory expected;

    resume_forget(job);
    bool is_ready = get_ready(job, &expected);
    bool is_skipped = job->outcome.result == SKIPPED;
    bool is_held = is_ready && (is_skipped ? hold_packages(job, &nothing)
                                           : build(job) && verify_and_hold(job, &expected));
    bool is_refused = is_held && first_refused_loss(job->options, &job->outcome);
    bool is_done = is_held && !is_refused && release_packages(job);

    if (is_refused)
        add_formatted(&job->outcome.remarks,
                      "its packages wait in %s; --accept=NAME lets them through",
                      shown_path(job, HELD_SUFFIX));
    tidy_up(job, is_done, is_ready && !is_skipped);
    if (is_done && !is_skipped)
        job->outcome.result = BUILT;
    return is_done;
}

static bool run_first_steps(struct rebuild *job)
{
    struct inventory expected;
    bool is_ready = get_ready(job, &expected);

    tidy_up(job, is_ready, false);
    if (is_ready)
        job->outcome = empty_outcome();
    return is_ready;
}

static bool run_unless_done(struct rebuild *job, bool (*steps)(struct rebuild *))
{
    if (!job->options->is_forced && resume_load(job))
        return release_packages(job);
    if (job->options->uses_sbuild && is_rpm(job))
        return fail(&job->failure, "sbuild builds only Debian packages");
    job->packager = is_rpm(job)                 ? &rpm_packager
                    : job->options->uses_sbuild ? &sbuild_packager
                                                : &debian_packager;
    if (!open_log(job))
        return fail_at(job, output_path(job, ".log"));
    bool is_done = steps(job);
    close(job->log);
    if (!job->has_plain_log)
        unlink(output_path(job, ".plain.log"));
    return is_done;
}

static bool run_locked(struct rebuild *job, bool (*steps)(struct rebuild *))
{
    const char *log = output_path(job, ".log");

    /* The lock has a descriptor of its own, since the steps inherit the log's. */
    int lock = open(log, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock < 0)
        return fail_at(job, log);
    bool is_taken = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool is_done = is_taken
                       ? fail(&job->failure, "another arctally is rebuilding it in this folder")
                       : run_unless_done(job, steps);
    close(lock);
    return is_done;
}

void rebuild_package(struct rebuild *job, bool only_prepares)
{
    if (run_locked(job, only_prepares ? run_first_steps : run_all_steps))
        return;
    job->outcome.result = interruption() ? INTERRUPTED : FAILED;
    job->outcome.reason = interruption() ? NULL : job->failure.message;
    job->outcome.packages = word_list();
}
