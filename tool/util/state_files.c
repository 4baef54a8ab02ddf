#include "state_files.h"

#include "capture.h"
#include "lib/base/folders.h"
#include "lib/base/hash.h"
#include "memory.h"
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

/* The first that is usable, or else the last. */
static const char *choose_directory(void)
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

    size_t i = 0;
    while (i + 1 < COUNT_OF(choices) && !is_usable(choices[i]))
        i++;
    return choices[i];
}

const char *state_directory(void)
{
    static const char *directory;

    return directory ? directory : (directory = choose_directory());
}

char *state_path(const char *kind, const char *identity)
{
    return format_string("%s/%s-%016" PRIx64, state_directory(), kind, hash_string(identity));
}

bool check_state_directory(struct failure *failure)
{
    return is_usable(state_directory()) ||
           fail(failure,
                "%s: not a directory that only you can write; name one with XDG_STATE_HOME",
                state_directory());
}

bool write_state_file(const char *path, const char *text, mode_t mode, struct failure *failure)
{
    const char *present = file_text(path);
    struct replacement replacement;

    if (present && strcmp(present, text) == 0)
        return true;
    /* A failure shows when the file is created. */
    make_folders(dirname(checked(strdup(path))), FOLDER_MODE);
    FILE *stream = replacement_open(&replacement, path, mode);
    return (stream && fchmod(fileno(stream), mode) == 0 && fputs(text, stream) >= 0 &&
            replacement_close(&replacement, stream)) ||
           fail(failure, "%s: %s", path, strerror(errno));
}
