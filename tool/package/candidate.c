#include "candidate.h"

#include "archive.h"
#include "tool/distro/stanza.h"
#include "tool/distro/versions.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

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
