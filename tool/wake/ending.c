#include "ending.h"

#include "dismissal.h"
#include "lib/base/system.h"
#include "lib/store/directory.h"
#include "mailbox.h"
#include "outside_time.h"
#include "strays.h"
#include "tool/util/memory.h"
#include "waking.h"

#include <unistd.h>

enum { POLL_NS = 100000, PATIENCE_NS = 2000000000 };

/* A request that is under way has to end first, and may need a file for that. */
static void finish_serving(struct member *member)
{
    uint64_t start = clock_ns(CLOCK_MONOTONIC);

    for (uint64_t now = start;
         member->has_request && is_being_served(member, now) && now - start < PATIENCE_NS;
         sleep_ns(POLL_NS), now = clock_ns(CLOCK_MONOTONIC))
        member_step(member, now);
}

/* One that was never stepped may be a fork of one that was, or have woken itself. */
static bool is_ours(const struct roster *roster, struct member *member)
{
    if (is_counting(member)) {
        survey_again(member);
        return true;
    }
    if (!member_survey(member) || door_of_other_keeper(member) || shares_parents_memory(member))
        return false;
    const struct summons *summons = summons_of(member);
    if ((summons && summons->is_attached && summons->is_dismissed) ||
        has_lease(member, keeper_number()))
        return true;
    if (is_awake(member))
        return !member->is_born_asleep &&
               (roster->recording.directory < 0 || is_in_recording(member));
    return member->is_initial && roster->recording.directory < 0;
}

static bool name_failure(const struct member *member, struct failure *failure)
{
    return fail(failure, "process %d: %s", member->remote.pid, member->obstacle.message);
}

/* Returns how many have been sent. */
static size_t send_to_sleep(struct roster *roster, struct table *sent, struct failure *failure)
{
    size_t before = sent->count;

    EACH (member_pointer, at, &roster->members) {
        struct member *member = *at;
        if (member->phase == MEMBER_DISMISSED || !(member->wants_sleep || roster->is_ending))
            continue;
        finish_serving(member);
        bool is_sent = is_ours(roster, member);
        if (is_sent) {
            if (roster->recording.directory >= 0 && member->survey.arena)
                store_descriptions(member);
            if (!send_back_to_sleep(member) && !failure->message[0])
                name_failure(member, failure);
            add_record(sent, &member);
        }
        if (is_sent || member->keeps_vigil)
            end_vigil(member);
        member->phase = MEMBER_DISMISSED;
        member->wants_sleep = false;
    }
    return sent->count - before;
}

static bool has_running_thread(pid_t pid)
{
    struct zone zone = {0};
    struct table tids = list_threads(pid, &zone);
    struct thread_status status = {0};

    EACH (const uint64_t, tid, &tids)
        if (!status.is_running)
            read_status((pid_t)*tid, &status);
    zone_release(&zone);
    return status.is_running;
}

/* It is worth the wait as long as the runtime is at work, or a thread may be about to come. */
static void await_sleep(const struct member *member, uint64_t start)
{
    enum { RUNNING_NS = 20000000 };
    uint64_t first_cpu_ns = cpu_time_of(member);

    for (; is_sleep_pending(member) && clock_ns(CLOCK_MONOTONIC) - start < PATIENCE_NS;
         sleep_ns(POLL_NS)) {
        bool may_come = has_running_thread(member->remote.pid) &&
                        cpu_time_of(member) - first_cpu_ns < RUNNING_NS;
        const struct summons *summons = summons_of(member);
        if (!may_come && !(summons && summons->is_locked))
            return;
    }
}

static void seal_arenas(struct roster *roster, const struct table *sent)
{
    struct recording *recording = &roster->recording;

    EACH (member_pointer, member, sent) {
        const struct survey *survey = &(*member)->survey;
        int folder = survey->arena_folder && !(roster->is_ending && is_in_recording(*member))
                         ? open_at(AT_FDCWD, survey->arena_folder, O_RDONLY | O_DIRECTORY)
                         : -1;
        if (folder >= 0)
            seal_arena(folder, survey->arena, false);
        else if (survey->arena)
            record_for(&recording->arenas, &survey->arena);
        close_file(folder);
    }
    EACH (const uint64_t, id, &recording->arenas)
        if (roster->is_ending)
            seal_arena(recording->directory, *id, true);
}

static void conclude_all(const struct table *sent, size_t first, struct failure *failure)
{
    uint64_t start = clock_ns(CLOCK_MONOTONIC);

    for (size_t i = first; i < sent->count; i++) {
        struct member *sleeper = *(struct member **)table_at(sent, i);
        await_sleep(sleeper, start);
        if (!conclude_sleep(sleeper) && !failure->message[0])
            name_failure(sleeper, failure);
    }
}

