#include "strays.h"

#include "lib/base/maps.h"
#include "lib/store/directory.h"
#include "tool/util/memory.h"

#include <string.h>
#include <sys/stat.h>

struct search {
    struct roster *roster;
    struct zone zone;
    const char *passed_entry; /* a shell pattern, or NULL */
    struct table settled;     /* uint64_t: process IDs */
};

static bool is_own_arena(const struct mapped_range *range, void *arenas)
{
    uint64_t id = arena_id_of(base_name(range->path));

    return table_find(arenas, &id);
}

static const char *passed_entry(const char *path, struct zone *zone)
{
    char *escaped = allocate_in(zone, strlen(path) + 1, 2);

    for (char *at = escaped; *path; path++) {
        *at++ = '\\';
        *at++ = *path;
    }
    return format_in(zone, "ARCTALLY_DIR=%s" QUIET_MARK, escaped);
}

/* Our own commands map arenas too. */
static bool runs_this_command(pid_t tid, struct zone *zone)
{
    struct stat theirs, ours;

    return stat(format_in(zone, "/proc/%d/exe", tid), &theirs) == 0 &&
           stat("/proc/self/exe", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

/* Returns false if another look is needed: it may have forked before it ended, and one that is in
   the middle of an exec has neither the arena nor arguments and an environment. */
static bool settle(struct search *search, pid_t pid)
{
    const pid_t tid = live_thread(pid);
    char first[2];

    if (!tid) {
        record_for_word(&search->settled, (uint64_t)pid);
        return false;
    }
    bool is_ours = maps_visit(format_in(&search->zone, "%d", tid), is_own_arena,
                              &search->roster->recording.arenas) == 1 &&
                   !runs_this_command(tid, &search->zone);
    bool has_program = read_proc_file(tid, "cmdline", first, sizeof first) > 0;
    if (is_ours || (search->passed_entry && has_environment_entry(tid, search->passed_entry)))
        subjects_add(&search->roster->outlook.subjects, pid);
    else if (!has_program)
        return false;
    bool lives = is_alive(tid);
    if (lives)
        record_for_word(&search->settled, (uint64_t)pid);
    return lives;
}

void roster_find_strays(struct roster *roster)
{
    enum { MOST_ROUNDS = 100, PAUSE_NS = 1000000 };
    const char *path = roster->recording.path;
    struct search search = {roster, .settled = SET(&search.zone, uint64_t)};
    bool is_settled = false;

    search.passed_entry = path ? passed_entry(path, &search.zone) : NULL;
    EACH (const uint64_t, pid, &roster->older_pids)
        record_for_word(&search.settled, *pid);
    for (unsigned round = 0; !is_settled && round < MOST_ROUNDS; round++) {
        struct table pids = list_numbers("/proc", &search.zone);
        is_settled = true;
        EACH (const uint64_t, pid, &pids)
            if (!table_find(&search.settled, pid))
                is_settled &= settle(&search, (pid_t)*pid);
        if (!is_settled)
            sleep_ns(PAUSE_NS);
    }
    roster_update(roster);
    zone_release(&search.zone);
}
