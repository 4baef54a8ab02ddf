#include "directory.h"

#include "lib/base/system.h"
#include "lib/layout/source.h"
#include "lib/layout/syscalls.h"
#include "lib/layout/waits.h"
#include "locks.h"

#include <dirent.h>
#include <string.h>

void arena_file_name(uint64_t id, char name[ARENA_NAME_SIZE])
{
    format_text(name, ARENA_NAME_SIZE, "%016lx" ARENA_SUFFIX, id);
}

uint64_t arena_id_of(const char *name)
{
    uint64_t id = 0;
    return read_hexadecimal(name, &id) == 16 && strcmp(name + 16, ARENA_SUFFIX) == 0 ? id : 0;
}

int list_directory(int directory, struct table *names)
{
    enum { BUFFER_SIZE = 2 << 10 };
    char *buffer = zone_take(names->zone, BUFFER_SIZE, 1);
    long size = buffer ? SYSCALL(lseek, directory, 0, SEEK_SET) : -ENOMEM;

    while (size >= 0 && (size = SYSCALL(getdents64, directory, buffer, BUFFER_SIZE)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const char *name = buffer + at + offsetof(struct dirent64, d_name);
            if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
                continue;
            name = zone_copy_string(names->zone, name, strlen(name));
            if (!name || !table_append(names, &name, 1))
                return -ENOMEM;
        }
    return (int)size;
}

bool is_observers_file(const char *name)
{
    uint64_t id = 0;
    return read_hexadecimal(name, &id) == 16 &&
           (strcmp(name + 16, WAITS_SUFFIX) == 0 || strcmp(name + 16, OUTSIDE_SUFFIX) == 0 ||
            strcmp(name + 16, TRACE_SUFFIX) == 0);
}

bool is_profile_file(const char *name)
{
    uint64_t ignored = 0;
    size_t digits = read_hexadecimal(name, &ignored);
    return arena_id_of(name) || (digits > 0 && strcmp(name + digits, MODULE_SUFFIX) == 0) ||
           (digits > 0 && strcmp(name + digits, SYSCALLS_SUFFIX) == 0) || is_observers_file(name) ||
           (digits > 0 && strcmp(name + digits, SOURCE_SUFFIX) == 0) ||
           strcmp(name, HEADER_FILE) == 0 || strcmp(name, TOTAL_FILE) == 0 ||
           strcmp(name, LOCK_FILE) == 0 || strcmp(name, ON_FILE) == 0 ||
           strcmp(name, OFF_FILE) == 0 || has_prefix(name, LOSS_FILE_PREFIX) ||
           has_prefix(name, TEMPORARY_PREFIX) || strcmp(name, "gmon.out") == 0 ||
           strcmp(name, "mon.out") == 0 || has_suffix(name, ".gmon.out") ||
           has_suffix(name, ".mon.out");
}

/* The header goes last: until then, others wait on its lock, or on the token. */
void clear_profile(int directory, const struct table *names, int to)
{
    for (int is_header = 0; is_header <= 1; is_header++)
        EACH (const char *const, name, names)
            if (is_profile_file(*name) && (strcmp(*name, HEADER_FILE) == 0) == is_header &&
                strcmp(*name, RETIRING_TOKEN) != 0 &&
                (to < 0 || SYSCALL(renameat, directory, *name, to, *name) != 0))
                SYSCALL(unlinkat, directory, *name, 0);
}

void profile_remove(int directory)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);

    list_directory(directory, &names);
    clear_profile(directory, &names, -1);
    zone_release(&zone);
}

void profile_mark_loss(int directory, int error)
{
    char name[sizeof LOSS_FILE_PREFIX + 16];
    format_text(name, sizeof name, LOSS_FILE_PREFIX "%u", (unsigned)(error < 0 ? -error : error));
    /* mknodat works even when the process has no descriptor left. */
    SYSCALL(mknodat, directory, name, S_IFREG | 0666, 0);
}