bool roster_dismiss(struct roster *roster, struct failure *failure)
{
    enum { MOST_ROUNDS = 8, FORK_NS = 1000000 };
    struct zone zone = {0};
    struct table sent = LIST(&zone, struct member *);
    bool has_profile = roster->recording.directory >= 0;

    failure->message[0] = '\0';
    if (has_profile)
        roster_sample(roster);
    if (roster->is_ending)
        roster_find_strays(roster);
    for (unsigned round = 0; round < MOST_ROUNDS && send_to_sleep(roster, &sent, failure); round++)
        roster_update(roster);
    conclude_all(&sent, 0, failure);
    /* A child that was forked under a lease would wait for its end at exit, and may only now
     * appear. */
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        size_t concluded = sent.count;
        sleep_ns(FORK_NS);
        roster_update(roster);
        if (!send_to_sleep(roster, &sent, failure))
            break;
        conclude_all(&sent, concluded, failure);
    }
    seal_arenas(roster, &sent);
    EACH (const struct listed, listed, &roster->outlook.subjects.threads)
        if (listed->thread->process->member &&
            listed->thread->process->member->phase == MEMBER_DISMISSED)
            stop_sampling(&roster->outlook, listed->thread);
    if (has_profile)
        roster_save(roster);
    zone_release(&zone);
    return !failure->message[0];
}

void roster_end_leases(struct roster *roster)
{
    EACH (member_pointer, at, &roster->members) {
        struct member *member = *at;
        uint64_t own_door = runtime_door(member);
        struct arctally_door door;
        if (member->phase == MEMBER_DISMISSED && member->summons &&
            remote_read(&member->remote, own_door, &door, sizeof door) &&
            door.keeper == keeper_number())
            SUMMONS_SET(&member->remote, member->summons, door.lease_end, 0);
    }
}

void roster_acknowledge(struct roster *roster)
{
    roster_end_leases(roster);
    EACH (member_pointer, at, &roster->members) {
        struct member *member = *at;
        if (member->phase != MEMBER_DISMISSED)
            continue;
        if (read_mailbox(&member->remote).wants_sleep)
            MAILBOX_SET(&member->remote, wants_sleep, false);
        remote_close(&member->remote);
    }
}

/* Returns whether the keeper has done it. `address` is of a door that it has leased, or 0 if it
   keeps a vigil. One that has died lets either run out. It may only be stopped, so the wish is left
   there. */
static bool ask_keeper(const struct member *member, uint64_t address)
{
    enum { POLL_NS = 200000, PATIENCE_SECONDS = 10 };
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    const struct remote *remote = &member->remote;
    struct arctally_door first = {0}, door;

    remote_read(remote, address, &first, sizeof first);
    MAILBOX_SET(remote, wants_sleep, true);
    for (; read_mailbox(remote).wants_sleep; sleep_ns(POLL_NS)) {
        bool has_run_out = address ? remote_read(remote, address, &door, sizeof door) &&
                                         door.keeper == first.keeper && door.lease_end &&
                                         !is_leased(&door, lease_clock())
                                   : read_mailbox(remote).vigil && !is_vigil_kept(remote);
        if (has_run_out || clock_ns(CLOCK_MONOTONIC) > deadline)
            return false;
    }
    return true;
}

bool put_to_sleep(pid_t pid, struct failure *failure)
{
    enum { ATTEMPTS = 5 };
    static struct roster roster;
    bool was_awake = false;

    roster_begin(&roster, (struct process_choice){&pid, 1, .command = getpid()});
    struct member *member = member_numbered(&roster, pid);
    if (!member)
        return fail(failure, "there is no process %d", pid);
    const enum member_phase first_phase = member->phase;
    /* The lease passes from the modules' doors to the runtime's as the process wakes, and a keeper
       may come upon a new child at any moment. */
    for (int attempt = 1;; attempt++) {
        bool is_reached = member_survey(member);
        bool has_vigil = attempt < ATTEMPTS && is_vigil_kept(&member->remote);
        uint64_t door = attempt < ATTEMPTS ? door_of_other_keeper(member) : 0;
        if (has_vigil && !door) {
            was_awake = true;
            ask_keeper(member, 0);
            continue;
        }
        if (!is_reached && !door)
            return was_awake || name_failure(member, failure);
        /* A keeper that was killed may have left its pads armed. */
        was_awake |= door || is_awake(member) || has_lease(member, 0);
        if (door && ask_keeper(member, door) && !is_awake(member) && !door_of_other_keeper(member))
            return has_slept_well(member) || name_failure(member, failure);
        if (door)
            continue;
        member->phase = first_phase;
        member->wants_sleep = true;
        bool is_done = roster_dismiss(&roster, failure);
        if (attempt == ATTEMPTS || !door_of_other_keeper(member))
            return is_done && (was_awake || fail(failure, "process %d is not awake", pid));
    }
}
