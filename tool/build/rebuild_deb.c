#include "rebuild_deb.h"

#include "rebuild_apt.h"
#include "rebuild_source.h"
#include "rebuild_step.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

/* It sorts after the archive's own rebuilds (+b1), and before its updates (+deb12u1). */
static const char default_suffix[] = "+b+arctally1";

/* The archive has this source's architecture-independent packages already. They hold no code, and
   often need far more to build than all the rest. */
static bool is_binary_only(const struct rebuild *job)
{
    return job->kind == ARCHIVE_PACKAGE;
}

static bool copy_source(struct rebuild *job)
{
    job->recipe = format_string("%s/source", job->work);
    if (job->kind == DEBIAN_FOLDER)
        return rebuild_copy_folder(job, job->recipe);

    const char *dsc = job->kind == DSC_FILE ? job->source : apt_fetch(job);
    return dsc && run_step(job, (struct step){.words = WORDS("dpkg-source", "--no-copy",
                                                             "--extract", dsc, job->recipe)});
}

static const char *changelog_field(struct rebuild *job, const char *field)
{
    char *text = NULL;
    if (!run_step(job, (struct step){.words = WORDS("dpkg-parsechangelog", "--show-field", field),
                                     .folder = job->recipe,
                                     .text = &text}))
        return NULL;
    text[strcspn(text, "\n")] = '\0';
    if (!text[0] || (strcmp(field, "Version") == 0 && strcmp(text, "unknown") == 0)) {
        fail(&job->failure, "debian/changelog: its first entry has no %s", field);
        return NULL;
    }
    return text;
}

/* The new entry keeps the last one's date, by which a reproducible build stamps its files. */
static bool add_suffix(struct rebuild *job)
{
    const char *debian = realpath(format_string("%s/debian", job->recipe), NULL);
    if (!debian || !has_prefix(debian, format_string("%s/", job->recipe)))
        return fail(&job->failure, "its debian folder is missing, or a link out of the source");

    const char *path = format_string("%s/changelog", debian);
    const char *old = read_text(path, &job->failure);
    const char *version = old ? changelog_field(job, "Version") : NULL;
    const char *source = version ? changelog_field(job, "Source") : NULL;
    const char *date = source ? changelog_field(job, "Date") : NULL;
    if (!date)
        return false;
    job->outcome.version = format_string(
        "%s%s", version, job->options->suffix ? job->options->suffix : default_suffix);
    const char *text = format_string("%s (%s) UNRELEASED; urgency=low%s\n\n"
                                     "  * Rebuild with arctally's dormant instrumentation.\n\n"
                                     " -- arctally rebuild <arctally@localhost>  %s\n\n%s",
                                     source, job->outcome.version,
                                     is_binary_only(job) ? ", binary-only=yes" : "", date, old);
    return write_text(path, text, 0666, &job->failure);
}

/* Returns the change to the variable `name`: the user's words and `more`, with "nocheck" only if
 * the tests are to be skipped. */
static const char *build_setting(const struct rebuild *job, const char *name, const char *more)
{
    const char *inherited = getenv(name);
    char *rest = format_string("%s", inherited ? inherited : "");
    const char *value = job->options->skips_tests ? " nocheck" : "";

    for (const char *word; (word = strsep(&rest, " \t"));)
        if (word[0] && strcmp(word, "nocheck") != 0)
            value = format_string("%s %s", value, word);
    value = format_string("%s%s", value, more);
    return value[0] ? format_string("%s=%s", name, value + 1) : name;
}

static const char *const *build_settings(const struct rebuild *job)
{
    struct table settings = word_list();
    const char *lto = job->options->uses_lto ? " optimize=+lto" : "";

    add_word(&settings, build_setting(job, "DEB_BUILD_OPTIONS", lto));
    add_word(&settings, build_setting(job, "DEB_BUILD_PROFILES", ""));
    return all_words(&settings);
}

static bool find_missing(struct rebuild *job, const char **missing)
{
    static const char heading[] = "build dependencies: ";
    char *errors = NULL;

    *missing = NULL;
    if (run_step(job, (struct step){
                          .words = WORDS("dpkg-checkbuilddeps", is_binary_only(job) ? "-B" : NULL),
                          .folder = job->recipe,
                          .environment = build_settings(job),
                          .errors = &errors}))
        return true;
    const char *list = strstr(errors, heading);
    if (!list)
        return false;
    list += strlen(heading);
    *missing = format_string("%.*s", (int)strcspn(list, "\n"), list);
    return true;
}

/* apt must see the same build profiles as the check and the build. They are passed through env,
 * since sudo drops variables. */
static bool install_missing(struct rebuild *job)
{
    const char *profiles = build_setting(job, "DEB_BUILD_PROFILES", "");
    struct table words = word_list();

    add_words(&words, WORDS("env", strchr(profiles, '=') ? profiles : "DEB_BUILD_PROFILES=",
                            "DEBIAN_FRONTEND=noninteractive"));
    add_words(&words,
              WORDS("apt-get", "build-dep", "--yes", "--no-remove", "-o", "DPkg::Lock::Timeout=600",
                    job->recipe, is_binary_only(job) ? "--arch-only" : NULL));
    return run_step(job, (struct step){.words = all_words(&words),
                                       .title = "apt-get build-dep",
                                       .needs_root = true});
}

static bool plan_build(struct rebuild *job, struct table *words, struct table *environment)
{
    add_words(words, WORDS("dpkg-buildpackage", "--no-sign",
                           is_binary_only(job) ? "--build=any" : "--build=binary",
                           job->options->ignores_dependencies ? "--no-check-builddeps" : NULL));
    add_words(environment, build_settings(job));
    return true;
}

static bool unpack(struct rebuild *job, const char *package, const char *folder)
{
    return run_step(job, (struct step){.words = WORDS("dpkg-deb", "--extract", package, folder)});
}

const struct packager debian_packager = {
    copy_source, add_suffix, find_missing, install_missing, plan_build, unpack, "*.{deb,ddeb,udeb}",
};
