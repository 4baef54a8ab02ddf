#include "source.h"

#include "files.h"
#include "step.h"
#include "tool/util/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PACKAGE_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789+-."
#define VERSION_CHARACTERS PACKAGE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ:~"

bool is_package_name(const char *text)
{
    const char *rest = text + strspn(text, PACKAGE_CHARACTERS);
    if (!isalnum((unsigned char)text[0]) || has_suffix(text, ".dsc") || has_suffix(text, ".rpm"))
        return false;
    return !*rest || (*rest == '=' && rest[1] && !rest[1 + strspn(rest + 1, VERSION_CHARACTERS)]);
}

/* Replaces unusual characters, since the name becomes part of the path that the package is built
 * under. */
static const char *plain_name(const char *text, size_t length)
{
    char *name = format_string("%.*s", (int)min_of(length, 100), length ? text : "_");
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == name || !strchr("+-.", *at)))
            *at = '_';
    return name;
}

static bool identify_folder(struct rebuild *job)
{
    if (access(format_string("%s/debian/changelog", job->source), F_OK) == 0)
        job->kind = DEBIAN_FOLDER;
    else if (files_matching(job->source, "*.spec").count == 1)
        job->kind = SPEC_FOLDER;
    else
        return fail(&job->failure, "%s has neither debian/changelog nor one spec file",
                    job->argument);
    return strcmp(job->source, job->options->output) != 0 ||
           fail(&job->failure, "%s is the output folder too; choose another with -o",
                job->argument);
}

static bool identify_path(struct rebuild *job)
{
    const char *base = base_name(job->argument);
    struct stat status;

    job->name = plain_name(base, strlen(base));
    job->source = realpath(job->argument, NULL);
    if (!job->source || stat(job->source, &status) != 0)
        return fail_at(job, job->argument);
    if (S_ISDIR(status.st_mode)) {
        job->name = plain_name(base_name(job->source), strlen(base_name(job->source)));
        return identify_folder(job);
    }
    if (!S_ISREG(status.st_mode) || !(has_suffix(base, ".dsc") || has_suffix(base, ".src.rpm")))
        return fail(&job->failure, "%s is not a source folder, a .dsc or a .src.rpm",
                    job->argument);
    job->kind = has_suffix(base, ".dsc") ? DSC_FILE : SOURCE_RPM;
    job->name =
        plain_name(base, strlen(base) - strlen(job->kind == DSC_FILE ? ".dsc" : ".src.rpm"));
    return true;
}

bool rebuild_identify(struct rebuild *job)
{
    /* A stray file of a package's name does not hide the package. */
    if (!job->is_selected && identify_path(job))
        return true;
    if (!job->is_selected && (!is_package_name(job->argument) || job->kind != ARCHIVE_PACKAGE))
        return false;
    job->source = job->argument;
    job->name = plain_name(job->argument, strcspn(job->argument, "="));
    return true;
}

bool rebuild_copy_folder(struct rebuild *job, const char *target)
{
    const char *archive = work_path(job, "source.tar");
    const char *output = job->options->output;
    struct table words =
        list_of_words(WORDS("tar", "--create", "--format=posix", "--file", archive));

    if (has_prefix(output, format_string("%s/", job->source)))
        add_words(&words, WORDS("--anchored", "--no-wildcards",
                                format_string("--exclude=.%s", output + strlen(job->source))));
    add_word(&words, ".");
    bool is_copied = make_folder(job, target) &&
                     RUN(job, all_words(&words), .folder = job->source) &&
                     RUN(job, WORDS("tar", "--extract", "--no-same-owner", "--file", archive),
                         .folder = target) &&
                     RUN(job, WORDS("chmod", "-R", "u+w", target));
    unlink(archive);
    return is_copied;
}
