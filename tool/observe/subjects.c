/* Listing /proc in every round would cost more than all the rest. The kernel shows the last ID that
   it gave out, so only the IDs since the round before are tried. A slower listing catches what that
   misses. */
#include "subjects.h"

#include "lib/store/directory.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LISTING_PERIOD_NS = 500000000,
    CGROUP_PERIOD_NS = 50000000,
    MOST_NEW_IDS = 4096,
    PATH_SIZE = 64
};

static bool read_text(int fd, char *text, size_t size)
{
    ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

static int open_of(pid_t tid, const char *name)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Descriptors are kept open for speed, as long as that leaves some for other uses. */
bool read_thread_file(struct thread *thread, enum thread_file file, char *text, size_t size)
{
    static const char *const names[THREAD_FILES] = {"schedstat", "syscall", "comm"};
    int fd = thread->files[file] < 0 ? open_of(thread->tid, names[file]) : thread->files[file];
    bool is_read = read_text(fd, text, size);
    int error = errno;

    if (fd != thread->files[file] && file != NAME_FILE && fd < getdtablesize() / 2)
        thread->files[file] = fd;
    else if (fd != thread->files[file])
        close_file(fd);
    errno = error;
    return is_read;
}

/* The last number on the line. */
static pid_t status_field(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return tab ? (pid_t)strtol(tab, NULL, 10) : 0;
}

bool read_status(pid_t tid, struct thread_status *status)
{
    char text[8192];
    int fd = open_of(tid, "status");
    bool is_read = read_text(fd, text, sizeof text);

    close_file(fd);
    *status = (struct thread_status){
        .pid = status_field(text, "\nTgid:"),
        .parent = status_field(text, "\nPPid:"),
        .own_pid = status_field(text, "\nNStgid:"),
        .own_tid = status_field(text, "\nNSpid:"),
        .user = (uid_t)status_field(text, "\nUid:"),
        .seccomp_mode = status_field(text, "\nSeccomp:"),
        .filter_count = status_field(text, "\nSeccomp_filters:"),
        .is_running = strstr(text, "\nState:\tR") != NULL,
    };
    /* A thread of the kernel has no memory of its own, and nor has one that has ended. */
    return is_read && strstr(text, "\nVmSize:");
}

bool is_alive(pid_t tid)
{
    return read_status(tid, &(struct thread_status){0});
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

static bool has_mark(pid_t pid, const char *mark)
{
    int fd = open_of(pid, "environ");
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *entry = NULL;
    size_t size = 0;
    bool is_found = false;

    while (file && !is_found && getdelim(&entry, &size, '\0', file) > 0)
        is_found = strcmp(entry, mark) == 0;
    free(entry);
    if (file)
        fclose(file);
    return is_found;
}

struct thread *thread_numbered(const struct subjects *subjects, pid_t tid)
{
    const struct listed *found = find_exactly(subjects->threads.records, subjects->threads.count,
                                              sizeof *found, (uint64_t)tid);
    return found ? found->thread : NULL;
}

struct thread *find_sibling(const struct subjects *subjects, const struct process *process,
                            pid_t own_tid)
{
    struct thread *thread = thread_numbered(subjects, own_tid);

    if (thread && thread->own_tid == own_tid)
        return thread;
    EACH (const struct listed, listed, &subjects->threads)
        if (listed->thread->process == process && listed->thread->own_tid == own_tid)
            return listed->thread;
    return NULL;
}

/* Its first thread may have ended. */
static struct process *process_numbered(const struct subjects *subjects, pid_t pid)
{
    EACH (const struct listed, listed, &subjects->threads)
        if (listed->thread->process->pid == pid)
            return listed->thread->process;
    return NULL;
}

static struct thread *add_thread(struct subjects *subjects, pid_t tid, struct thread_status status)
{
    struct process *process = process_numbered(subjects, status.pid);
    struct thread *thread = allocate(1, sizeof *thread);

    if (!process) {
        process = allocate(1, sizeof *process);
        *process = (struct process){.pid = status.pid, .parent = status.parent, .arena_file = -1};
    }
    process->thread_count++;
    process->has_new_thread = true;
    *thread = (struct thread){process,
                              tid,
                              status.own_tid ? status.own_tid : tid,
                              {-1, -1, -1},
                              .is_older = !subjects->has_begun && !subjects->selection.mark,
                              .life = NO_INDEX,
                              .last_wait = {0, NO_INDEX, NO_INDEX}};
    checked(table_append(&subjects->threads, &(struct listed){0}, 1));
    struct listed *first = subjects->threads.records, *at = first + subjects->threads.count - 1;
    for (; at > first && at[-1].tid > (uint64_t)tid; at--)
        *at = at[-1];
    *at = (struct listed){(uint64_t)tid, thread};
    return thread;
}

struct thread *subjects_take(struct subjects *subjects, pid_t tid)
{
    struct thread_status status;

    read_status(tid, &status);
    status.pid = status.pid ? status.pid : tid;
    return add_thread(subjects, tid, status);
}

static bool is_selected(const struct subjects *subjects, pid_t tid, struct thread_status status)
{
    const struct process_choice *selection = &subjects->selection;

    if (selection->command &&
        (status.pid == selection->command || status.parent == selection->command))
        return false;
    return (selection->takes_all && (geteuid() == 0 || geteuid() == status.user)) ||
           (process_numbered(subjects, status.parent) &&
            (subjects->has_begun || selection->takes_descendants)) ||
           (selection->mark && status.pid == tid && has_mark(tid, selection->mark));
}

/* Returns whether it is observed. */
static bool consider(struct subjects *subjects, pid_t tid, bool is_named)
{
    struct thread_status status;

    if (thread_numbered(subjects, tid))
        return true;
    bool lives = read_status(tid, &status);
    bool is_ours = process_numbered(subjects, status.pid) ||
                   (status.pid && (is_named || is_selected(subjects, tid, status)));
    if (lives && is_ours)
        add_thread(subjects, tid, status);
    return is_ours;
}

static void consider_threads(struct subjects *subjects, pid_t pid, bool is_named)
{
    struct zone scratch = {0};
    struct table tids = list_threads(pid, &scratch);

    EACH (const uint64_t, tid, &tids)
        consider(subjects, (pid_t)*tid, is_named);
    zone_release(&scratch);
}

void subjects_add(struct subjects *subjects, pid_t pid)
{
    if (pid != subjects->selection.command && pid != getpid() && !process_numbered(subjects, pid))
        consider_threads(subjects, pid, true);
}

bool subjects_add_threads(struct subjects *subjects, pid_t pid)
{
    uint32_t known = subjects->threads.count;

    consider_threads(subjects, pid, false);
    return subjects->threads.count > known;
}

static void list_cgroup(struct subjects *subjects)
{
    struct zone scratch = {0};
    struct table pids = cgroup_members(subjects->selection.cgroup, &scratch);

    EACH (const uint64_t, pid, &pids)
        subjects_add(subjects, (pid_t)*pid);
    zone_release(&scratch);
}

/* A sorted LIST of uint64_t. */
struct table list_numbers(const char *path, struct zone *zone)
{
    struct table names = LIST(zone, const char *), numbers = LIST(zone, uint64_t);
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);

    list_directory(directory, &names);
    close_file(directory);
    EACH (const char *const, name, &names)
        if (**name >= '1' && **name <= '9')
            checked(table_append(&numbers, &(uint64_t){strtoull(*name, NULL, 10)}, 1));
    table_sort(&numbers);
    return numbers;
}

static void list_all(struct subjects *subjects)
{
    const struct process_choice *selection = &subjects->selection;
    bool takes_older = selection->takes_all || selection->takes_descendants;
    struct zone scratch = {0};
    struct table processes = list_numbers("/proc", &scratch), strangers = LIST(&scratch, uint64_t);

    EACH (const uint64_t, pid, &processes) {
        bool is_stranger = subjects->has_begun
                               ? find_exactly(subjects->strangers.records,
                                              subjects->strangers.count, sizeof *pid, *pid) != NULL
                               : !takes_older;
        if (!thread_numbered(subjects, (pid_t)*pid) && !process_numbered(subjects, (pid_t)*pid) &&
            (is_stranger || !consider(subjects, (pid_t)*pid, false)))
            checked(table_append(&strangers, pid, 1));
        else
            consider_threads(subjects, (pid_t)*pid, false);
    }
    subjects->strangers.count = 0;
    EACH (const uint64_t, pid, &strangers)
        checked(table_append(&subjects->strangers, pid, 1));
    zone_release(&scratch);
}

static pid_t last_pid(const struct subjects *subjects)
{
    char text[128];
    const char *blank =
        read_text(subjects->load_file, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return blank ? (pid_t)strtol(blank, NULL, 10) : 0;
}

void subjects_begin(struct subjects *subjects, struct process_choice selection)
{
    *subjects = (struct subjects){LIST(&subjects->zone, struct listed),
                                  LIST(&subjects->zone, uint64_t), .selection = selection,
                                  .load_file = open_at(AT_FDCWD, "/proc/loadavg", O_RDONLY)};
    subjects->last_pid = selection.mark ? selection.pids[0] : last_pid(subjects);
    for (size_t i = 0; i < selection.pid_count; i++)
        subjects_add(subjects, selection.pids[i]);
    if (selection.cgroup)
        list_cgroup(subjects);
    /* IDs wrap around, so a child may be listed before its parent. */
    for (uint32_t known = UINT32_MAX; known != subjects->threads.count;) {
        known = subjects->threads.count;
        list_all(subjects);
        known = selection.takes_descendants ? known : subjects->threads.count;
    }
    subjects->has_begun = true;
}

static void drop(struct thread *thread)
{
    struct process *process = thread->process;

    for (size_t i = 0; i < THREAD_FILES; i++)
        close_file(thread->files[i]);
    free(thread->traced);
    free(thread->calls);
    free(thread);
    if (--process->thread_count > 0)
        return;
    close_file(process->arena_file);
    free(process->map.ranges);
    free(process);
}

void subjects_update(struct subjects *subjects, uint64_t now)
{
    pid_t last = last_pid(subjects);
    bool is_near = last >= subjects->last_pid && last - subjects->last_pid <= MOST_NEW_IDS;

    /* The latest ID may not have had its entry in /proc yet, so it is tried twice. */
    for (pid_t tid = subjects->last_pid + !subjects->has_news; is_near && tid <= last; tid++)
        consider(subjects, tid, false);
    subjects->has_news = last != subjects->last_pid;
    if ((!is_near && subjects->has_news) || now - subjects->listed_ns >= LISTING_PERIOD_NS) {
        list_all(subjects);
        subjects->listed_ns = now;
    }
    if (subjects->selection.cgroup && now - subjects->cgroup_listed_ns >= CGROUP_PERIOD_NS) {
        list_cgroup(subjects);
        subjects->cgroup_listed_ns = now;
    }
    subjects->last_pid = last;
    subjects_drop_ended(subjects);
}

void subjects_drop_ended(struct subjects *subjects)
{
    uint32_t kept = 0;

    EACH (const struct listed, listed, &subjects->threads)
        if (listed->thread->has_ended)
            drop(listed->thread);
        else
            *(struct listed *)table_at(&subjects->threads, kept++) = *listed;
    subjects->threads.count = kept;
}
