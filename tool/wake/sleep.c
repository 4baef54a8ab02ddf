#include "sleep.h"

#include "dismissal.h"
#include "ending.h"
#include "lib/base/system.h"

#include <unistd.h>

/* Returns whether the keeper has done it. One that has died leaves its lease to run out. */
static bool ask_keeper(const struct member *member, uint64_t address)
{
    enum { POLL_NS = 200000, PATIENCE_SECONDS = 10 };
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    struct arctally_door door;

    DOOR_SET(&member->remote, address, wants_sleep, true);
    for (; remote_read(&member->remote, address, &door, sizeof door) && door.wants_sleep;
         sleep_ns(POLL_NS))
        if ((door.lease_end && !is_leased(&door, lease_clock())) ||
            clock_ns(CLOCK_MONOTONIC) > deadline) {
            DOOR_SET(&member->remote, address, wants_sleep, false);
            return false;
        }
    return true;
}

/* A keeper that was killed may have left its pads armed. */
static bool has_abandoned_door(const struct member *member)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, &member->survey.modules)
        if (read_door(&member->remote, module->door, &door) && door.lease_end)
            return true;
    return false;
}

bool put_to_sleep(pid_t pid, struct failure *failure)
{
    enum { ATTEMPTS = 3 };
    static struct roster roster;
    bool was_awake = false;

    roster_begin(&roster, (struct process_choice){&pid, 1, .command = getpid()});
    struct member *member = member_numbered(&roster, pid);
    if (!member)
        return fail(failure, "there is no process %d", pid);
    /* The lease passes from the modules' doors to the runtime's as the process wakes. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!member_survey(member))
            return was_awake || fail(failure, "process %d: %s", pid, member->obstacle.message);
        uint64_t door = door_of_other_keeper(member);
        if (!door)
            break;
        was_awake = true;
        if (ask_keeper(member, door) && !is_awake(member) && !door_of_other_keeper(member))
            return has_slept_well(member) ||
                   fail(failure, "process %d: %s", pid, member->obstacle.message);
    }
    was_awake |= is_awake(member) || has_abandoned_door(member);
    member->wants_sleep = true;
    return roster_dismiss(&roster, failure) &&
           (was_awake || fail(failure, "process %d is not awake", pid));
}
