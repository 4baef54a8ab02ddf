#include "waking.h"

#include "lib/base/folders.h"
#include "lib/store/directory.h"
#include "lib/store/run_start.h"
#include "lib/store/switches.h"
#include "tool/live/live.h"
#include "tool/util/memory.h"

#define ARCTALLY_TYPES_ONLY_
#include "arctally.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct census {
    unsigned stopped, others;
};

static void count_lanes(const char *file, void *data)
{
    struct census *census = data;
    struct zone zone = {0};
    struct table lanes = running_lanes(&zone);

    (void)file;
    EACH (struct arena_lane *const, lane, &lanes)
        ++*((*lane)->control.state == SWITCH_STOPPED ? &census->stopped : &census->others);
    census->stopped += lanes.count == 0; /* none of its threads has run */
    zone_release(&zone);
}

/* A process that was put to sleep keeps its arena, and with it the run, alive. */
static bool holds_only_sleepers(const char *path)
{
    struct census census = {0};
    struct error ignored;
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    bool is_read =
        directory >= 0 && visit_live_arenas(path, directory, false, count_lanes, &census, &ignored);

    close_file(directory);
    return is_read && census.stopped && !census.others;
}

/* The process writes the profile with its own rights. Only a new profile is given to it, and a
   directory that was there before keeps its group. */
static void hand_over(int directory, pid_t pid, bool is_new)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    struct stat process, header;

    list_directory(directory, &names);
    if (geteuid() == 0 && names.count == 1 &&
        stat(format_in(&zone, "/proc/%d", pid), &process) == 0 &&
        status_at(directory, HEADER_FILE, &header) == 0 && header.st_nlink == 1 &&
        fchownat(directory, HEADER_FILE, process.st_uid, process.st_gid, AT_SYMLINK_NOFOLLOW) == 0)
        fchownat(directory, "", process.st_uid, is_new ? process.st_gid : (gid_t)-1, AT_EMPTY_PATH);
    zone_release(&zone);
}

static bool sees(pid_t pid, const char *path, struct stat *status)
{
    char *inside = format_string("/proc/%d/root%s", pid, path);
    bool is_there = stat(inside, status) == 0;

    free(inside);
    return is_there;
}

static bool explain(const struct door *door, struct arctally_answer answer, const char *path,
                    struct error *error)
{
    switch (answer.result) {
    case ARCTALLY_OK:
        return true;
    case ARCTALLY_ALREADY:
        return set_error(error, "process %d is awake already", door->pid);
    case ARCTALLY_NOT_STARTED:
        return set_error(error, "process %d is not awake", door->pid);
    case ARCTALLY_FAILED:
        return path ? set_error(error, "%s: process %d cannot write its profile there: %s", path,
                                door->pid, strerror(answer.error))
                    : set_error(error, "process %d cannot go back to sleep: %s", door->pid,
                                strerror(answer.error));
    default:
        return set_error(
            error,
            "process %d has no runtime that can wake it: it cannot load %s, or that is "
            "too old, or the process is set-id",
            door->pid, door->runtime_path);
    }
}

bool wake_process(struct door *door, const char *path, bool replaces, struct error *error)
{
    struct failure failure;
    struct arctally_answer answer;
    struct stat seen;
    bool is_new = access(path, F_OK) != 0;
    int directory = run_begin(path,
                              !replaces                   ? RUN_JOIN
                              : holds_only_sleepers(path) ? RUN_DISPLACE
                                                          : RUN_REPLACE,
                              &failure);
    if (directory < 0)
        return set_error(error, "%s", failure.message);

    char *absolute = realpath(path, NULL);
    bool is_shared = absolute && sees(door->pid, absolute, &seen) && is_open_file(directory, &seen);
    if (is_shared && (is_new || replaces))
        hand_over(directory, door->pid, is_new);
    close(directory);
    bool is_awake = is_shared
                        ? summon(door, ARCTALLY_REQUEST_WAKE, absolute, &answer, error) &&
                              explain(door, answer, path, error)
                        : set_error(error,
                                    "%s: process %d does not see this directory; choose one that "
                                    "has the same path in its container",
                                    path, door->pid);
    free(absolute);
    return is_awake;
}

static bool has_runtime(const struct door *door)
{
    for (size_t i = 0; i < door->map.count; i++)
        if (door->map.ranges[i].module->runtime_end)
            return true;
    return false;
}

bool put_to_sleep(struct door *door, struct error *error)
{
    struct arctally_answer answer = {.result = ARCTALLY_NOT_STARTED};

    door->map.is_current = false;
    code_map_refresh(&door->map, door->pid);
    return (!has_runtime(door) || summon(door, ARCTALLY_REQUEST_SLEEP, NULL, &answer, error)) &&
           explain(door, answer, NULL, error);
}
