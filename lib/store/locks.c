#include "locks.h"

#include "lib/base/system.h"
#include "liveness.h"

#include <sys/file.h>

enum { POLL_MS = 5, STALE_COMPACTION_SECONDS = 600 };

int token_take(int directory, const char *name, unsigned patience_ms, unsigned stale_seconds)
{
    struct stat status;

    for (unsigned waited_ms = 0;; waited_ms += POLL_MS) {
        if (status_at(directory, name, &status) == 0 &&
            (int64_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SECOND) - status.st_mtime > stale_seconds)
            SYSCALL(unlinkat, directory, name, 0);
        int fd = open_at(directory, name, O_WRONLY | O_CREAT | O_EXCL);
        close_file(fd);
        if (fd != -EEXIST)
            return fd < 0 ? fd : 0;
        if (waited_ms >= patience_ms)
            return -EWOULDBLOCK;
        sleep_ns(POLL_MS * UINT64_C(1000000));
    }
}

struct profile_lock profile_lock(int directory, unsigned patience_ms)
{
    int fd = open_at(directory, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW);
    int error = fd < 0 ? fd : lock_file(fd, LOCK_EX, patience_ms);
    bool needs_token =
        fd >= 0 && error != -EWOULDBLOCK && (error || !lock_is_enough(directory, LOCK_FILE, fd));

    if (needs_token)
        error = token_take(directory, COMPACTING_TOKEN, patience_ms, STALE_COMPACTION_SECONDS);
    if (!error)
        return (struct profile_lock){0, directory, fd, needs_token};
    unlock_file(fd);
    return (struct profile_lock){.error = error};
}

void profile_unlock(struct profile_lock lock)
{
    if (lock.has_token)
        SYSCALL(unlinkat, lock.directory, COMPACTING_TOKEN, 0);
    if (!lock.error)
        unlock_file(lock.fd);
}

void unlock_file(int fd)
{
    /* Closing is not enough if another thread has forked meanwhile. */
    if (fd >= 0)
        SYSCALL(flock, fd, LOCK_UN);
    close_file(fd);
}
