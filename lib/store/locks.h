/* Keeps two processes from rewriting a profile directory at once. Where flock can't be relied on
   for that, a token does it too: a file that only one can create. */
#ifndef ARCTALLY_LIB_STORE_LOCKS_H
#define ARCTALLY_LIB_STORE_LOCKS_H

#include "lib/layout/format.h"

#include <stdbool.h>

#define COMPACTING_TOKEN TEMPORARY_PREFIX "compacting"
#define RETIRING_TOKEN TEMPORARY_PREFIX "retiring"

enum { LOCK_PATIENCE_MS = 5000 };

/* A token that is older than `stale_seconds` was left by a process that was killed. */
int token_take(int directory, const char *name, unsigned patience_ms, unsigned stale_seconds);

struct profile_lock {
    int error; /* 0 if it is held */
    int directory, fd;
    bool has_token;
};

/* Takes the lock that compacting and writing the classic files need. `directory` has to stay open.
 */
struct profile_lock profile_lock(int directory, unsigned patience_ms);
void profile_unlock(struct profile_lock lock);

/* Releases a flock, and closes the file. */
void unlock_file(int fd);

#endif
