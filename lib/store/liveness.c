#include "liveness.h"

#include "lib/base/hash.h"
#include "lib/base/maps.h"
#include "lib/base/system.h"
#include "lib/base/text.h"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/statfs.h>

/* How long to wait for a forked child to take its lane. A fork that has failed looks the same, so
 * the wait has to end. */
#define FORK_PATIENCE_NS (10 * NS_PER_SECOND)

static bool is_local(int fd)
{
    enum { ZFS_MAGIC = 0x2fc12fc1, EXFAT_MAGIC = 0x2011bab0, JFS_MAGIC = 0x3153464a };
    static const uint32_t kinds[] = {
        EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
        OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, MSDOS_SUPER_MAGIC, RAMFS_MAGIC,
        SQUASHFS_MAGIC,        ZFS_MAGIC,        EXFAT_MAGIC,       JFS_MAGIC,
    };
    struct statfs status = {0};

    SYSCALL(fstatfs, fd, &status);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)status.f_type == kinds[i])
            return true;
    return false;
}

static uint64_t boot_hash(void)
{
    char id[64];
    int fd = open_at(AT_FDCWD, "/proc/sys/kernel/random/boot_id", O_RDONLY);
    long size = fd < 0 ? fd : SYSCALL(pread64, fd, id, sizeof id, 0);

    close_file(fd);
    return size > 0 ? hash_bytes(0, id, (size_t)size) : 0;
}

struct arena_home own_home(int fd)
{
    struct stat namespace = {0};
    struct stat file;

    SYSCALL(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace, 0);
    status_at(fd, "", &file);
    return (struct arena_home){boot_hash(), namespace.st_ino, file.st_dev,
                               (uint32_t)SYSCALL(getpid, 0), is_local(fd) ? HOME_IS_LOCAL : 0};
}

static bool is_refused(int directory, const char *name, int operation)
{
    int fd = open_at(directory, name, O_RDONLY | O_NOFOLLOW);
    bool refused = fd >= 0 && lock_file(fd, operation, 0) == -EWOULDBLOCK;
    close_file(fd);
    return refused;
}

bool is_locked(int directory, const char *name)
{
    return is_refused(directory, name, LOCK_SH);
}

bool lock_is_enough(int directory, const char *name, int fd)
{
    return is_local(fd) && is_refused(directory, name, LOCK_EX);
}

static bool is_named(const struct mapped_range *range, void *name)
{
    return has_prefix(base_name(range->path), name);
}

/* /proc may have been mounted for another PID namespace. */
static bool is_proc_ours(void)
{
    char own[16];
    char linked[sizeof own] = "";

    format_text(own, sizeof own, "%u", (unsigned)SYSCALL(getpid, 0));
    SYSCALL(readlinkat, AT_FDCWD, "/proc/self", linked, sizeof linked - 1);
    return strcmp(own, linked) == 0;
}

/* Checks that the process still maps the arena, since its ID may have been reused, or it may have
 * called exec. */
static enum liveness process_liveness(uint32_t pid, const char *name)
{
    enum { LINKS_OF_ONE_THREAD = 3 };
    char text[32];
    struct stat threads;

    if ((int32_t)pid <= 0 || SYSCALL(kill, pid, 0) == -ESRCH)
        return DEAD;
    if (!is_proc_ours())
        return MAYBE_ALIVE;
    format_text(text, sizeof text, "%u", pid);
    int found = maps_visit(text, is_named, (void *)name);
    if (found >= 0)
        return found ? ALIVE : DEAD;
    if (found != -ENODATA)
        return SYSCALL(kill, pid, 0) == -ESRCH ? DEAD : MAYBE_ALIVE;
    /* An empty list of mappings means that its main thread has ended. Others may still run. */
    format_text(text, sizeof text, "/proc/%u/task", pid);
    return status_at(AT_FDCWD, text, &threads) == 0 && threads.st_nlink > LINKS_OF_ONE_THREAD
               ? ALIVE
               : DEAD;
}

/* Every forked child takes a lane, and a lane changes process only once its last one has ended. */
static enum liveness liveness_by_ids(int fd, const struct arena_header *header, const char *name)
{
    uint64_t lanes_left = min_of(header->used, ARENA_SIZE_LIMIT) / sizeof(struct arena_lane);
    struct arena_lane lane = {.next = header->lane_list, .pid = header->home.first_pid};
    enum liveness worst = header->store_error || header->losses[LOSS_CLONES] ? MAYBE_ALIVE : DEAD;

    for (uint32_t last_pid = 0; lanes_left-- > 0;) {
        enum liveness found = lane.pid_namespace     ? MAYBE_ALIVE
                              : lane.pid == last_pid ? DEAD
                                                     : process_liveness(lane.pid, name);
        if (found == ALIVE)
            return ALIVE;
        worst = found == DEAD ? worst : found;
        last_pid = lane.pid;
        if (!lane.next || read_exactly(fd, &lane, sizeof lane, lane.next) != 0)
            break;
    }
    return worst;
}

static bool has_child_on_its_way(const struct arena_header *header)
{
    return header->forks && clock_ns(CLOCK_REALTIME) < header->forked_ns + FORK_PATIENCE_NS;
}

static bool have_all_ended(const struct arena_header *header)
{
    return header->processes && !header->losses[LOSS_CLONES] &&
           (uint64_t)header->exited_processes + header->left_processes >= header->processes;
}

enum liveness arena_liveness(int directory, const char *name, int fd)
{
    struct arena_header header;
    struct arena_header later;

    int lock_error = lock_file(fd, LOCK_SH, 0);
    if (lock_error == -EWOULDBLOCK)
        return ALIVE;
    /* With earlier runtimes the lock is all there is. Damage is for the reader to report. */
    if (read_exactly(fd, &header, sizeof header, 0) != 0 || !header.home.first_pid)
        return DEAD;
    bool is_waiting = has_child_on_its_way(&header);
    if (!is_waiting && have_all_ended(&header))
        return DEAD;

    const struct arena_home *there = &header.home;
    struct arena_home here = own_home(fd);
    bool are_both_local = here.flags & there->flags & HOME_IS_LOCAL;
    bool is_same_boot = here.boot && here.boot == there->boot;
    if (!lock_error && (there->flags & HOME_KEEPS_LOCK) &&
        (are_both_local || (is_same_boot && here.device == there->device)) &&
        is_refused(directory, name, LOCK_EX))
        return DEAD;
    if (are_both_local && here.boot && there->boot && !is_same_boot)
        return DEAD;
    if (!is_same_boot || !here.pid_namespace || here.pid_namespace != there->pid_namespace)
        return MAYBE_ALIVE;

    enum liveness found = liveness_by_ids(fd, &header, name);
    /* A process may have forked and ended while we looked. */
    bool has_changed = read_exactly(fd, &later, sizeof later, 0) == 0 &&
                       (later.forks != header.forks || later.threads != header.threads);
    return found == DEAD && (is_waiting || has_changed) ? ALIVE : found;
}

enum liveness named_arena_liveness(int directory, const char *name)
{
    int fd = open_at(directory, name, O_RDONLY | O_NOFOLLOW);
    enum liveness liveness = fd >= 0                         ? arena_liveness(directory, name, fd)
                             : fd == -ENOENT || fd == -ELOOP ? DEAD
                                                             : MAYBE_ALIVE;
    close_file(fd);
    return liveness;
}
