#include "archive.h"

#include "apt.h"
#include "step.h"
#include "tool/distro/stanza.h"
#include "tool/distro/versions.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

const char *archive_query(struct rebuild *job, const char *action, const char *const *names)
{
    return OUTPUT_OF(job, apt_command(job, "apt-cache", chain_words(WORDS(action), names)));
}

const struct archive_package *archive_find(const struct rebuild *job, const char *name,
                                           const char *architecture)
{
    EACH (const struct archive_package, package, &job->debian.archive)
        if (strcmp(package->name, name) == 0 && strcmp(package->architecture, architecture) == 0)
            return package;
    return NULL;
}

/* apt's pattern for the packages of a source. It may match others too. */
static const char *source_pattern(const char *name)
{
    char *expression = format_string("%s", name);

    for (char *plus = expression; (plus = strchr(plus, '+'));)
        *plus = '.';
    return format_string("?source-package(^%s$)", expression);
}

void archive_look_up(struct rebuild *job)
{
    static struct zone zone;
    struct debian_source *source = &job->debian;

    source->archive = LIST(&zone, struct archive_package);
    source->architecture = OUTPUT_OF(job, WORDS("dpkg", "--print-architecture"));
    if (!source->architecture)
        return;
    /* apt gives the newest version of each package first. */
    struct table stanzas =
        split_stanzas(archive_query(job, "show", WORDS(source_pattern(source->name))));
    EACH (const char *, stanza, &stanzas) {
        struct archive_package package = {
            stanza_field(*stanza, "Package"), stanza_field(*stanza, "Architecture"),
            stanza_field(*stanza, "Version"), stanza_field(*stanza, "Multi-Arch")};
        if (strcmp(source_name_in(*stanza), source->name) != 0 ||
            strcmp(source_version_in(*stanza), source->version) != 0)
            continue;
        const char *original = original_version(package.version, job->options->suffix);
        if (!has_suffix(original, source->version))
            source->binary_upload = max_of(source->binary_upload, binary_upload_of(original));
        if (stanza_field(*stanza, "Filename")[0] && !has_suffix(package.name, "-dbgsym") &&
            !is_rebuilt_version(package.version, job->options->suffix) &&
            !archive_find(job, package.name, package.architecture))
            add_record(&source->archive, &package);
    }
}

/* `apt-cache policy` has a line such as "release v=12,o=Debian,a=stable,c=main" for each list. */
bool archive_is_debian_stable(struct rebuild *job)
{
    struct table lines = split_text(archive_query(job, "policy", WORDS(NULL)), "\n");
    bool has_stable = false;

    EACH (const char *, line, &lines) {
        struct table fields =
            split_text(has_prefix(*line, "release ") ? *line + strlen("release ") : NULL, ",");
        EACH (const char *, field, &fields) {
            bool is_other_origin =
                has_prefix(*field, "o=") &&
                !is_one_of(*field, WORDS("o=Debian", "o=Debian Backports", "o=" REPOSITORY_ORIGIN));
            if (is_other_origin || is_one_of(*field, WORDS("a=testing", "a=unstable")))
                return false;
            has_stable |= is_one_of(*field, WORDS("a=stable", "a=oldstable", "a=oldoldstable"));
        }
    }
    return has_stable;
}

/* The formula has the form "<a !b> <c>". It holds if all the terms in any of its groups do. */
static bool holds_for(const char *formula, const struct table *profiles)
{
    struct table groups = split_text(formula, "<>");

    EACH (const char *, group, &groups) {
        struct table terms = split_text(*group, " \t");
        bool holds = true;
        EACH (const char *, term, &terms)
            holds &= **term == '!' ? !has_word(profiles, *term + 1) : has_word(profiles, *term);
        if (holds)
            return true;
    }
    return groups.count == 0;
}

static struct table left_out_by_profiles(const struct rebuild *job, const struct table *profiles)
{
    struct table stanzas =
        split_stanzas(file_text(format_string("%s/debian/control", job->recipe)));
    struct table names = word_list();

    EACH (const char *, stanza, &stanzas)
        if (!holds_for(stanza_field(*stanza, "Build-Profiles"), profiles))
            add_word(&names, stanza_field(*stanza, "Package"));
    return names;
}

static const char *exact_name(const struct archive_package *package)
{
    return format_string("%s:%s=%s", package->name, package->architecture, package->version);
}

