#include "state_files.h"

#include "capture.h"
#include "lib/base/hash.h"
#include "memory.h"
#include "message.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A failure shows when the path is used. */
static void make_parents(const char *path)
{
    char *copy = checked(strdup(path));

    for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(copy, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
        *slash = '/';
    }
    free(copy);
}

/* Its path has to survive search paths, flags and makefiles; its files get run. */
static bool is_usable(const char *directory)
{
    struct stat status;

    if (directory[0] != '/' || strpbrk(directory, " \t\n:;,'\"\\$#%&|<>()*?[`"))
        return false;
    make_parents(format_string("%s/", directory));
    return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
           access(directory, W_OK) == 0;
}

static const char *state_directory(void)
{
    const char *chosen = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    const char *temporary = getenv("TMPDIR");
    const char *choices[] = {
        chosen && chosen[0] ? format_string("%s/arctally", chosen) : "",
        /* Package builds name a home that must not come to exist. */
        home && access(home, W_OK) == 0 ? format_string("%s/.local/state/arctally", home) : "",
        temporary && temporary[0] ? format_string("%s/arctally-%u", temporary, geteuid()) : "",
        format_string("/tmp/arctally-%u", geteuid()),
    };

    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (is_usable(choices[i]))
            return choices[i];
    die("%s: not a directory that only you can write; name one with XDG_STATE_HOME",
        choices[COUNT_OF(choices) - 1]);
}

char *state_path(const char *kind, const char *identity)
{
    static const char *directory;

    if (!directory)
        directory = state_directory();
    return format_string("%s/%s-%016" PRIx64, directory, kind, hash_string(identity));
}

void write_state_file(const char *path, const char *text, mode_t mode)
{
    const char *present = file_text(path);
    if (present && strcmp(present, text) == 0)
        return;

    char *draft = format_string("%s.XXXXXX", path);
    make_parents(path);
    int file = mkstemp(draft);
    if (file < 0)
        die("%s: %s", path, strerror(errno));
    if (dprintf(file, "%s", text) < 0 || fchmod(file, mode) != 0 || close(file) != 0 ||
        rename(draft, path) != 0) {
        int error = errno;
        unlink(draft);
        die("%s: %s", path, strerror(error));
    }
}
