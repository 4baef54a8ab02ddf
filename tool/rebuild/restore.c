#include "run.h"
#include "tool/distro/stanza.h"
#include "tool/distro/versions.h"
#include "tool/package/apt.h"
#include "tool/package/step.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/temporary.h"

#include <string.h>
#include <unistd.h>

/* Adds NAME:ARCHITECTURE of each rebuilt package to one of the two lists. */
static bool find_rebuilt(struct rebuild *job, struct table *packages, struct table *debug_packages)
{
    const char *text = OUTPUT_OF(
        job, WORDS("dpkg-query", "--show",
                   "--showformat=${db:Status-Status} ${Package}:${Architecture} ${Version}\\n"));
    struct table lines = split_text(text, "\n");

    EACH (const char *, line, &lines) {
        struct table columns = split_text(*line, " ");
        const char *const *column = all_words(&columns);
        if (columns.count == 3 && strcmp(column[0], "config-files") != 0 &&
            is_rebuilt_version(column[2], job->options->suffix))
            add_word(strstr(column[1], "-dbgsym:") ? debug_packages : packages, column[1]);
    }
    return text != NULL;
}

static bool run_as_root(struct rebuild *job, const char *const *command,
                        const struct table *packages)
{
    const char *const *words = chain_words(WORDS("env", "DEBIAN_FRONTEND=noninteractive"),
                                           chain_words(command, all_words(packages)));

    return packages->count == 0 || RUN(job, words, .title = command[0], .needs_root = true);
}

/* The command's output about the packages; NULL if there are none. */
static const char *ask_about(struct rebuild *job, const char *const *command,
                             const struct table *packages)
{
    return packages->count ? OUTPUT_OF(job, chain_words(command, all_words(packages))) : NULL;
}

static bool remove_repository(struct rebuild *job)
{
    const char *parts = apt_configured_path(job, "Dir::Etc::sourceparts/d");
    const char *file = parts ? format_string("%s" SOURCES_FILE, parts) : NULL;

    if (!file || (access(file, F_OK) == 0 && !RUN(job, WORDS("rm", file), .needs_root = true)))
        return false;
    /* The lists that are there may do, even if a repository does not answer. */
    RUN(job, WORDS("apt-get", "update"), .needs_root = true);
    return true;
}

/* Asks what apt would install on a machine that had neither these packages nor our repository. */
static bool find_candidates(struct rebuild *job, const struct table *packages,
                            struct table *stanzas)
{
    const char *const *command = WORDS(
        "apt-cache", "-o", "Dir::State::status=/dev/null", "-o", "Dir::Cache::pkgcache=", "-o",
        format_string("Dir::Etc::preferences=%s/preferences", job->work), "show",
        "--no-all-versions");

    if (!apt_write_preferences(job, work_path(job, "preferences"), ""))
        return false;
    *stanzas = split_stanzas(ask_about(job, command, packages));
    return true;
}

static const char *candidate_version(const struct rebuild *job, const struct table *stanzas,
                                     const char *package)
{
    EACH (const char *, stanza, stanzas) {
        const char *version = stanza_field(*stanza, "Version");
        if (strcmp(package, format_string("%s:%s", stanza_field(*stanza, "Package"),
                                          stanza_field(*stanza, "Architecture"))) == 0 &&
            !is_rebuilt_version(version, job->options->suffix))
            return version;
    }
    return NULL;
}

/* A rebuild's debug packages fit no other build, so they are removed. */
static bool restore(struct rebuild *job)
{
    struct table packages = word_list();
    struct table debug_packages = word_list();
    struct table wanted = word_list();
    struct table unknown = word_list();
    struct table stanzas;

    if (!find_rebuilt(job, &packages, &debug_packages) || !remove_repository(job) ||
        !find_candidates(job, &packages, &stanzas))
        return false;
    EACH (const char *, package, &packages) {
        const char *version = candidate_version(job, &stanzas, *package);
        if (version)
            add_formatted(&wanted, "%s=%s", *package, version);
        else
            add_word(&unknown, *package);
    }
    /* apt would take a package that is installed by name for one that the user has chosen. */
    struct table automatic =
        split_text(ask_about(job, WORDS("apt-mark", "showauto"), &packages), "\n");
    if (!run_as_root(job, WORDS("apt-get", "remove", "--yes"), &debug_packages) ||
        !run_as_root(job, WORDS("apt-get", "install", "--yes", "--no-remove", "--allow-downgrades"),
                     &wanted) ||
        !run_as_root(job, WORDS("apt-mark", "--quiet=2", "auto"), &automatic))
        return false;
    print_message("%u packages are the archive's again", wanted.count);
    return unknown.count == 0 ||
           fail(&job->failure, "the archive has nothing to put in place of %s",
                join_words(&unknown, ", "));
}

bool restore_archive_packages(const struct rebuild_options *options, struct failure *failure)
{
    struct rebuild job = {.options = options,
                          .work = make_temporary_folder("restore", failure),
                          .log = STDERR_FILENO};

    if (!job.work)
        return false;
    bool is_done = restore(&job);
    remove_tree(job.work);
    *failure = job.failure;
    return is_done;
}
