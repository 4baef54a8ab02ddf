#include "files.h"

#include "lib/base/folders.h"
#include "lib/base/permissions.h"
#include "lib/base/system.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/replacement.h"
#include "tool/util/words.h"

#include <dirent.h>
#include <fts.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

struct table files_matching(const char *folder, const char *pattern)
{
    const char *whole = format_string("%s/%s", escaped(folder, "\\*?[]{}"), pattern);
    glob_t found = {0};

    return glob(whole, GLOB_BRACE, NULL, &found) == 0
               ? list_of_words((const char *const *)found.gl_pathv)
               : word_list();
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct table files_under(const char *folder, bool with_links)
{
    FTS *tree =
        checked(fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name));
    struct table paths = word_list();

    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F || entry->fts_info == (with_links ? FTS_SL : FTS_DNR))
            add_formatted(&paths, "%s", entry->fts_path + strlen(folder));
    fts_close(tree);
    return paths;
}

bool fail_at(struct rebuild *job, const char *path)
{
    return fail(&job->failure, "%s: %s", path, strerror(errno));
}

char *read_text(struct rebuild *job, const char *path)
{
    char *text = file_text(path);

    if (!text)
        fail_at(job, path);
    return text;
}

bool write_with_mode(struct rebuild *job, const char *path, const char *text, mode_t mode)
{
    struct replacement replacement;
    FILE *out = replacement_open(&replacement, path, mode);

    if (out)
        fputs(text, out);
    return (out && replacement_close(&replacement, out)) || fail_at(job, path);
}

bool write_text(struct rebuild *job, const char *path, const char *text)
{
    return write_with_mode(job, path, text, 0666);
}

bool move_over(const char *from, const char *to)
{
    int fd = open_at(AT_FDCWD, from, O_RDONLY | O_NOFOLLOW);

    if (fd >= 0)
        copy_permissions(fd, to);
    close_file(fd);
    return rename(from, to) == 0;
}

bool make_folder(struct rebuild *job, const char *path)
{
    struct stat status;
    int error = make_folders(path, 0777);

    if (!error)
        error = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return !error || fail(&job->failure, "%s: %s", path, error_text(error));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno != EISDIR)
        return;
    fchmodat(parent, name, S_IRWXU, 0);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_at(fd, entry->d_name);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_tree(const char *path)
{
    remove_at(AT_FDCWD, path);
}

bool open_log(struct rebuild *job)
{
    job->log = open(output_path(job, log_suffix(job)),
                    O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    return job->log >= 0;
}
