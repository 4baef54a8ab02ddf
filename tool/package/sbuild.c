/* Rebuilds through sbuild, in a chroot that gets a copy of this arctally. */
#include "apt.h"
#include "builder.h"
#include "packager.h"
#include "step.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* sbuild has to end its session in the chroot, and unmount it. */
enum { SBUILD_GRACE_MS = 60 * 1000 };

/* sbuild puts only one word before dpkg-buildpackage, so the options go into a script. Its name
   changes with them, since a chroot may keep its files from one build to the next. */
static const char *write_wrapper(struct rebuild *job)
{
    const char *path = work_path(job, format_string("instrument-%016" PRIx64, job->key));
    struct table quoted = instrumenting_words(job);

    EACH (const char *, word, &quoted)
        *word = quoted_for_shell(*word);
    return write_with_mode(job, path,
                           format_string("#!/bin/sh\nexec %s \"$@\"\n", join_words(&quoted, " ")),
                           0755)
               ? path
               : NULL;
}

/* The files keep their paths, which the specs files and the built programs have recorded. */
static bool pack_installation(struct rebuild *job, const char *wrapper)
{
    const struct instrumentation *instrumentation = &job->options->instrumentation;
    struct table words = list_of_words(WORDS(
        "tar", "--create", "--absolute-names", "--dereference", "--owner=0", "--group=0",
        "--mode=a+rX", "--file=arctally.tar", job->options->command, wrapper, library_directory()));

    EACH (const char *, argument, &instrumentation->arguments)
        if (has_prefix(*argument, "filter=/"))
            add_word(&words, *argument + strlen("filter="));
    return RUN(job, all_words(&words));
}

/* Files that the chroot has already are left alone, since it may share a folder with the host. */
static bool add_instrumentation(struct rebuild *job, struct table *words, struct table *environment)
{
    const char *wrapper = write_wrapper(job);
    const char *settings = work_path(job, "sbuild.conf");
    const char *users = getenv("SBUILD_CONFIG");
    const char *earlier = users ? read_text(job, users) : "";

    add_formatted(environment, "SBUILD_CONFIG=%s", settings);
    add_words(words, WORDS("--add-depends=libdw1", "--add-depends=libncursesw6",
                           format_string("--pre-build-commands=%%SBUILD_CHROOT_EXEC tar --extract "
                                         "--skip-old-files --directory=/ --file=- <%s",
                                         work_path(job, "arctally.tar"))));
    return wrapper && earlier && pack_installation(job, wrapper) &&
           write_text(job, settings,
                      format_string("%s\n;\n$build_env_cmnd = '%s';\n1;\n", earlier, wrapper));
}

/* Format 1.0 packs any tree as it is, with no need for an upstream tarball. */
static const char *pack_source(struct rebuild *job)
{
    if (!RUN(job, WORDS("dpkg-source", "--format=1.0", "-Zgzip", "-sn", "--build", "source")))
        return NULL;
    struct table files = files_matching(job->work, "*.dsc");
    return all_words(&files)[0];
}

static bool build(struct rebuild *job)
{
    const struct rebuild_options *options = job->options;
    const char *dsc = is_binary_only(job) ? job->debian.dsc : pack_source(job);
    const char *release = release_name();
    struct table environment = quiet_environment();
    struct table words = word_list();

    add_words(&environment, build_settings(job));
    add_words(&words, WORDS("sbuild", "--nolog", "--no-source", "--no-run-lintian", "--arch-any",
                            is_binary_only(job) ? "--no-arch-all" : "--arch-all",
                            format_string("--dist=%s", release ? release : "unstable"),
                            format_string("--build-dir=%s", job->work)));
    if (options->chroot)
        add_formatted(&words, "--chroot=%s", options->chroot);
    if (is_binary_only(job))
        add_formatted(&words, "--binNMU-changelog=%s", job->debian.changelog_entry);
    if (!dsc || (!job->is_plain && !add_instrumentation(job, &words, &environment)))
        return false;
    add_word(&words, dsc);
    return RUN(job, all_words(&words), .environment = all_words(&environment), .is_build = true,
               .grace_ms = SBUILD_GRACE_MS, .cpu_ms = &job->outcome.cpu_ms);
}

const struct packager sbuild_packager = {
    debian_copy_source, debian_add_suffix, NULL, NULL, build, debian_unpack, DEBIAN_PACKAGES,
};
