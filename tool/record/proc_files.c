#include "proc_files.h"

#include "lib/base/system.h"
#include "lib/store/directory.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 64 };

static const char *path_of(pid_t tid, const char *name, char path[PATH_SIZE])
{
    snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", tid, tid, name);
    return path;
}

int open_proc_file(pid_t tid, const char *name, int flags)
{
    return open(path_of(tid, name, (char[PATH_SIZE]){0}), flags | O_CLOEXEC);
}

ssize_t read_from_start(int fd, char *text, size_t size)
{
    ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);

    text[length < 0 ? 0 : length] = '\0';
    return length;
}

ssize_t read_proc_file(pid_t tid, const char *name, char *text, size_t size)
{
    int fd = open_proc_file(tid, name, O_RDONLY);
    ssize_t length = read_from_start(fd, text, size);

    close_file(fd);
    return length;
}

/* The last number on the line. */
static uint64_t status_field(const char *text, const char *label, int base)
{
    const char *line = strstr(text, label);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

    return tab ? strtoull(tab, NULL, base) : 0;
}

bool read_status(pid_t tid, struct thread_status *status)
{
    /* The list of its groups can make this file very long. */
    char *whole = file_text(path_of(tid, "status", (char[PATH_SIZE]){0}));
    const char *text = whole ? whole : "";
    *status = (struct thread_status){
        .pid = (pid_t)status_field(text, "\nTgid:", 10),
        .parent = (pid_t)status_field(text, "\nPPid:", 10),
        .own_pid = (pid_t)status_field(text, "\nNStgid:", 10),
        .own_tid = (pid_t)status_field(text, "\nNSpid:", 10),
        .user = (uid_t)status_field(text, "\nUid:", 10),
        .seccomp_mode = (int)status_field(text, "\nSeccomp:", 10),
        .filter_count = (int)status_field(text, "\nSeccomp_filters:", 10),
        .caught_signals = status_field(text, "\nSigCgt:", 16),
        .ignored_signals = status_field(text, "\nSigIgn:", 16),
        .is_running = strstr(text, "\nState:\tR") != NULL,
    };
    /* A thread of the kernel has no memory of its own, and nor has one that has ended. */
    bool has_memory = strstr(text, "\nVmSize:") != NULL;
    free(whole);
    return has_memory;
}

bool has_environment_entry(pid_t tid, const char *pattern)
{
    int fd = open_proc_file(tid, "environ", O_RDONLY);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *entry = NULL;
    size_t size = 0;
    bool is_found = false;

    while (file && !is_found && getdelim(&entry, &size, '\0', file) > 0)
        is_found = fnmatch(pattern, entry, 0) == 0;
    free(entry);
    if (file)
        fclose(file);
    return is_found;
}

bool is_alive(pid_t tid)
{
    return read_status(tid, &(struct thread_status){0});
}

struct table list_numbers(const char *path, struct zone *zone)
{
    struct table names = LIST(zone, const char *), numbers = LIST(zone, uint64_t);
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);

    list_directory(directory, &names);
    close_file(directory);
    EACH (const char *const, name, &names)
        if (**name >= '0' && **name <= '9')
            add_record(&numbers, &(uint64_t){strtoull(*name, NULL, 10)});
    table_sort(&numbers);
    return numbers;
}

struct table list_threads(pid_t pid, struct zone *zone)
{
    return list_numbers(format_in(zone, "/proc/%d/task", pid), zone);
}

pid_t live_thread(pid_t pid)
{
    struct zone zone = {0};
    pid_t found = is_alive(pid) ? pid : 0;
    struct table tids = found ? (struct table){0} : list_threads(pid, &zone);

    EACH (const uint64_t, tid, &tids)
        if (!found && is_alive((pid_t)*tid))
            found = (pid_t)*tid;
    zone_release(&zone);
    return found;
}

bool parse_blocked_call(char *text, struct blocked_call *call)
{
    if (text[0] == 'r')
        return false;
    call->number = strtol(text, &text, 10);
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(text, &text, 16);
    call->stack_pointer = strtoull(text, &text, 16);
    call->program_counter = strtoull(text, &text, 16);
    return call->program_counter != 0;
}
