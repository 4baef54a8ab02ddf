#include "run_state.h"

#include "directory.h"
#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "liveness.h"

#include <string.h>
#include <sys/file.h>

enum switch_state run_state(int directory)
{
    struct stat status;
    if (status_at(directory, ON_FILE, &status) == 0)
        return SWITCH_ON;
    return status_at(directory, OFF_FILE, &status) == 0 ? SWITCH_OFF : SWITCH_UNSET;
}

int run_set_state(int directory, enum switch_state state)
{
    const char *name = state == SWITCH_ON ? ON_FILE : OFF_FILE;
    long error =
        SYSCALL(renameat, directory, state == SWITCH_ON ? OFF_FILE : ON_FILE, directory, name);
    if (error == -ENOENT)
        error = SYSCALL(mknodat, directory, name, S_IFREG | 0666, 0);
    return error == -EEXIST ? 0 : (int)error;
}

bool has_live_arena(int directory)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    bool is_live = false;

    list_directory(directory, &names);
    EACH (const char *const, name, &names)
        is_live = is_live || (arena_id_of(*name) && named_arena_liveness(directory, *name) != DEAD);
    zone_release(&zone);
    return is_live;
}

bool run_is_live(int directory)
{
    int header = open_at(directory, HEADER_FILE, O_RDONLY | O_NOFOLLOW);
    bool is_live = header >= 0 && lock_file(header, LOCK_EX, 0) == -EWOULDBLOCK;
    close_file(header);
    return is_live || has_live_arena(directory);
}

/* The header's time stamp is that of the last reset, or this while one is under way. */
static const struct timespec resetting = {1, 1};

/* Sets an exact time stamp, since the kernel's own are too coarse to tell resets apart. Only the
 * file's owner may; others get the kernel's. */
static void stamp_header(int directory, struct timespec stamp)
{
    const struct timespec times[] = {stamp, stamp};
    if (SYSCALL(utimensat, directory, HEADER_FILE, times, AT_SYMLINK_NOFOLLOW) != 0)
        SYSCALL(utimensat, directory, HEADER_FILE, NULL, AT_SYMLINK_NOFOLLOW);
}

void profile_begin_reset(int directory)
{
    stamp_header(directory, resetting);
}

void profile_end_reset(int directory)
{
    stamp_header(directory, as_timespec(clock_ns(CLOCK_REALTIME)));
}

uint64_t profile_epoch(int directory)
{
    enum { PATIENCE_SECONDS = 3, POLL_NS = 1000000 };
    struct stat status;

    /* The wait has a bound, since whoever began the reset may have been killed. */
    while (status_at(directory, HEADER_FILE, &status) == 0 &&
           memcmp(&status.st_mtim, &resetting, sizeof resetting) == 0 &&
           clock_ns(CLOCK_REALTIME) / NS_PER_SECOND - (uint64_t)status.st_ctime < PATIENCE_SECONDS)
        sleep_ns(POLL_NS);
    return hash_bytes(status.st_ino, &status.st_mtim, sizeof status.st_mtim);
}
