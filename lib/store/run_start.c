#include "run_start.h"

#include "directory.h"
#include "lib/base/folders.h"
#include "lib/base/output.h"
#include "lib/base/permissions.h"
#include "lib/base/system.h"
#include "lib/profile/tables_file.h"
#include "liveness.h"
#include "locks.h"
#include "run_state.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum { START_PATIENCE_MS = 3000, START_ATTEMPTS = 16, STALE_RETIREMENT_SECONDS = 60 };

/* The header stays open, and so locked, until run_settle. */
static int open_header = -1;
static void *hold;

static bool is_empty_or_profile(const struct table *names)
{
    EACH (const char *const, name, names)
        if (strcmp(*name, HEADER_FILE) == 0)
            return true;
    return names->count == 0;
}

/* Removes the profile at `path`, and returns a directory there that is as private as `model`; or an
   error if that name is the user's. The directory is a new one unless something keeps the old one
   from going, so that nobody who still has the old one open can write to a later profile. */
static int open_cleared(struct zone *zone, const char *path, int model, bool *is_new,
                        bool *is_alike)
{
    struct table names = LIST(zone, const char *);
    int old = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);

    if (old >= 0 && (list_directory(old, &names) != 0 || !is_empty_or_profile(&names))) {
        close_file(old);
        return -EEXIST;
    }
    clear_profile(old, &names, -1);
    *is_new = old < 0 || SYSCALL(unlinkat, AT_FDCWD, path, AT_REMOVEDIR) == 0;
    if (!*is_new && keep_as_private_as(old, model))
        return old;
    close_file(old);
    return *is_new ? create_directory_like(path, model, is_alike) : -EACCES;
}

static bool may_take_files_from(int directory)
{
    struct stat status;

    return status_at(directory, "", &status) == 0 && !(status.st_mode & S_ISVTX) &&
           SYSCALL(faccessat, directory, ".", W_OK | X_OK) == 0;
}

/* Moves the profile to PATH.old, and returns true if it did so by swapping the two directories.
   PATH is never missing, or a process that starts meanwhile would create it with the usual
   permissions. The files move one by one if the directory has to stay: for the user's files in it,
   or for an owner that this process can't give to another. */
static bool retire(struct zone *zone, int directory, const char *path)
{
    struct table names = LIST(zone, const char *);
    size_t size = strlen(path) + sizeof OLD_SUFFIX;
    char *old_path = zone_take(zone, size, 1);
    bool is_all_ours = true;
    bool is_new = false;
    bool is_alike = false;

    if (!old_path || list_directory(directory, &names) != 0)
        return false;
    EACH (const char *const, name, &names)
        is_all_ours &= is_profile_file(*name);
    format_text(old_path, size, "%s" OLD_SUFFIX, path);
    int old = open_cleared(zone, old_path, directory, &is_new, &is_alike);
    bool is_swapped = old >= 0 && is_new && is_all_ours &&
                      (is_alike || !may_take_files_from(directory)) &&
                      SYSCALL(renameat2, AT_FDCWD, path, AT_FDCWD, old_path, RENAME_EXCHANGE) == 0;
    if (!is_swapped)
        clear_profile(directory, &names, old);
    close_file(old);
    return is_swapped;
}

static int open_or_create_directory(const char *path)
{
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (directory != -ENOENT)
        return directory;

    int error = make_folders(path, 0777);
    if (error)
        return error;
    directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    return directory == -ENOENT ? -EAGAIN : directory;
}

/* The header appears whole and already locked, or not at all. */
static int create_header(int directory)
{
    struct file_prefix prefix = make_prefix(FILE_HEADER);
    char name[TEMPORARY_NAME_SIZE];
    int fd = create_temporary(directory, name);
    if (fd < 0)
        return fd == -ENOENT ? -EAGAIN : fd;

    long result = file_size_limit() < sizeof prefix
                      ? -EFBIG
                      : SYSCALL(pwrite64, fd, &prefix, sizeof prefix, 0);
    if (result >= 0) {
        lock_file(fd, LOCK_SH, 0);
        result = SYSCALL(renameat2, directory, name, directory, HEADER_FILE, RENAME_NOREPLACE);
        if (result == 0)
            return fd;
        if (result == -EINVAL || result == -ENOSYS)
            result = SYSCALL(linkat, directory, name, directory, HEADER_FILE, 0);
    }
    SYSCALL(unlinkat, directory, name, 0);
    if (result == 0)
        return fd;
    close_file(fd);
    return result == -EEXIST || result == -ENOENT ? -EAGAIN : (int)result;
}

static bool is_same_file(int fd, int directory, const char *name)
{
    struct stat named;
    return status_at(directory, name, &named) == 0 && is_open_file(fd, &named);
}

static bool is_at(int header, int directory, const char *path)
{
    return is_same_file(header, directory, HEADER_FILE) && is_same_file(directory, AT_FDCWD, path);
}

static bool holds_only_header(struct zone *zone, int directory)
{
    struct table names = LIST(zone, const char *);

    list_directory(directory, &names);
    EACH (const char *const, name, &names)
        if (is_profile_file(*name) && strcmp(*name, HEADER_FILE) != 0 &&
            !has_prefix(*name, TEMPORARY_PREFIX))
            return false;
    return true;
}

