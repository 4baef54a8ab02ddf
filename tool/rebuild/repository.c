#include "run.h"
#include "tool/package/apt.h"
#include "tool/package/files.h"
#include "tool/package/step.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/words.h"

#include <ctype.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* dpkg-scanpackages would descend into the build trees, so it is shown a folder of links. */
static bool link_packages(struct rebuild *shared, const struct table *packages, const char *folder)
{
    remove_tree(folder);
    /* The index is drafted here too, and the one that it replaces may be private. */
    if (mkdir(folder, S_IRWXU) != 0)
        return fail_at(shared, folder);
    EACH (const char *, package, packages)
        if (symlink(*package, format_string("%s/%s", folder, base_name(*package))) != 0)
            return fail_at(shared, folder);
    return true;
}

static bool scan(struct rebuild *shared, const char *folder, const char *type, char **index)
{
    return RUN(shared, WORDS("dpkg-scanpackages", "--multiversion", "--type", type, "."),
               .folder = folder, .text = index);
}

static const char *release_text(const char *checksum, size_t size)
{
    char date[64];

    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S UTC", gmtime(&(time_t){time(NULL)}));
    return format_string("Origin: " REPOSITORY_ORIGIN "\nLabel: arctally rebuild\nDate: %s\n"
                         "SHA256:\n %.*s %zu Packages\n",
                         date, (int)strcspn(checksum, " "), checksum, size);
}

static const char *sources_text(const char *folder)
{
    char *address = allocate(3 * strlen(folder) + 1, 1);

    for (char *out = address; *folder; folder++)
        out += sprintf(
            out, isalnum((unsigned char)*folder) || strchr("/+-._", *folder) ? "%c" : "%%%02X",
            (unsigned char)*folder);
    return format_string("Types: deb\nURIs: file:%s\nSuites: ./\nTrusted: yes\n", address);
}

/* All are written before any takes its place, so that a full disk leaves the old ones, which agree.
 */
static bool write_index(struct rebuild *shared, const char *drafts)
{
    char *packages = NULL;
    char *debug_packages = NULL;

    if (!scan(shared, drafts, "deb", &packages) || !scan(shared, drafts, "ddeb", &debug_packages))
        return false;
    const char *index = format_string("%s%s", packages, debug_packages);
    char *checksum = NULL;
    if (!write_text(shared, format_string("%s/Packages", drafts), index) ||
        !RUN(shared, WORDS("sha256sum", "Packages"), .folder = drafts, .text = &checksum) ||
        !write_text(shared, format_string("%s/Release", drafts),
                    release_text(checksum, strlen(index))) ||
        !write_text(shared, format_string("%s/" SOURCES_FILE, drafts), sources_text(shared->work)))
        return false;
    for (const char *const *name = WORDS(SOURCES_FILE, "Packages", "Release"); *name; name++)
        if (!move_over(format_string("%s/%s", drafts, *name), work_path(shared, *name)))
            return fail_at(shared, work_path(shared, *name));
    return true;
}

bool index_repository(struct rebuild *shared)
{
    const char *drafts = work_path(shared, ".arctally-index");
    /* Runs that share the folder take turns. */
    int lock = open(shared->work, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    flock(lock, LOCK_EX);
    struct table packages = files_matching(shared->work, "*.{deb,ddeb}");
    bool is_done = (packages.count == 0 && access(work_path(shared, SOURCES_FILE), F_OK) != 0) ||
                   (link_packages(shared, &packages, drafts) && write_index(shared, drafts));
    remove_tree(drafts);
    close_file(lock);
    return is_done;
}

void print_installation_hint(const struct run *run)
{
    const char *file = format_string("%s/" SOURCES_FILE, run->shared.options->output_as_given);

    EACH (const struct rebuild, job, &run->jobs)
        if (job->outcome.result == BUILT && !is_rpm(job)) {
            print_message("to install: sudo cp %s%s /etc/apt/sources.list.d/ && sudo apt update && "
                          "sudo apt upgrade",
                          file[0] == '-' ? "./" : "", quoted_for_shell(file));
            return;
        }
}
