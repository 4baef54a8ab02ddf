#include "builder.h"

#include "packager.h"
#include "signals.h"
#include "step.h"
#include "tests.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct table instrumenting_words(const struct rebuild *job)
{
    const struct instrumentation *instrumentation = &job->options->instrumentation;
    struct table words = list_of_words(WORDS(job->options->command, "build", "--dormant"));

    EACH (const char *, argument, &instrumentation->arguments)
        add_words(&words, WORDS("--plugin-arg", *argument));
    add_word(&words, "--");
    return words;
}

struct table quiet_environment(void)
{
    struct table changes = word_list();

    /* A build's objdump and readelf would ask the servers about the binaries that it has made. */
    add_word(&changes, "DEBUGINFOD_URLS");
    for (char **entry = environ; *entry; entry++)
        if (has_prefix(*entry, "ARCTALLY_"))
            add_formatted(&changes, "%.*s", (int)strcspn(*entry, "="), *entry);
    return changes;
}

bool build_here(struct rebuild *job, const char *const *command, const char *const *settings)
{
    struct table environment = quiet_environment();
    struct table words = job->is_plain ? word_list() : instrumenting_words(job);

    add_words(&environment, settings);
    if (profiles_tests(job) && !tests_prepare(job, &environment))
        return false;
    add_words(&words, command);
    return RUN(job, all_words(&words), .title = command[0], .folder = work_path(job, "source"),
               .environment = all_words(&environment), .is_build = true,
               .cpu_ms = &job->outcome.cpu_ms);
}

enum plain_result build_plain(struct rebuild *job, struct table *packages)
{
    const struct packager *packager = job->packager;
    struct rebuild plain = *job;

    plain.is_plain = true;
    plain.work = work_path(job, "plain");
    plain.outcome = empty_outcome();
    if (!open_log(&plain))
        return PLAIN_UNKNOWN;
    job->has_plain_log = true;
    print_message("%s: building it plain, to compare; the log is %s", job->name,
                  shown_path(&plain, log_suffix(&plain)));
    bool is_ready = make_folder(&plain, plain.work) && packager->copy_source(&plain) &&
                    packager->add_suffix(&plain);
    bool is_built = is_ready && packager->build(&plain);
    bool is_conclusive = is_built || (is_ready && !interruption() && !is_disk_full(&plain));
    close(plain.log);
    remove_tree(work_path(&plain, "source"));
    *packages = files_matching(plain.work, packager->built_packages);
    if (!is_conclusive)
        add_formatted(&job->outcome.remarks, "the plain build could not be tried: %s",
                      plain.failure.message);
    return is_built ? PLAIN_PASSES : is_conclusive ? PLAIN_FAILS : PLAIN_UNKNOWN;
}

void assign_fault(struct rebuild *job, bool is_ours, const char *evidence)
{
    job->outcome.fault = is_ours ? "arctally" : "elsewhere";
    fail(&job->failure, "%s; the plain build %s, so the fault is %sarctally's",
         format_string("%s", job->failure.message), evidence, is_ours ? "" : "not ");
}

static bool has_less_room(const char *folder, uint64_t bytes)
{
    struct statvfs disk;

    /* A file system that knows no limit reports no blocks at all. */
    return folder && statvfs(folder, &disk) == 0 && disk.f_blocks > 0 &&
           (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < bytes;
}

static bool was_reported(const struct rebuild *job, int error)
{
    static char tail[16 << 10];
    const char *text = error_text(error);
    int fd = open(output_path(job, log_suffix(job)), O_RDONLY | O_CLOEXEC);

    lseek(fd, -(off_t)sizeof tail, SEEK_END);
    ssize_t size = read(fd, tail, sizeof tail);
    close_file(fd);
    return strstr(job->failure.message, text) ||
           (size > 0 && memmem(tail, (size_t)size, text, strlen(text)));
}

/* A failed program may have removed the file that filled the disk, and tests write to /dev/full on
   purpose. So a complaint counts if little room is left. */
bool is_disk_full(const struct rebuild *job)
{
    enum { NO_ROOM = 64 << 10, LITTLE_ROOM = 1 << 30 };
    uint64_t least = was_reported(job, ENOSPC) ? LITTLE_ROOM : NO_ROOM;
    const char *temporary = getenv("TMPDIR");

    return has_less_room(job->options->output, least) || has_less_room(job->work, least) ||
           has_less_room(temporary ? temporary : "/tmp", least) || was_reported(job, EDQUOT);
}
