#include "dismissal.h"

#include "lib/base/span.h"
#include "lib/base/sparse.h"
#include "lib/store/arena_file.h"
#include "lib/store/arena_reader.h"
#include "lib/store/directory.h"
#include "lib/store/liveness.h"
#include "lib/store/switches.h"
#include "request.h"
#include "tool/live/live.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <string.h>
#include <unistd.h>

struct visit {
    void (*job)(void *);
    void *data;
    const char *path;
};

static void join_and_visit(void *data)
{
    const struct visit *visit = data;
    struct failure ignored;

    if (arena_join(visit->path, true, &ignored))
        visit->job(visit->data);
}

/* Calls `job` with `arena` set, unless it can't be mapped. */
static void visit_arena(int directory, uint64_t id, void (*job)(void *), void *data)
{
    char name[ARENA_NAME_SIZE], path[64];

    arena_file_name(id, name);
    format_text(path, sizeof path, "/proc/self/fd/%u/%s", (unsigned)directory, name);
    survives_faults(join_and_visit, &(struct visit){job, data, path});
    arena_leave();
}

static bool has_pid(const struct arena_lane *lane, uint32_t pid)
{
    return lane->pid == pid;
}

static void count_out(void *data)
{
    const struct member *member = data;

    switches_obey((struct order){.state = SWITCH_STOPPED,
                                 .is_patient = true,
                                 .selects = has_pid,
                                 .argument = (uint32_t)member->status.own_pid});
    if (SUMMONS_SET(&member->remote, member->summons, is_dismissed, true))
        FETCH_ADD(arena->left_processes, 1);
}

bool send_back_to_sleep(struct member *member)
{
    const struct remote *remote = &member->remote;
    struct table *modules = &member->survey.modules;

    if (!modules->count && !member->summons)
        return true;
    if (!member_hold_doors(member))
        return false;
    member->summons = member->summons ? member->summons : find_summons(remote, modules);
    const struct summons *summons = summons_of(member);
    if (!summons || !summons->is_attached) {
        if (summons) /* a request to wake is void */
            SUMMONS_SET(remote, member->summons, answered, summons->serial);
        arm_pads(remote, modules, false);
        leave_doors(remote, modules, 0, ARCTALLY_DOOR_SHUT);
        return true;
    }
    if (!summons->is_dismissed && summons->pid == (uint32_t)member->status.own_pid) {
        int folder = member->survey.arena_folder
                         ? open_at(AT_FDCWD, member->survey.arena_folder, O_RDONLY | O_DIRECTORY)
                         : -1;
        if (folder >= 0)
            visit_arena(folder, member->survey.arena, count_out, member);
        close_file(folder);
    }
    SUMMONS_SET(remote, member->summons, is_dismissed, true);
    request_sleep(member);
    arm_pads(remote, modules, true);
    leave_doors(remote, modules, member->summons, ARCTALLY_DOOR_AJAR);
    return true;
}

bool is_sleep_pending(const struct member *member)
{
    const struct summons *summons = summons_of(member);
    return summons && summons->is_for_sleep && summons->answered != summons->serial;
}

bool has_slept_well(struct member *member)
{
    uint64_t address = find_summons(&member->remote, &member->survey.modules);
    const struct summons *summons = read_summons(&member->remote, address);
    int error = summons && summons->is_for_sleep && !summons->is_attached ? summons->error : 0;

    return !error ||
           fail(&member->obstacle, "it counts no more, but its code cannot be restored: %s",
                error_text(error));
}

bool conclude_sleep(struct member *member)
{
    const struct summons *summons = summons_of(member);

    /* The runtime has left the pads of a module that it never woke, or could not rewrite. */
    if (summons && !summons->is_attached)
        send_back_to_sleep(member);
    return has_slept_well(member);
}

static void look_for_counting_lane(void *is_found)
{
    struct zone zone = {0};
    struct table lanes = running_lanes(&zone);

    EACH (struct arena_lane *const, lane, &lanes)
        *(bool *)is_found |= (*lane)->control.state != SWITCH_STOPPED;
    zone_release(&zone);
}

static bool is_counted_in(int directory, uint64_t id)
{
    bool is_found = false;

    visit_arena(directory, id, look_for_counting_lane, &is_found);
    return is_found;
}

static void stop_all(void *unused)
{
    (void)unused;
    switches_obey((struct order){.state = SWITCH_STOPPED});
}

static bool is_sound(struct bytes copy, int directory, bool is_live)
{
    struct failure failure;
    struct tally tally;

    tally_init(&tally);
    tally.directory = directory;
    bool parses = arena_parse(&tally, copy, is_live, &failure);
    tally_release(&tally);
    return parses;
}

/* Its data is NULL if the header makes no sense. An arena with no home and no lock is dead. */
static struct bytes dead_copy(int fd, struct table *filled)
{
    struct arena_header header;
    struct failure failure;
    uint64_t size = 0;

    if (!read_file_start(fd, FILE_ARENA, &header, sizeof header, &size, &failure))
        return (struct bytes){0};
    header.used &= ~ARENA_SHRINKING;
    header.home = (struct arena_home){0};
    char *copy = header.used >= sizeof header && header.used <= min_of(size, ARENA_SIZE_LIMIT)
                     ? zone_take(filled->zone, header.used, 1)
                     : NULL;
    if (!copy || read_sparse(fd, copy, header.used, filled) != 0)
        return (struct bytes){0};
    return (struct bytes){memcpy(copy, &header, sizeof header), header.used};
}

static void write_copy(int directory, const char *name, struct bytes copy,
                       const struct table *filled)
{
    struct output output;

    output_begin(&output, filled->zone, directory, name);
    EACH (const struct span, span, filled) {
        output_skip_to(&output, span->start);
        output_write(&output, (const char *)copy.data + span->start, span->end - span->start);
    }
    output_skip_to(&output, copy.size);
    output_finish(&output);
}

/* Returns false if it is damaged. A copy can be torn by threads that have yet to fall asleep. */
static bool replace_by_copy(int directory, const char *name, int fd)
{
    enum { ATTEMPTS = 8 };
    bool is_replaced = false, is_readable = false;

    for (int attempt = 0; attempt < ATTEMPTS && !is_replaced; attempt++) {
        struct zone zone = {0};
        struct table filled = LIST(&zone, struct span);
        struct bytes copy = dead_copy(fd, &filled);
        is_replaced = copy.data && is_sound(copy, directory, false);
        if (is_replaced)
            write_copy(directory, name, copy, &filled);
        is_readable |=
            is_replaced || zone.exhausted || (copy.data && is_sound(copy, directory, true));
        zone_release(&zone);
    }
    return is_readable;
}

void seal_arena(int directory, uint64_t id, bool ends_all)
{
    char name[ARENA_NAME_SIZE];

    arena_file_name(id, name);
    int fd = open_at(directory, name, O_RDONLY | O_NOFOLLOW);
    bool is_over =
        fd < 0 || named_arena_liveness(directory, name) == DEAD || !is_counted_in(directory, id);
    if (!is_over && ends_all)
        visit_arena(directory, id, stop_all, NULL);
    if (fd >= 0 && (is_over || ends_all) && !replace_by_copy(directory, name, fd) &&
        unlinkat(directory, name, 0) == 0) {
        profile_mark_loss(directory, EBADMSG);
        print_message("warning: a process has damaged its part of the profile, which is left out");
    }
    close_file(fd);
}
