#include "member.h"

#include "lib/store/directory.h"
#include "mailbox.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

struct member *member_new(struct recording *recording, struct process *process, uint64_t now)
{
    struct member *member = allocate(1, sizeof *member);

    member->recording = recording;
    member->process = process;
    member->remote = (struct remote){process->pid, .memory = -1};
    member->first_seen_ns = now;
    return member;
}

void member_free(struct member *member)
{
    remote_close(&member->remote);
    zone_release(&member->zone);
    free(member->survey.arena_folder);
    free(member->filters);
    free(member);
}

void survey_again(struct member *member)
{
    zone_release(&member->zone);
    free(member->survey.arena_folder);
    survey_process(&member->survey, &member->remote, &member->zone);
}

bool member_survey(struct member *member)
{
    member->summons = 0;
    if (!remote_open(&member->remote, &member->obstacle))
        return false;
    read_status(live_thread(member->remote.pid), &member->status);
    survey_again(member);
    member->summons = find_summons(&member->remote, &member->survey.modules);
    member->obstacle = member->survey.obstacle;

    const struct summons *summons = summons_of(member);
    if (member->summons && (!summons || summons->version != SUMMONS_VERSION)) {
        member->summons = 0;
        return fail(&member->obstacle, "it has the runtime of another release");
    }
    /* Its runtime counts what it loads next. */
    if (!member->survey.modules.count && is_awake(member))
        member->obstacle.message[0] = '\0';
    return !member->obstacle.message[0];
}

uint64_t door_of_other_keeper(const struct member *member)
{
    uint64_t own_door = runtime_door(member);

    /* A keeper has the board before its first door. */
    if (member->survey.board && is_leased_by_other(&member->remote, member->survey.board))
        return member->survey.board;
    EACH (const struct dormant_module, module, &member->survey.modules)
        if (is_leased_by_other(&member->remote, module->door))
            return module->door;
    return member->summons && is_leased_by_other(&member->remote, own_door) ? own_door : 0;
}

bool is_awake(const struct member *member)
{
    const struct summons *summons = summons_of(member);
    return summons && summons->is_started && !summons->is_dismissed;
}

bool member_can_be_woken(struct member *member)
{
    return member_survey(member) && (!(is_awake(member) || door_of_other_keeper(member)) ||
                                     fail(&member->obstacle, "it is awake already"));
}

/* The lock only keeps two commands that start at once from both taking the lease. */
bool member_hold_doors(struct member *member)
{
    enum { PATIENCE_MS = 100 };
    char *path = format_string("/proc/%d", member->remote.pid);
    int lock = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);

    free(path);
    lock_file(lock, LOCK_EX, PATIENCE_MS);
    bool is_free = !door_of_other_keeper(member);
    bool is_held = is_free && hold_doors(&member->remote, &member->survey.modules);
    close_file(lock);
    if (is_free && !is_held)
        leave_doors(&member->remote, &member->survey.modules, 0, ARCTALLY_DOOR_SHUT);
    return is_held || fail(&member->obstacle, "%s",
                           is_free ? "it was forked while its parent was being woken"
                                   : "another command is at work on it");
}

bool is_in_recording(const struct member *member)
{
    char name[ARENA_NAME_SIZE];

    arena_file_name(member->survey.arena, name);
    return member->survey.arena &&
           status_at(member->recording->directory, name, &(struct stat){0}) == 0;
}

/* As a child of vfork does, until it calls exec. */
bool shares_parents_memory(const struct member *member)
{
    struct remote parent = {member->status.parent, .memory = -1};
    struct failure ignored;
    uint16_t mark = (uint16_t)unique_id() | 1;

    if (!remote_open(&parent, &ignored))
        return false;
    bool is_marked = parent.vdso == member->remote.vdso && MAILBOX_SET(&member->remote, mark, mark);
    bool shares = is_marked && read_mailbox(&parent).mark == mark;
    if (is_marked)
        MAILBOX_SET(&member->remote, mark, 0);
    remote_close(&parent);
    return shares;
}

bool store_descriptions(struct member *member)
{
    EACH (const struct dormant_module, module, &member->survey.modules)
        if (module->description &&
            !store_description(module->description, member->recording->directory,
                               member->status.user == geteuid()))
            return fail(&member->obstacle,
                        "one of its modules has the build ID of another in the profile");
    return true;
}

bool has_lease(const struct member *member, uint32_t keeper)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, &member->survey.modules)
        if (read_door(&member->remote, module->door, &door) && door.lease_end &&
            (!keeper || door.keeper == keeper))
            return true;
    return false;
}

void note_lateness(struct member *member)
{
    member->recording->summary->losses[LOSS_LATE] += !member->was_late;
    member->recording->has_news = member->was_late = true;
}

uint64_t cpu_time_of(const struct member *member)
{
    clockid_t clock = 0;
    return clock_getcpuclockid(member->remote.pid, &clock) == 0 ? clock_ns(clock) : 0;
}
