/* Rebuilds through rpmbuild. */
#include "builder.h"
#include "lib/layout/abi.h"
#include "packager.h"
#include "source.h"
#include "step.h"
#include "tests.h"
#include "tool/util/memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char default_suffix[] = ".arctally1";

/* Every folder is named, since ~/.rpmmacros may have moved any of them. */
static const char *const *rpm_command(const struct rebuild *job, const char *program,
                                      const char *const *arguments)
{
    static const char *const folders[][2] = {
        {"_topdir", ""},         {"_sourcedir", "/source"},       {"_specdir", "/source"},
        {"_builddir", "/build"}, {"_buildrootdir", "/buildroot"}, {"_rpmdir", "/rpms"},
        {"_srcrpmdir", "/srpms"}};
    struct table words = list_of_words(WORDS(program));

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        add_words(&words, WORDS("--define",
                                format_string("%s %s%s", folders[i][0], job->work, folders[i][1])));
    return chain_words(all_words(&words), arguments);
}

/* The first line that the program prints, or NULL. */
static const char *ask_rpm(struct rebuild *job, const char *program, const char *const *arguments)
{
    const char *text = OUTPUT_OF(job, rpm_command(job, program, arguments));

    return text ? text_before(text, "\n") : NULL;
}

static bool copy_source(struct rebuild *job)
{
    const char *folder = work_path(job, "source");

    if (job->kind == SPEC_FOLDER
            ? !rebuild_copy_folder(job, folder)
            : !make_folder(job, folder) || !rpm_packager.unpack(job, job->source, folder))
        return false;
    struct table specs = files_matching(folder, "*.spec");
    if (specs.count != 1)
        return fail(&job->failure, "it has %u spec files, and not one", specs.count);
    job->recipe = all_words(&specs)[0];
    return true;
}

static bool is_release_tag(const char *line)
{
    line += strspn(line, " \t");
    if (strncasecmp(line, "Release", strlen("Release")) != 0)
        return false;
    line += strlen("Release");
    return line[strspn(line, " \t")] == ':';
}

/* The suffix is written into the spec's Release line. Defining %dist would not do, since not every
 * spec uses it. */
static char *edited_spec(const struct rebuild *job, char *rest, const char *suffix)
{
    struct text_stream text;
    FILE *out = text_begin(&text);

    for (char *line; (line = strsep(&rest, "\n"));) {
        int length = (int)strlen(line);
        while (length > 0 && isspace((unsigned char)line[length - 1]))
            length--;
        if (is_release_tag(line))
            fprintf(out, "%.*s%s\n", length, line, suffix);
        else
            fprintf(out, "%s\n", line);
        if (profiles_tests(job) && length == (int)strlen("%check") && has_prefix(line, "%check"))
            fputs(BEGIN_TESTS_IN_SHELL, out);
    }
    return text_end(&text);
}

static bool add_suffix(struct rebuild *job)
{
    const char *suffix = job->options->suffix ? job->options->suffix : default_suffix;
    char *spec = read_text(job, job->recipe);

    if (!spec || !write_text(job, job->recipe, edited_spec(job, spec, suffix)))
        return false;
    const char *version = job->outcome.version = ask_rpm(
        job, "rpmspec",
        WORDS("--query", "--srpm", "--queryformat", "%{version}-%{release}\n", job->recipe));
    if (!version)
        return false;
    return strstr(version, suffix) ||
           fail(&job->failure, "%s: cannot add a suffix to its Release", base_name(job->recipe));
}

static bool find_missing(struct rebuild *job, const char **missing)
{
    char *errors = NULL;

    *missing = NULL;
    if (RUN(job, rpm_command(job, "rpmbuild", WORDS("-bc", "--nobuild", job->recipe)),
            .errors = &errors))
        return true;
    for (char *line; (line = strsep(&errors, "\n"));) {
        char *end = strstr(line, " is needed by ");
        if (!end)
            continue;
        *end = '\0';
        line += strspn(line, " \t");
        *missing = *missing ? format_string("%s, %s", *missing, line) : line;
    }
    return *missing != NULL;
}

static bool install_missing(struct rebuild *job)
{
    return RUN(job, WORDS("dnf", "builddep", "--assumeyes", job->recipe), .needs_root = true);
}

/* Adds to what the distribution has put in a macro. */
static bool extend_macro(struct rebuild *job, struct table *words, const char *name,
                         const char *more)
{
    const char *value = ask_rpm(job, "rpm", WORDS("--eval", format_string("%%{?%s}", name)));

    if (value)
        add_words(words, WORDS("--define", format_string("%s %s %s", name, value, more)));
    return value != NULL;
}

static bool build(struct rebuild *job)
{
    struct table command = list_of_words(
        WORDS("--define", "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm"));

    /* Unlike strip, eu-strip removes every section that is not loaded. */
    if (!extend_macro(job, &command, "_find_debuginfo_opts",
                      "--keep-section " ARCTALLY_RECORDS_SECTION) ||
        (job->options->uses_lto &&
         !extend_macro(job, &command, "optflags", "-flto=auto -ffat-lto-objects")))
        return false;
    if (job->options->ignores_dependencies)
        add_word(&command, "--nodeps");
    if (skips_tests(job))
        add_word(&command, "--nocheck");
    add_words(&command, WORDS("-bb", job->recipe));
    return build_here(job, rpm_command(job, "rpmbuild", all_words(&command)), NULL);
}

static bool unpack(struct rebuild *job, const char *package, const char *folder)
{
    const char *archive = work_path(job, "payload.tgz");

    return RUN(job, WORDS("rpm2archive", "-"), .input = package, .output = archive) &&
           RUN(job, WORDS("tar", "--extract", "--no-same-owner", "--file", archive),
               .folder = folder);
}

const struct packager rpm_packager = {
    copy_source, add_suffix, find_missing, install_missing, build, unpack, "rpms/*.rpm",
};
