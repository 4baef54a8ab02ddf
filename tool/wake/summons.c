#include "summons.h"

#include "borrowing.h"
#include "safe_point.h"
#include "tool/observe/subjects.h"
#include "tool/util/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { SEARCH_SECONDS = 5, ANSWER_SECONDS = 60, PAUSE_NS = 200000 };

static bool read_door(struct door *door, const struct code_range *range)
{
    const struct module_image *image = &range->module->binary.image;
    struct arctally_door distances;
    size_t size = 0;
    const unsigned char *note =
        image_note(image, ARCTALLY_NOTE_OWNER, ARCTALLY_NOTE_DOOR, NULL, &size);
    if (!note || size < sizeof distances)
        return false;

    uint64_t offset = (uint64_t)(note - image->file), address = 0;
    for (size_t i = 0; i < image->header_count; i++)
        if (image->headers[i].p_type == PT_NOTE &&
            offset - image->headers[i].p_offset < image->headers[i].p_filesz)
            address = image->headers[i].p_vaddr + offset - image->headers[i].p_offset;
    /* The file may have been replaced since it was loaded. */
    if (!tracee_read(door->pid, range->bias + address, &distances, sizeof distances) ||
        memcmp(&distances, note, sizeof distances) != 0)
        return false;
#define NAMED_BY(field)                                                                            \
    (address + offsetof(struct arctally_door, field) + (uint64_t)(int64_t)distances.field)
    const char *path = image_bytes(image, NAMED_BY(runtime_path), 1);
    door->code = range->bias + NAMED_BY(code);
    door->answer = range->bias + NAMED_BY(answer);
#undef NAMED_BY
    door->runtime_path = format_string(
        "%.*s",
        path ? (int)min_of(PATH_MAX,
                           image->file_size - (size_t)((const unsigned char *)path - image->file))
             : 0,
        path ? path : "");
    return true;
}

static bool refuse_access(pid_t pid, int cause, struct error *error)
{
    if (cause == ENOENT || cause == ESRCH)
        return set_error(error, "there is no process %d", pid);
    return set_error(
        error,
        "process %d: cannot attach: %s; it takes the right to debug the process, and no "
        "debugger on it (see kernel.yama.ptrace_scope, or run as root)",
        pid, strerror(cause));
}

bool find_door(struct door *door, pid_t pid, struct error *error)
{
    char byte = 0;

    *door = (struct door){.pid = pid};
    if (!code_map_refresh(&door->map, pid) ||
        (door->map.count && !tracee_read(pid, door->map.ranges[0].start, &byte, 1)))
        return refuse_access(pid, errno, error);
    if (obstacle_to_borrowing(pid))
        return set_error(
            error, "process %d cannot be woken while it runs: %s; start it under 'arctally record'",
            pid, obstacle_to_borrowing(pid));
    /* The executable comes first, and the libraries that came with it last. Those stay loaded. */
    for (size_t i = 0; i < door->map.count; i++)
        if (read_door(door, &door->map.ranges[i ? door->map.count - i : 0]))
            return true;
    return set_error(
        error,
        "process %d has no dormant code that can be woken; build it with 'arctally build "
        "--dormant', or restart it if its files have changed",
        pid);
}

static enum borrowing try_thread(struct door *door, pid_t tid, const struct errand *errand)
{
    struct stopped_thread thread;
    enum borrowing result = stop_thread(tid, &thread);

    if (result != BORROWED)
        return result;
    door->map.is_current = false; /* an exec would have moved the door */
    struct door now = *door;
    bool is_sent = code_map_refresh(&door->map, tid) && code_map_find(&door->map, door->code) &&
                   read_door(&now, code_map_find(&door->map, door->code)) &&
                   now.code == door->code &&
                   is_at_safe_point(tid, &door->map, &thread.registers, thread.restart != 0) &&
                   send_thread(&thread, errand);
    release_thread(&thread);
    return is_sent ? BORROWED : NOT_NOW;
}

/* Tries each thread once. */
static enum borrowing try_threads(struct door *door, const struct errand *errand,
                                  enum disturbance most)
{
    struct zone zone = {0};
    struct table tids = list_numbers(format_in(&zone, "/proc/%d/task", door->pid), &zone);
    enum borrowing result = is_alive(door->pid) ? NOT_NOW : REFUSED;
    int cause = ESRCH;

    EACH (const uint64_t, tid, &tids)
        if (result == NOT_NOW && disturbance_of_stop(door->pid, (pid_t)*tid) <= most) {
            result = try_thread(door, (pid_t)*tid, errand);
            cause = errno;
        }
    zone_release(&zone);
    errno = cause;
    return result;
}

static bool send_some_thread(struct door *door, const struct errand *errand, struct error *error)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + SEARCH_SECONDS * NS_PER_SECOND;

    for (unsigned round = 0; clock_ns(CLOCK_MONOTONIC) < deadline; round++) {
        enum borrowing result = try_threads(door, errand, round < 4 ? NO_DISTURBANCE : LONGER_WAIT);
        if (result == BORROWED)
            return true;
        if (result == REFUSED)
            return refuse_access(door->pid, errno, error);
        if (result == SUSPENDED)
            return set_error(error, "process %d is stopped or frozen; continue it first",
                             door->pid);
        sleep_ns((uint64_t)PAUSE_NS * min_of(round + 1, 50));
    }
    return set_error(error,
                     "process %d: for %d s, all its threads were in a write, the allocator or a "
                     "signal handler, or waiting for a lock; nothing has changed",
                     door->pid, SEARCH_SECONDS);
}

bool summon(struct door *door, int request, const char *text, struct arctally_answer *answer,
            struct error *error)
{
    struct errand errand = {door->code, request, (uint32_t)unique_id() | 1, text};

    if (!send_some_thread(door, &errand, error))
        return false;
    for (uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + ANSWER_SECONDS * NS_PER_SECOND;
         clock_ns(CLOCK_MONOTONIC) < deadline; sleep_ns(PAUSE_NS)) {
        if (!tracee_read(door->pid, door->answer, answer, sizeof *answer))
            return set_error(error, "process %d has ended", door->pid);
        if (answer->serial == errand.serial) /* its other fields may have been read too early */
            return tracee_read(door->pid, door->answer, answer, sizeof *answer) ||
                   set_error(error, "process %d has ended", door->pid);
    }
    return set_error(error, "process %d has not answered in %d s; it may still do as it was asked",
                     door->pid, ANSWER_SECONDS);
}
