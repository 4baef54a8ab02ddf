#include "rebuild_apt.h"

#include "rebuild_step.h"
#include "tool/util/memory.h"
#include "tool/util/search_path.h"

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
                               "#clear APT::Default-Release;\n"
                               "APT::Sandbox::User \"root\";\n"
                               "Dir::Cache::pkgcache \"\";\n"
                               "Dir::Cache::srcpkgcache \"\";\n";

static const char *state; /* a folder with private sources and lists */
static bool has_lists;

static bool private_apt(struct rebuild *job, const char *const *arguments, char **errors)
{
    struct table words = word_list();

    add_words(&words, WORDS("apt-get", "-q", "-c", format_string("%s/apt.conf", state)));
    add_words(&words, WORDS("-o", format_string("Dir::Etc::sourcelist=%s/sources.list", state)));
    add_words(&words, WORDS("-o", format_string("Dir::Etc::sourceparts=%s/parts", state)));
    add_words(&words, WORDS("-o", format_string("Dir::State::lists=%s/lists", state)));
    add_words(&words, WORDS("-o", format_string("Dir::Cache=%s", state)));
    add_words(&words, arguments);
    return run_step(job, (struct step){.words = all_words(&words), .errors = errors});
}

/* Turns deb entries into deb-src entries. Each keeps its options, which name its signing key. */
static bool copy_as_source_entries(struct rebuild *job, const char *from, const char *to)
{
    struct failure unreadable;
    char *rest = read_text(from, &unreadable);
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));

    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *word = line + strspn(line, " \t");
        if (strncasecmp(line, "Types:", strlen("Types:")) == 0)
            fputs("Types: deb-src\n", out);
        else if (has_prefix(word, "deb") && isblank((unsigned char)word[strlen("deb")]))
            fprintf(out, "deb-src%s\n", word + strlen("deb"));
        else
            fprintf(out, "%s\n", line);
    }
    fclose(out);
    return write_text(to, checked(text), 0666, &job->failure);
}

/* apt-config answers PATH='...'. */
static const char *configured_path(struct rebuild *job, const char *key)
{
    char *text = NULL;
    if (!run_step(job,
                  (struct step){.words = WORDS("apt-config", "shell", "PATH", key), .text = &text}))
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
        return fail(&job->failure, "%s: %s", folder, strerror(errno));
    flock(open(state, O_RDONLY | O_CLOEXEC), LOCK_EX);
    return true;
}

static bool fetch_lists(struct rebuild *job)
{
    const char *list = configured_path(job, "Dir::Etc::sourcelist/f");
    const char *parts = list ? configured_path(job, "Dir::Etc::sourceparts/d") : NULL;

    if (!parts || (!state && !make_state_folder(job)))
        return false;
    if (!make_folder(format_string("%s/lists/partial", state), &job->failure) ||
        !make_folder(format_string("%s/parts", state), &job->failure) ||
        !write_text(format_string("%s/apt.conf", state), settings, 0666, &job->failure) ||
        !copy_as_source_entries(job, list, format_string("%s/sources.list", state)))
        return false;
    struct table files = files_matching(parts, "*.{list,sources}");
    EACH (const char *, file, &files)
        if (!copy_as_source_entries(job, *file,
                                    format_string("%s/parts/%s", state, base_name(*file))))
            return false;
    private_apt(job, WORDS("update"), NULL); /* a repository without sources is no reason to stop */
    return true;
}

static const char *line_after(const char *text, const char *start)
{
    const char *found =
        text ? strstr(format_string("\n%s", text), format_string("\n%s", start)) : NULL;
    if (!found)
        return NULL;
    found += 1 + strlen(start);
    return format_string("%.*s", (int)strcspn(found, "\n"), found);
}

/* Falls back on the release's own version, since mirrors sometimes list an update whose files they
 * lack. */
static bool download_from_release(struct rebuild *job)
{
    struct failure ignored;
    const char *release = line_after(read_text("/etc/os-release", &ignored), "VERSION_CODENAME=");

    if (!release || strchr(job->source, '=') ||
        !private_apt(
            job, WORDS("source", "--download-only", format_string("%s/%s", job->source, release)),
            NULL))
        return false;
    add_word(&job->outcome.remarks,
             format_string("the newest source could not be downloaded; this is %s's", release));
    return true;
}

const char *apt_fetch(struct rebuild *job)
{
    char *errors = NULL;

    if (!program_on_path("apt-get")) {
        fail(&job->failure, "no such file, and no apt-get to fetch a package of that name");
        return NULL;
    }
    has_lists = has_lists || fetch_lists(job);
    if (!has_lists)
        return NULL;
    if (!private_apt(job, WORDS("source", "--download-only", job->source), &errors)) {
        const char *reason = line_after(errors, "E: ");
        struct table partial = files_matching(job->work, "*.dsc");
        EACH (const char *, file, &partial)
            remove_tree(*file);
        if (!reason || !has_prefix(reason, "Failed to fetch") || !download_from_release(job)) {
            fail(&job->failure, "cannot fetch it: %s", reason ? reason : "apt-get failed");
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
