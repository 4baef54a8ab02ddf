#include "apt.h"

#include "files.h"
#include "step.h"
#include "tool/distro/stanza.h"
#include "tool/distro/versions.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/words.h"

#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

/* The machine's update hooks are turned off: they need root, and act on the machine's own lists. */
static const char settings[] = "#clear APT::Update::Pre-Invoke;\n"
                               "#clear APT::Update::Post-Invoke;\n"
                               "#clear APT::Update::Post-Invoke-Success;\n"
                               "APT::Sandbox::User \"root\";\n"
                               "Acquire::Languages \"none\";\n"
                               "Dir::Cache::pkgcache \"packages.bin\";\n"
                               "Dir::Cache::srcpkgcache \"\";\n";
/* apt knows a release by its binary lists, and refuses to prefer one that it does not know. */
static const char source_settings[] = "#clear APT::Default-Release;\n";

static const char never_ours[] =
    "Package: *\nPin: release o=" REPOSITORY_ORIGIN "\nPin-Priority: -1\n";

/* Each type of entry has lists of its own, since apt drops all of a repository's lists if it lacks
   one of them. */
static const char source_type[] = "deb-src", binary_type[] = "deb";

static const char *state; /* a folder with private sources and lists */
static bool was_tried, has_lists;
static struct failure why_no_lists;

static const char *private_path(const char *type, const char *name)
{
    return format_string("%s/lists/%s/%s", state, type, name);
}

static const char *const *private_command(const char *program, const char *type,
                                          const char *const *arguments)
{
    static const char *const places[][2] = {
        {"Dir::Etc::sourcelist", "sources.list"}, {"Dir::Etc::sourceparts", "parts"},
        {"Dir::Etc::preferences", "preferences"}, {"Dir::State::lists", "lists"},
        {"Dir::State::status", "status"},         {"Dir::Cache", ""}};
    struct table words = list_of_words(WORDS(program, "-q", "-c", private_path(type, "apt.conf")));

    for (size_t i = 0; i < COUNT_OF(places); i++)
        add_words(&words, WORDS("-o", format_string("%s=%s", places[i][0],
                                                    private_path(type, places[i][1]))));
    return chain_words(all_words(&words), arguments);
}

const char *const *apt_command(const struct rebuild *job, const char *program,
                               const char *const *arguments)
{
    return job->kind == ARCHIVE_PACKAGE && has_lists
               ? private_command(program, binary_type, arguments)
               : chain_words(WORDS(program, "-q"), arguments);
}

static bool download_source(struct rebuild *job, const char *name, bool is_source, char **errors)
{
    const char *const *words =
        WORDS("source", "--download-only", name, is_source ? "--only-source" : NULL);

    return RUN(job, private_command("apt-get", source_type, words), .errors = errors);
}

/* Gives all entries one type. Each keeps its options, which name its signing key. */
static bool copy_entries(struct rebuild *job, const char *from, const char *type, const char *name)
{
    char *rest = file_text(from);
    struct text_stream text;
    FILE *out = text_begin(&text);

    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *word = line + strspn(line, " \t");
        if (strncasecmp(line, "Types:", strlen("Types:")) == 0)
            fprintf(out, "Types: %s\n", type);
        else if (has_prefix(word, "deb") && isblank((unsigned char)word[strlen("deb")]))
            fprintf(out, "%s%s\n", type, word + strlen("deb"));
        else if (type == source_type || !has_prefix(word, source_type))
            fprintf(out, "%s\n", line);
    }
    return write_text(job, private_path(type, name), text_end(&text));
}

/* apt-config answers PATH='...'. */
const char *apt_configured_path(struct rebuild *job, const char *key)
{
    const char *text = OUTPUT_OF(job, WORDS("apt-config", "shell", "PATH", key));
    if (!text)
        return NULL;
    const char *first = strchr(text, '\'');
    const char *last = strrchr(text, '\'');
    return first == last ? "/dev/null" : format_string("%.*s", (int)(last - first - 1), first + 1);
}

/* Also removes the folders that interrupted runs have left. A live run holds a lock on its own. */
static bool make_state_folder(struct rebuild *job)
{
    struct table older = files_matching(job->options->output, ".arctally-apt-*/lists");
    char *folder = format_string("%s/.arctally-apt-XXXXXX", job->options->output);

    EACH (const char *, lists, &older) {
        const char *path = dirname((char *)*lists);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_tree(path);
        close(fd);
    }
    state = mkdtemp(folder);
    if (!state)
        return fail_at(job, folder);
    flock(open(state, O_RDONLY | O_CLOEXEC), LOCK_EX);
    return true;
}

