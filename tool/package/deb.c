#include "apt.h"
#include "archive.h"
#include "builder.h"
#include "packager.h"
#include "source.h"
#include "step.h"
#include "tool/distro/versions.h"
#include "tool/util/memory.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

bool debian_copy_source(struct rebuild *job)
{
    job->recipe = work_path(job, "source");
    if (job->kind == DEBIAN_FOLDER)
        return rebuild_copy_folder(job, job->recipe);
    if (!job->debian.dsc)
        job->debian.dsc =
            job->kind == DSC_FILE ? job->source : apt_fetch(job, candidate_source(job));
    return job->debian.dsc &&
           RUN(job, WORDS("dpkg-source", "--no-copy", "--extract", job->debian.dsc, job->recipe));
}

static const char *changelog_field(struct rebuild *job, const char *field)
{
    const char *text =
        OUTPUT_OF(job, WORDS("dpkg-parsechangelog", "--show-field", field), .folder = job->recipe);

    if (text && (!text[0] || (strcmp(field, "Version") == 0 && strcmp(text, "unknown") == 0))) {
        fail(&job->failure, "debian/changelog: its first entry has no %s", field);
        return NULL;
    }
    return text ? text_before(text, "\n") : NULL;
}

/* The new entry keeps the last one's date, by which a reproducible build stamps its files. */
bool debian_add_suffix(struct rebuild *job)
{
    const char *debian = realpath(format_string("%s/debian", job->recipe), NULL);
    if (!debian || !has_prefix(debian, format_string("%s/", job->recipe)))
        return fail(&job->failure, "its debian folder is missing, or a link out of the source");

    const char *path = format_string("%s/changelog", debian);
    const char *old = read_text(job, path);
    const char *version = old ? changelog_field(job, "Version") : NULL;
    const char *source = version ? changelog_field(job, "Source") : NULL;
    const char *date = source ? changelog_field(job, "Date") : NULL;
    if (!date)
        return false;
    job->debian.name = source;
    job->debian.version = version;
    archive_look_up(job);
    job->outcome.version =
        job->options->suffix
            ? format_string("%s%s", version, job->options->suffix)
            : rebuilt_version(version, job->debian.binary_upload, archive_is_debian_stable(job));
    job->debian.changelog_entry = format_string(
        "%s (%s) UNRELEASED; urgency=low%s\n\n"
        "  * Rebuild with arctally's dormant instrumentation.\n\n"
        " -- arctally rebuild <arctally@localhost>  %s\n",
        source, job->outcome.version, is_binary_only(job) ? ", binary-only=yes" : "", date);
    return write_text(job, path, format_string("%s\n%s", job->debian.changelog_entry, old));
}

/* The user's words in the variable `name`, with "nocheck" only if the tests are to be skipped. */
static struct table words_of_setting(const struct rebuild *job, const char *name)
{
    struct table inherited = split_text(getenv(name), " \t");
    struct table words = word_list();

    if (skips_tests(job))
        add_word(&words, "nocheck");
    EACH (const char *, word, &inherited)
        if (strcmp(*word, "nocheck") != 0)
            add_word(&words, *word);
    return words;
}

struct table build_profiles(const struct rebuild *job)
{
    return words_of_setting(job, "DEB_BUILD_PROFILES");
}

static struct table build_options(const struct rebuild *job)
{
    struct table words = words_of_setting(job, "DEB_BUILD_OPTIONS");
    size_t sources = job->options->parallel_sources;
    cpu_set_t processors;

    if (job->options->uses_lto)
        add_word(&words, "optimize=+lto");
    /* Each build would otherwise take all the processors for itself. */
    if (sources > 1 && !strstr(join_words(&words, " "), "parallel=") &&
        sched_getaffinity(0, sizeof processors, &processors) == 0)
        add_formatted(&words, "parallel=%zu",
                      ((size_t)CPU_COUNT(&processors) + sources - 1) / sources);
    return words;
}

static const char *change_to(const char *name, struct table words)
{
    return words.count ? format_string("%s=%s", name, join_words(&words, " ")) : name;
}

const char *const *build_settings(const struct rebuild *job)
{
    return chain_words(WORDS(change_to("DEB_BUILD_OPTIONS", build_options(job))),
                       WORDS(change_to("DEB_BUILD_PROFILES", build_profiles(job))));
}

static bool find_missing(struct rebuild *job, const char **missing)
{
    static const char heading[] = "build dependencies: ";
    char *errors = NULL;

    *missing = NULL;
    if (RUN(job, WORDS("dpkg-checkbuilddeps", is_binary_only(job) ? "-B" : NULL),
            .folder = job->recipe, .environment = build_settings(job), .errors = &errors))
        return true;
    const char *list = strstr(errors, heading);
    if (!list)
        return false;
    *missing = text_before(list + strlen(heading), "\n");
    return true;
}

/* apt must see the same build profiles as the check and the build. They are passed through env,
 * since sudo drops variables. */
static bool install_missing(struct rebuild *job)
{
    struct table profiles = build_profiles(job);
    const char *const *words = WORDS(
        "env", format_string("DEB_BUILD_PROFILES=%s", join_words(&profiles, " ")),
        "DEBIAN_FRONTEND=noninteractive", "apt-get", "build-dep", "--yes", "--no-remove", "-o",
        "DPkg::Lock::Timeout=600", job->recipe, is_binary_only(job) ? "--arch-only" : NULL);

    return RUN(job, words, .title = "apt-get build-dep", .needs_root = true);
}

static bool build(struct rebuild *job)
{
    return build_here(job,
                      WORDS("dpkg-buildpackage", "--no-sign",
                            is_binary_only(job) ? "--build=any" : "--build=binary",
                            job->options->ignores_dependencies ? "--no-check-builddeps" : NULL),
                      build_settings(job));
}

bool debian_unpack(struct rebuild *job, const char *package, const char *folder)
{
    return RUN(job, WORDS("dpkg-deb", "--extract", package, folder));
}

const struct packager debian_packager = {
    debian_copy_source, debian_add_suffix, find_missing, install_missing, build,
    debian_unpack,      DEBIAN_PACKAGES,
};
