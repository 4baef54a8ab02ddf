#include "rebuild.h"

#include "rebuild_check.h"
#include "rebuild_deb.h"
#include "rebuild_resume.h"
#include "rebuild_rpm.h"
#include "rebuild_step.h"
#include "rebuild_tests.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/replacement.h"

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
        return job->work || fail(&job->failure, "%s: %s", beside, strerror(errno));
    }
    temporary = temporary ? realpath(temporary, NULL) : NULL;
    char *folder = format_string("%s/arctally-work-XXXXXX",
                                 temporary && is_plain_path(temporary) ? temporary : "/var/tmp");
    job->work = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    return job->work || fail(&job->failure, "%s: %s", folder, strerror(errno));
}

static bool meet_dependencies(struct rebuild *job, const struct packager *packager)
{
    const char *missing = NULL;

    if (job->options->ignores_dependencies)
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
    add_word(&job->outcome.remarks, format_string("needs %s", missing));
    return fail(&job->failure, "missing build dependencies%s",
                job->options->installs_dependencies ? "" : "; --install-deps installs them");
}

/* Returns changes that remove the user's ARCTALLY_ settings, which must not steer the programs that
 * the build runs. */
static struct table quiet_environment(void)
{
    struct table changes = word_list();

    for (char **entry = environ; *entry; entry++)
        if (has_prefix(*entry, "ARCTALLY_"))
            add_word(&changes, format_string("%.*s", (int)strcspn(*entry, "="), *entry));
    return changes;
}

static bool build(struct rebuild *job, const struct packager *packager)
{
    const struct instrumentation *instrumentation = &job->options->instrumentation;
    struct table environment = quiet_environment();
    struct table builder = word_list();
    struct table words = word_list();
    const char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        return fail(&job->failure, "/proc/self/exe: %s", strerror(errno));
    if (!packager->plan_build(job, &builder, &environment) ||
        (job->options->profiles_tests && !tests_prepare(job, &environment)))
        return false;
    add_words(&words, WORDS(self, "build", "--dormant"));
    for (size_t i = 0; i < instrumentation->argument_count; i++)
        add_words(&words, WORDS("--plugin-arg", instrumentation->arguments[i]));
    add_word(&words, "--");
    add_words(&words, all_words(&builder));
    print_message("%s: building %s; the log is %s", job->name, job->outcome.version,
                  shown_path(job, ".log"));
    return run_step(job, (struct step){.words = all_words(&words),
                                       .title = all_words(&builder)[0],
                                       .folder = format_string("%s/source", job->work),
                                       .environment = all_words(&environment),
                                       .cpu_ms = &job->outcome.cpu_ms});
}

static bool check_packages(struct rebuild *job, const struct packager *packager,
                           const struct table *packages)
{
    const char *folder = format_string("%s/unpacked", job->work);

    EACH (const char *, package, packages) {
        if (!make_folder(folder, &job->failure) || !packager->unpack(job, *package, folder) ||
            !check_contents(job, base_name(*package), folder))
            return false;
        remove_tree(folder);
    }
    if (job->outcome.binaries == 0)
        return fail(&job->failure, "its packages hold no compiled program or library");
    return job->outcome.instrumented > 0 ||
           fail(&job->failure, "nothing in it is instrumented; is it built with GCC?");
}

/* The work folder may be on another file system, where mv copies. It moves the package to a draft,
   so that the output folder never holds a part of one under its real name. */
static bool deliver(struct rebuild *job, const char *package)
{
    const char *path = format_string("%s/%s", job->options->output, base_name(package));
    struct replacement replacement;

    add_word(&job->outcome.packages, base_name(package));
    replacement_begin(&replacement, path);
    const char *const *move = WORDS("mv", "--no-target-directory", package, replacement.draft);
    bool is_delivered =
        run_step(job, (struct step){.words = move}) &&
        (replacement_commit(&replacement) || fail(&job->failure, "%s: %s", path, strerror(errno)));
    replacement_end(&replacement);
    return is_delivered;
}

static bool build_and_deliver(struct rebuild *job, const struct packager *packager)
{
    if (!build(job, packager))
        return false;
    struct table packages = files_matching(job->work, packager->built_packages);
    if (!check_packages(job, packager, &packages))
        return false;
    EACH (const char *, package, &packages)
        if (!deliver(job, *package))
            return false;
    return !job->options->profiles_tests || tests_keep_profile(job);
}

static bool run_steps(struct rebuild *job, uint64_t key)
{
    const struct packager *packager =
        job->kind == SPEC_FOLDER || job->kind == SOURCE_RPM ? &rpm_packager : &debian_packager;

    resume_forget(job);
    if (!make_work_folder(job))
        return false;
    bool is_ready =
        packager->copy_source(job) && packager->add_suffix(job) && meet_dependencies(job, packager);
    bool is_done = is_ready && build_and_deliver(job, packager) && resume_save(job, key);
    if (job->options->keeps_work || (is_ready && !is_done))
        add_word(&job->outcome.remarks, format_string("its build tree is in %s", job->work));
    else
        remove_tree(job->work);
    return is_done;
}

static bool run_unless_done(struct rebuild *job, const char *log)
{
    uint64_t key = resume_key(job);

    job->was_done_earlier = !job->options->is_forced && resume_load(job, key);
    if (job->was_done_earlier)
        return true;
    job->log = open(log, O_WRONLY | O_TRUNC | O_APPEND | O_CLOEXEC);
    if (job->log < 0)
        return fail(&job->failure, "%s: %s", log, strerror(errno));
    bool is_done = run_steps(job, key);
    close(job->log);
    return is_done;
}

bool rebuild_package(struct rebuild *job)
{
    const char *log = output_path(job, ".log");

    /* The lock has a descriptor of its own. The steps inherit the log's, so a server that a test
     * left running would keep a lock on that one. */
    int lock = open(log, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock < 0)
        return fail(&job->failure, "%s: %s", log, strerror(errno));
    bool is_taken = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool is_done = is_taken
                       ? fail(&job->failure, "another arctally is rebuilding it in this folder")
                       : run_unless_done(job, log);
    close(lock);
    return is_done;
}
