#include "live.h"

#include "lib/store/arena_file.h"
#include "lib/store/directory.h"
#include "lib/store/liveness.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

bool visit_live_arenas(const char *path, int directory, bool for_writing,
                       void (*visit)(const char *file, void *data), void *data,
                       struct failure *failure)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    struct failure joining;

    int result = list_directory(directory, &names);
    bool ok = !result || fail(failure, "%s: cannot list: %s", path, error_text(result));
    EACH (const char *const, name, &names) {
        if (!ok || !arena_id_of(*name) || named_arena_liveness(directory, *name) == DEAD)
            continue;
        const char *file = format_string("%s/%s", path, *name);
        if (arena_join(file, for_writing, &joining))
            visit(file, data);
        else if (!joining.is_transient)
            ok = fail(failure, "%s: %s", file, joining.message);
        arena_leave();
    }
    zone_release(&zone);
    return ok;
}

static struct table all_lanes(struct zone *zone)
{
    struct table lanes = LIST(zone, struct arena_lane *);
    uint64_t most = arena_used() / sizeof(struct arena_lane);

    for (struct arena_lane *lane = arena_lane_at(LOAD(arena->lane_list));
         lane && lanes.count < most; lane = arena_lane_at(lane->next))
        add_record(&lanes, &lane);
    struct arena_lane **list = lanes.records;
    for (size_t i = 0; i < lanes.count / 2; i++) {
        struct arena_lane *newer = list[i];
        list[i] = list[lanes.count - 1 - i];
        list[lanes.count - 1 - i] = newer;
    }
    return lanes;
}

/* A child that has called exec keeps its ID, and its lane in its parent's arena. */
static bool has_left_arena(uint32_t pid)
{
    char name[ARENA_NAME_SIZE];

    if (SYSCALL(kill, pid, 0) == -ESRCH)
        return true;
    arena_file_name(arena->id, name);
    char *maps = file_text(format_string("/proc/%u/maps", pid));
    bool has_left = maps && maps[0] && !strstr(maps, name);
    free(maps);
    return has_left;
}

struct table running_lanes(struct zone *zone)
{
    struct verdict {
        uint64_t pid;
        bool is_known, has_left;
    };
    struct table verdicts = KEYED_TABLE(zone, struct verdict, is_known);
    struct table all = all_lanes(zone);
    struct table running = LIST(zone, struct arena_lane *);

    EACH (struct arena_lane *const, lane, &all) {
        struct verdict *verdict = record_for_word(&verdicts, (*lane)->pid);
        if (!verdict->is_known)
            *verdict = (struct verdict){verdict->pid, true, has_left_arena((*lane)->pid)};
        if (!verdict->has_left)
            add_record(&running, lane);
    }
    return running.count ? running : all;
}