static struct table download(struct rebuild *job, const char *const *names, const char *folder)
{
    const char *const *words =
        chain_words(WORDS("-o", "APT::Sandbox::User=root", "download"), names);

    if (!make_folder(job, folder) || !RUN(job, apt_command(job, "apt-get", words),
                                          .title = "apt-get download", .folder = folder))
        return word_list();
    return files_matching(folder, "*.deb");
}

const char *archive_download(struct rebuild *job, const struct archive_package *package,
                             const char *folder)
{
    struct table files = download(job, WORDS(exact_name(package)), folder);

    return all_words(&files)[0];
}

struct table archive_counterparts(struct rebuild *job, const struct table *profiles,
                                  const char *folder)
{
    struct table left_out = left_out_by_profiles(job, profiles);
    struct table names = word_list();

    EACH (const struct archive_package, package, &job->debian.archive) {
        if (strcmp(package->architecture, job->debian.architecture) != 0 &&
            (is_binary_only(job) || strcmp(package->architecture, "all") != 0))
            continue;
        if (has_word(&left_out, package->name))
            add_formatted(&job->outcome.differences, "the build profiles leave out the package %s",
                          package->name);
        else
            add_word(&names, exact_name(package));
    }
    if (names.count == 0)
        return names;
    struct table files = download(job, all_words(&names), folder);
    if (files.count == 0)
        add_word(&job->outcome.remarks, "the archive's packages could not be downloaded");
    return files;
}

/* What apt would do about one binary package. */
struct candidate {
    const char *source_version;
    bool is_installed;
    long priority;
};

/* `apt-cache policy` gives each package's name at the margin, and then indented lines. Among them
   are "Installed: VERSION", and for each version "[***] VERSION PRIORITY". */
static struct candidate read_candidate(const char *policy, const char *stanza)
{
    struct candidate candidate = {.source_version = source_version_in(stanza)};
    const char *heading = format_string("\n%s:\n", stanza_field(stanza, "Package"));
    const char *line = strstr(policy, heading);

    for (line = line ? line + strlen(heading) : ""; *line == ' ';) {
        size_t length = strcspn(line, "\n");
        struct table words = split_text(format_string("%.*s", (int)length, line), " *");
        const char *const *word = all_words(&words);
        if (words.count >= 2 && strcmp(word[0], "Installed:") == 0)
            candidate.is_installed = strcmp(word[1], "(none)") != 0;
        else if (words.count >= 2 && strcmp(word[0], stanza_field(stanza, "Version")) == 0)
            candidate.priority = strtol(word[1], NULL, 10);
        line += length + (line[length] != '\0');
    }
    return candidate;
}

/* A source's packages can disagree: a backport may have one that the release lacks, and an update
   may have dropped one. */
static bool is_better(const struct candidate *one, const struct candidate *other)
{
    if (one->is_installed != other->is_installed)
        return one->is_installed;
    if (!one->is_installed && one->priority != other->priority)
        return one->priority > other->priority;
    return strcmp(one->source_version, other->source_version) != 0 &&
           is_later_version(one->source_version, other->source_version);
}

static struct table candidate_stanzas(struct rebuild *job, const char *pattern)
{
    return split_stanzas(archive_query(job, "show", WORDS("--no-all-versions", pattern)));
}

static const char *best_version(struct rebuild *job, const char *source)
{
    const char *pattern = source_pattern(source);
    struct table stanzas = candidate_stanzas(job, pattern);
    const char *policy = stanzas.count ? archive_query(job, "policy", WORDS(pattern)) : NULL;
    struct candidate best = {0};

    policy = format_string("\n%s", policy ? policy : "");
    EACH (const char *, stanza, &stanzas) {
        if (strcmp(source_name_in(*stanza), source) != 0)
            continue;
        struct candidate candidate = read_candidate(policy, *stanza);
        if (!best.source_version || is_better(&candidate, &best))
            best = candidate;
    }
    return best.source_version;
}

const char *candidate_source(struct rebuild *job)
{
    if (strchr(job->source, '='))
        return NULL;
    /* A binary package that the user has named decides for itself. */
    if (!job->is_selected) {
        struct table named = candidate_stanzas(job, format_string("?exact-name(%s)", job->source));
        const char *stanza = all_words(&named)[0];
        if (stanza && strcmp(source_name_in(stanza), job->source) != 0)
            return format_string("%s=%s", source_name_in(stanza), source_version_in(stanza));
    }
    const char *version = best_version(job, job->source);
    return version ? format_string("%s=%s", job->source, version) : NULL;
}
