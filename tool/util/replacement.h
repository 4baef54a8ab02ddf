/* Replaces a file whole or not at all: a draft is made beside it, and then takes its name. If
   arctally exits or is interrupted first, a draft that is a file is removed. */
#ifndef ARCTALLY_TOOL_UTIL_REPLACEMENT_H
#define ARCTALLY_TOOL_UTIL_REPLACEMENT_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* It must not move until it has ended. Functions that fail set errno. */
struct replacement {
    const char *path; /* a symbolic link here is replaced, not followed */
    char *draft;
    struct replacement *next_pending;
};

/* Creates the draft, with the permissions of the file at `path`, or else `mode` less the umask. On
   failure it returns NULL, and has ended. */
FILE *replacement_open(struct replacement *replacement, const char *path, mode_t mode);
/* Closes the stream, puts the draft in place if all of it was written, and ends. */
bool replacement_close(struct replacement *replacement, FILE *stream);

/* The rest is for a draft that the caller makes by name: a directory, or another program's file. */

/* Chooses the draft's name. `path` has to last until the end. */
void replacement_begin(struct replacement *replacement, const char *path);
/* If the draft is a directory, `path` must be free or an empty directory. */
bool replacement_commit(const struct replacement *replacement);
/* Swaps the two, so that a directory can replace one that holds files. Those are then under the
   draft's name. Fails with EINVAL on a file system that can't swap. */
bool replacement_exchange(const struct replacement *replacement);
/* Removes the draft if it is still there and is a file. Leaves errno as it is. */
void replacement_end(struct replacement *replacement);

#endif
