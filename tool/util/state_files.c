#include "state_files.h"

#include "capture.h"
#include "lib/base/folders.h"
#include "lib/base/hash.h"
#include "memory.h"
#include "message.h"
#include "replacement.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FOLDER_MODE = 0755 };

/* The path goes into search paths, flags and makefiles, so it may hold nothing that they treat
   specially. Builds run the files in it, so nobody else may be able to write there. */
static bool is_usable(const char *directory)
{
    struct stat status;

    if (directory[0] != '/' || strpbrk(directory, " \t\n:;,'\"\\$#%&|<>()*?[`"))
        return false;
    make_folders(directory, FOLDER_MODE);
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

    struct replacement replacement;
    char *copy = checked(strdup(path));
    make_folders(dirname(copy), FOLDER_MODE); /* a failure shows when the file is created */
    free(copy);
    FILE *stream = replacement_open(&replacement, path, mode);
    if (!stream || fchmod(fileno(stream), mode) != 0 || fputs(text, stream) < 0 ||
        !replacement_close(&replacement, stream))
        die("%s: %s", path, strerror(errno));
}