/* Returns 0 if it has retired the run, 1 if that may still be going on, or an error. The header's
   lock shows a process that has no arena yet; where it can't, a run with no arena is taken to be
   starting. */
static int retire_if_over(struct zone *zone, int header, int directory, const char *path)
{
    int lock_error = lock_file(header, LOCK_EX, 0);
    if (lock_error == -EWOULDBLOCK || has_live_arena(directory))
        return 1;
    bool needs_token = lock_error || !lock_is_enough(directory, HEADER_FILE, header);
    if (needs_token &&
        (holds_only_header(zone, directory) ||
         token_take(directory, RETIRING_TOKEN, START_PATIENCE_MS, STALE_RETIREMENT_SECONDS) != 0))
        return 1;

    /* Without a lock, a starting process may have made its arena since the first look. */
    bool has_started = needs_token && has_live_arena(directory);
    bool is_current = is_at(header, directory, path);
    bool is_swapped = is_current && !has_started && retire(zone, directory, path);
    if (needs_token)
        SYSCALL(unlinkat, directory, RETIRING_TOKEN, 0);
    if (has_started)
        return 1;
    if (!is_current)
        return -EAGAIN;
    return !is_swapped && is_at(header, directory, path) ? -EACCES : 0;
}

/* Returns the header with a shared lock on it, or -EAGAIN if the directory has just changed. */
static int join_run(struct zone *zone, int directory, const char *path, enum run_policy *policy)
{
    int header = open_at(directory, HEADER_FILE, O_RDWR | O_NOFOLLOW);
    if (header == -EACCES)
        header = open_at(directory, HEADER_FILE, O_RDONLY | O_NOFOLLOW);
    if (header < 0)
        return header == -ENOENT ? create_header(directory) : header;

    if (*policy == RUN_JOIN && run_state(directory) &&
        lock_file(header, LOCK_EX, 0) != -EWOULDBLOCK && !has_live_arena(directory)) {
        SYSCALL(unlinkat, directory, ON_FILE, 0);
        SYSCALL(unlinkat, directory, OFF_FILE, 0);
    }
    if (*policy == RUN_DISPLACE) {
        retire(zone, directory, path);
        *policy = RUN_JOIN;
    }
    int outcome = *policy == RUN_REPLACE ? retire_if_over(zone, header, directory, path) : 1;
    if (outcome == 0)
        *policy = RUN_JOIN;
    if (outcome > 0) {
        lock_file(header, LOCK_SH, START_PATIENCE_MS);
        if (is_at(header, directory, path))
            return header;
    }
    unlock_file(header);
    return outcome < 0 ? outcome : -EAGAIN;
}

/* On most file systems a mapping keeps the open file, and so its lock, with no descriptor that the
   program could see. */
static bool hold_run(int header, struct failure *failure)
{
    struct file_prefix prefix;
    uint64_t size = 0;

    bool ok = read_file_start(header, FILE_HEADER, &prefix, sizeof prefix, &size, failure);
    if (ok) {
        run_release();
        hold = map_file(header, 0, sizeof prefix, PROT_READ, MAP_SHARED);
    }
    run_settle();
    open_header = header;
    if (!ok)
        run_settle();
    return ok || blame(failure, HEADER_FILE);
}

int run_begin(const char *path, enum run_policy policy, struct failure *failure)
{
    struct zone zone = {0};
    struct stat status;
    int directory = -1;
    int header = -EAGAIN;

    for (int attempt = 0; attempt < START_ATTEMPTS && header == -EAGAIN; attempt++) {
        close_file(directory);
        directory = open_or_create_directory(path);
        header = directory < 0 ? directory : join_run(&zone, directory, path, &policy);
    }
    zone_release(&zone);
    if (header >= 0 && hold_run(header, failure))
        return directory;

    if (header < 0 && directory >= 0)
        profile_mark_loss(directory, header);
    if (header < 0 && status_at(AT_FDCWD, path, &status) == 0 && S_ISLNK(status.st_mode))
        fail(failure, "it is a symbolic link");
    else if (header < 0)
        fail(failure, "%s", error_text(header));
    failure->error = header < 0 ? -header : EINVAL;
    close_file(directory);
    blame(failure, path);
    return -1;
}

void run_settle(void)
{
    close_file(open_header);
    open_header = -1;
}

void run_release(void)
{
    run_settle();
    if (hold)
        unmap(hold, sizeof(struct file_prefix));
    hold = NULL;
}

bool run_awaits_rank(const char *path, uint64_t job, uint64_t rank)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    bool has_job = false;
    bool has_rank = false;

    list_directory(directory, &names);
    EACH (const char *const, name, &names) {
        struct arena_header header;
        int fd = arena_id_of(*name) ? open_at(directory, *name, O_RDONLY | O_NOFOLLOW) : -1;
        if (fd >= 0 && read_exactly(fd, &header, sizeof header, 0) == 0 && header.job == job) {
            has_job = true;
            has_rank |= header.rank == rank;
        }
        close_file(fd);
    }
    close_file(directory);
    zone_release(&zone);
    return has_job && !has_rank;
}