bool apt_write_preferences(struct rebuild *job, const char *path, const char *pins)
{
    const char *own_path = apt_configured_path(job, "Dir::Etc::preferences/f");
    const char *own = own_path ? file_text(own_path) : NULL;

    return write_text(job, path, format_string("%s\n%s\n%s", never_ours, pins, own ? own : ""));
}

/* Shows apt the machine as it would be without any rebuild, so that it names the versions that the
   machine should have. A package that is on hold is pinned, since a hold changes no candidate. */
static bool describe_machine(struct rebuild *job)
{
    const char *path = apt_configured_path(job, "Dir::State::status/f");
    struct table stanzas = split_stanzas(path ? file_text(path) : NULL);
    struct table pins = word_list();

    EACH (const char *, stanza, &stanzas) {
        const char *version = stanza_field(*stanza, "Version");
        const char *original = original_version(version, job->options->suffix);
        if (original != version)
            *stanza = with_field(*stanza, "Version", original);
        if (strcmp(stanza_field(*stanza, "Status"), "hold ok installed") == 0)
            add_formatted(&pins, "Package: %s\nPin: version %s\nPin-Priority: 1001\n",
                          stanza_field(*stanza, "Package"), original);
    }
    return write_text(job, private_path(binary_type, "status"), join_words(&stanzas, "\n")) &&
           apt_write_preferences(job, private_path(binary_type, "preferences"),
                                 join_words(&pins, "\n"));
}

static bool fetch_lists(struct rebuild *job, const char *type)
{
    const char *list = apt_configured_path(job, "Dir::Etc::sourcelist/f");
    const char *parts = list ? apt_configured_path(job, "Dir::Etc::sourceparts/d") : NULL;

    if (!parts || !make_folder(job, private_path(type, "lists/partial")) ||
        !make_folder(job, private_path(type, "parts")) ||
        !write_text(job, private_path(type, "apt.conf"),
                    format_string("%s%s", settings, type == source_type ? source_settings : "")) ||
        !(type == source_type ? write_text(job, private_path(type, "status"), "")
                              : describe_machine(job)) ||
        !copy_entries(job, list, type, "sources.list"))
        return false;
    struct table files = files_matching(parts, "*.{list,sources}");
    EACH (const char *, file, &files)
        if (!copy_entries(job, *file, type, format_string("parts/%s", base_name(*file))))
            return false;

    /* One repository that lacks a list is no reason to stop. */
    RUN(job, private_command("apt-get", type, WORDS("update")));
    return true;
}

void apt_prepare(struct rebuild *run)
{
    if (was_tried)
        return;
    was_tried = true;
    has_lists =
        (program_on_path("apt-get") ||
         fail(&run->failure, "no such file, and no apt-get to fetch a package of that name")) &&
        make_state_folder(run) && fetch_lists(run, source_type) && fetch_lists(run, binary_type);
    why_no_lists = run->failure;
}

static const char *line_after(const char *text, const char *start)
{
    const char *found =
        text ? strstr(format_string("\n%s", text), format_string("\n%s", start)) : NULL;
    return found ? text_before(found + 1 + strlen(start), "\n") : NULL;
}

const char *release_name(void)
{
    return line_after(file_text("/etc/os-release"), "VERSION_CODENAME=");
}

/* Falls back on the release's own version, since mirrors sometimes list an update whose files they
 * lack. */
static bool download_from_release(struct rebuild *job, const char *wanted)
{
    const char *release = release_name();

    if (!release || strchr(job->source, '=') ||
        !download_source(job, format_string("%s/%s", job->source, release), job->is_selected, NULL))
        return false;
    add_formatted(&job->outcome.remarks, "%s could not be downloaded; this is %s's source", wanted,
                  release);
    return true;
}

const char *apt_fetch(struct rebuild *job, const char *chosen)
{
    const char *wanted = chosen ? chosen : job->source;
    char *errors = NULL;

    if (!has_lists) {
        job->failure = why_no_lists;
        return NULL;
    }
    if (!download_source(job, wanted, chosen || job->is_selected, &errors)) {
        const char *reason = line_after(errors, "E: ");
        struct table partial = files_matching(job->work, "*.dsc");
        EACH (const char *, file, &partial)
            remove_tree(*file);
        if (!reason || !has_prefix(reason, "Failed to fetch") ||
            !download_from_release(job, wanted)) {
            fail(&job->failure, "cannot fetch it: %s",
                 reason ? reason : format_string("%s", job->failure.message));
            return NULL;
        }
    }
    struct table found = files_matching(job->work, "*.dsc");
    if (found.count == 1)
        return all_words(&found)[0];
    fail(&job->failure, "apt-get did not fetch one source package; see %s",
         shown_path(job, ".log"));
    return NULL;
}

void apt_forget(void)
{
    if (state)
        remove_tree(state);
}
