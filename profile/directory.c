#include "directory.h"

#include "arctally-syscalls.h"
#include "output.h"
#include "run_state.h"
#include "system.h"
#include "tables_file.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

enum { START_PATIENCE_MS = 3000, START_ATTEMPTS = 16 };

void arena_file_name(uint64_t id, char name[ARENA_NAME_SIZE])
{
    format_text(name, ARENA_NAME_SIZE, "%016lx" ARENA_SUFFIX, id);
}

static size_t read_hexadecimal(const char *text, uint64_t *value)
{
    static const char digits[] = "0123456789abcdef";
    size_t length = 0;
    for (const char *digit = NULL; text[length] && (digit = strchr(digits, text[length])); length++)
        *value = *value << 4 | (uint64_t)(digit - digits);
    return length;
}

uint64_t arena_id_of(const char *name)
{
    uint64_t id = 0;
    return read_hexadecimal(name, &id) == 16 && strcmp(name + 16, ARENA_SUFFIX) == 0 ? id : 0;
}

bool arena_is_dead(int fd)
{
    return lock_file(fd, LOCK_SH, 0) == 0;
}

int list_directory(int directory, struct table *names)
{
    enum { BUFFER_SIZE = 2 << 10 };
    char *buffer = region_take(names->region, BUFFER_SIZE, 1);
    long size = buffer ? SYSCALL(lseek, directory, 0, SEEK_SET) : -ENOMEM;

    while (size >= 0 && (size = SYSCALL(getdents64, directory, buffer, BUFFER_SIZE)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const char *name = buffer + at + offsetof(struct dirent64, d_name);
            if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
                continue;
            name = region_copy_string(names->region, name, strlen(name));
            if (!name || !table_append(names, &name, 1))
                return -ENOMEM;
        }
    return (int)size;
}

bool is_profile_file(const char *name)
{
    uint64_t ignored = 0;
    size_t digits = read_hexadecimal(name, &ignored);
    return arena_id_of(name) || (digits > 0 && strcmp(name + digits, MODULE_SUFFIX) == 0) ||
           (digits > 0 && strcmp(name + digits, SYSCALLS_SUFFIX) == 0) ||
           strcmp(name, HEADER_FILE) == 0 || strcmp(name, TOTAL_FILE) == 0 ||
           strcmp(name, LOCK_FILE) == 0 || strcmp(name, ON_FILE) == 0 ||
           strcmp(name, OFF_FILE) == 0 || has_prefix(name, LOSS_FILE_PREFIX) ||
           has_prefix(name, TEMPORARY_PREFIX) || strcmp(name, "gmon.out") == 0 ||
           strcmp(name, "mon.out") == 0 || has_suffix(name, ".gmon.out") ||
           has_suffix(name, ".mon.out");
}

/* Moves a profile's files to the directory `to`, or removes them if that is -1. The header goes
   last: until then, others wait on its lock. */
static void clear_profile(int directory, const struct table *names, int to)
{
    for (int is_header = 0; is_header <= 1; is_header++)
        EACH (const char *const, name, names)
            if (is_profile_file(*name) && (strcmp(*name, HEADER_FILE) == 0) == is_header &&
                (to < 0 || SYSCALL(renameat, directory, *name, to, *name) != 0))
                SYSCALL(unlinkat, directory, *name, 0);
}

void profile_remove(int directory)
{
    struct region region = {0};
    struct table names = LIST(&region, const char *);

    list_directory(directory, &names);
    clear_profile(directory, &names, -1);
    region_release(&region);
}

/* PATH.old, open and without its profile; or -1 if that name is the user's. */
static int open_cleared(struct region *region, const char *path)
{
    struct table names = LIST(region, const char *);
    struct stat status;

    SYSCALL(mkdirat, AT_FDCWD, path, 0777);
    int old = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (old >= 0 && list_directory(old, &names) == 0 &&
        (names.count == 0 || status_at(old, HEADER_FILE, &status) == 0)) {
        clear_profile(old, &names, -1);
        return old;
    }
    close_file(old);
    return -1;
}

/* Moves the profile to PATH.old, in one step unless files of the user's have to stay behind. */
static void retire(struct region *region, int directory, const char *path)
{
    struct table names = LIST(region, const char *);
    size_t size = strlen(path) + sizeof OLD_SUFFIX;
    char *old_path = region_take(region, size, 1);

    if (!old_path || list_directory(directory, &names) != 0)
        return;
    bool is_all_ours = true;
    EACH (const char *const, name, &names)
        is_all_ours &= is_profile_file(*name);
    format_text(old_path, size, "%s" OLD_SUFFIX, path);
    int old = open_cleared(region, old_path);
    if (old < 0 || !is_all_ours || SYSCALL(renameat, AT_FDCWD, path, AT_FDCWD, old_path) != 0)
        clear_profile(directory, &names, old);
    close_file(old);
}

static int open_or_create_directory(struct region *region, const char *path)
{
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (directory != -ENOENT)
        return directory;

    long error = SYSCALL(mkdirat, AT_FDCWD, path, 0777);
    char *partial = error == -ENOENT ? region_copy_string(region, path, strlen(path)) : NULL;
    for (char *slash = partial; slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        SYSCALL(mkdirat, AT_FDCWD, partial, 0777);
        *slash = '/';
    }
    if (partial)
        error = SYSCALL(mkdirat, AT_FDCWD, path, 0777);
    if (error && error != -EEXIST)
        return (int)error;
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

/* Returns the header with a shared lock on it, or -EAGAIN if the directory has just changed. */
static int join_run(struct region *region, int directory, const char *path, enum run_policy *policy)
{
    int header = open_at(directory, HEADER_FILE, O_RDWR | O_NOFOLLOW);
    if (header == -EACCES)
        header = open_at(directory, HEADER_FILE, O_RDONLY | O_NOFOLLOW);
    if (header < 0)
        return header == -ENOENT ? create_header(directory) : header;

    if (*policy == RUN_JOIN && run_state(directory) && lock_file(header, LOCK_EX, 0) == 0) {
        SYSCALL(unlinkat, directory, ON_FILE, 0);
        SYSCALL(unlinkat, directory, OFF_FILE, 0);
    }
    bool is_over = *policy == RUN_REPLACE && lock_file(header, LOCK_EX, 0) == 0;
    if (!is_over)
        lock_file(header, LOCK_SH, START_PATIENCE_MS);
    bool is_current = is_at(header, directory, path);
    if (is_current && !is_over)
        return header;
    if (is_current) {
        retire(region, directory, path);
        *policy = RUN_JOIN;
        is_current = is_at(header, directory, path);
    }
    profile_unlock(header);
    return is_current ? -EACCES : -EAGAIN;
}

/* A mapping keeps the open file, and so its lock, with no descriptor that the program could see. */
static bool hold_run(int header, struct failure *failure)
{
    static void *hold;
    struct file_prefix prefix;
    uint64_t size = 0;

    bool ok = read_file_start(header, FILE_HEADER, &prefix, sizeof prefix, &size, failure);
    if (ok && hold)
        unmap(hold, sizeof prefix);
    if (ok)
        hold = map_file(header, 0, sizeof prefix, PROT_READ, MAP_SHARED);
    close_file(header);
    return ok || blame(failure, HEADER_FILE);
}

int run_begin(const char *path, enum run_policy policy, struct failure *failure)
{
    struct region region = {0};
    struct stat status;
    int directory = -1;
    int header = -EAGAIN;

    for (int attempt = 0; attempt < START_ATTEMPTS && header == -EAGAIN; attempt++) {
        close_file(directory);
        directory = open_or_create_directory(&region, path);
        header = directory < 0 ? directory : join_run(&region, directory, path, &policy);
    }
    region_release(&region);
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

int profile_lock(int directory, unsigned patience_ms)
{
    int lock = open_at(directory, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW);
    int error = lock < 0 ? lock : lock_file(lock, LOCK_EX, patience_ms);
    if (!error)
        return lock;
    close_file(lock);
    return error;
}

void profile_unlock(int lock)
{
    /* Closing is not enough if another thread has forked meanwhile. */
    if (lock >= 0)
        SYSCALL(flock, lock, LOCK_UN);
    close_file(lock);
}

void profile_mark_loss(int directory, int error)
{
    char name[sizeof LOSS_FILE_PREFIX + 16];
    format_text(name, sizeof name, LOSS_FILE_PREFIX "%u", (unsigned)(error < 0 ? -error : error));
    /* Needs no descriptor either. */
    SYSCALL(mknodat, directory, name, S_IFREG | 0666, 0);
}
