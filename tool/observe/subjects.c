/* Listing /proc in every round would cost more than all the rest. The kernel shows the last ID that
   it gave out, so only the IDs since the round before are tried. A slower listing catches what that
   misses. */
#include "subjects.h"

#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LISTING_PERIOD_NS = 500000000, CGROUP_PERIOD_NS = 50000000, MOST_NEW_IDS = 4096 };

/* Descriptors are kept open for speed, as long as that leaves some for other uses. */
bool read_thread_file(struct thread *thread, enum thread_file file, char *text, size_t size)
{
    static const char *const names[THREAD_FILES] = {"schedstat", "syscall", "comm"};
    int fd = thread->files[file] < 0 ? open_proc_file(thread->tid, names[file], O_RDONLY)
                                     : thread->files[file];
    bool is_read = read_from_start(fd, text, size) >= 0;
    int error = errno;

    if (fd != thread->files[file] && file != NAME_FILE && fd < getdtablesize() / 2)
        thread->files[file] = fd;
    else if (fd != thread->files[file])
        close_file(fd);
    errno = error;
    return is_read;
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
    add_record(&subjects->threads, &(struct listed){0});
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
           (selection->mark && status.pid == tid && has_environment_entry(tid, selection->mark));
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
            add_record(&strangers, pid);
        else
            consider_threads(subjects, (pid_t)*pid, false);
    }
    subjects->strangers.count = 0;
    EACH (const uint64_t, pid, &strangers)
        add_record(&subjects->strangers, pid);
    zone_release(&scratch);
}

static pid_t last_pid(const struct subjects *subjects)
{
    char text[128];

    read_from_start(subjects->load_file, text, sizeof text);
    const char *blank = strrchr(text, ' ');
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
