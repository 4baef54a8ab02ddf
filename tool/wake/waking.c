#include "waking.h"

#include "admission.h"
#include "dismissal.h"
#include "mailbox.h"
#include "request.h"
#include "sandbox.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A new program's modules come fast, and an old one's seldom. */
enum { FIRST_SURVEY_PERIOD_NS = 2000000, LAST_SURVEY_PERIOD_NS = 1000000000 };

/* A process with no arena is still one of the profile's. */
static void count_without_arena(struct member *member, bool counts)
{
    struct total_summary *summary = member->recording->summary;

    if (counts == (member->counted_threads > 0))
        return;
    summary->threads -= member->counted_threads;
    member->counted_threads = counts ? (unsigned)max_of(member->process->thread_count, 1) : 0;
    summary->threads += member->counted_threads;
    summary->exited_processes = summary->processes += counts ? 1 : -1;
    member->recording->has_news = true;
}

void count_as_unwoken(struct member *member, bool is_unwoken)
{
    member->recording->summary->losses[LOSS_UNWOKEN] += is_unwoken - member->is_counted_unwoken;
    member->recording->has_news |= is_unwoken != member->is_counted_unwoken;
    member->is_counted_unwoken = is_unwoken;
}

void end_vigil(struct member *member)
{
    if (read_mailbox(&member->remote).vigil)
        MAILBOX_SET(&member->remote, vigil, 0);
    member->keeps_vigil = false;
}

static void refuse(struct member *member)
{
    member->phase = MEMBER_REFUSED;
    member->was_reported = false;
    count_without_arena(member, true);
    count_as_unwoken(member, true);
}

static void take_as_awake(struct member *member)
{
    member->phase = MEMBER_AWAKE;
    MAILBOX_SET(&member->remote, summons, member->summons);
    count_without_arena(member, false);
    count_as_unwoken(member, false);
    if (member->survey.arena) /* it may have ended already */
        record_for(&member->recording->arenas, &member->survey.arena);
    attend_to_threads(member);
    end_vigil(member);
}

/* A program that starts with this variable wakes itself, and should not be hurried. */
static bool is_waking_itself(const struct member *member, uint64_t now)
{
    return !member->is_initial && now - member->first_seen_ns <= NS_PER_SECOND &&
           has_environment_entry(live_thread(member->remote.pid), "ARCTALLY_DIR=/*");
}

static bool has_inherited_lease(const struct member *member)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, &member->survey.modules)
        if (!read_door(&member->remote, module->door, &door) || door.keeper != keeper_number() ||
            !door.lease_end || door.state == ARCTALLY_DOOR_HELD || door.admits_all)
            return false;
    const struct summons *summons = summons_of(member);
    return !summons || !summons->is_locked;
}

static bool fail_to_write(struct member *member)
{
    return fail(&member->obstacle, "its code cannot be written to: %s", strerror(errno));
}

/* One that is there before our lease is a parent's, or that of a command that was killed. This is
   also the first write to memory that the process itself may only read. */
static bool forget_wish_to_sleep(struct member *member)
{
    if (!member->remote.vdso)
        return fail(&member->obstacle, "it has no vDSO");
    return MAILBOX_SET(&member->remote, wants_sleep, false) || fail_to_write(member);
}

static void arm(struct member *member, uint64_t now)
{
    const struct remote *remote = &member->remote;
    struct table *modules = &member->survey.modules;
    struct guest_size size = {0};
    bool is_armed = has_inherited_lease(member);

    if (!member->keeps_vigil && !forget_wish_to_sleep(member)) {
        if (live_thread(remote->pid))
            refuse(member);
        return;
    }
    if ((!guest_prepare(&size, &member->obstacle) && !member->summons) ||
        !may_read_filters(remote->pid, &member->obstacle) || !store_descriptions(member) ||
        (!is_armed && !member_hold_doors(member))) {
        refuse(member);
        return;
    }
    if (!modules->count) {
        fail(&member->obstacle, "its dormant code has just been unloaded");
        return;
    }
    if (!is_armed && !arm_pads(remote, modules, true)) {
        fail_to_write(member);
        arm_pads(remote, modules, false);
        leave_doors(remote, modules, 0, ARCTALLY_DOOR_SHUT);
        if (live_thread(remote->pid))
            refuse(member);
        return;
    }
    member->phase = MEMBER_ARMED;
    if (member->keeps_vigil)
        note_lateness(member);
    member->keeps_vigil = true;
    begin_vigil(remote);
    admission_begin(member, size, max_of(now, clock_ns(CLOCK_MONOTONIC)));
    count_without_arena(member, true);
}

/* `ctl sleep` may come to a new child before its keeper does, and then takes over the leases. */
static bool was_put_to_sleep_unseen(const struct member *member, const struct summons *summons)
{
    return !member->is_initial && !member->armed_ns && summons && summons->is_dismissed &&
           !has_lease(member, keeper_number());
}

/* A child that was forked during its parent's waking would wait for their end as it exits. */
static void end_inherited_leases(const struct member *member)
{
    const struct summons *summons = summons_of(member);
    bool is_torn = summons && summons->server;

    if ((is_torn || is_awake(member)) && has_lease(member, keeper_number()) &&
        !shares_parents_memory(member))
        leave_doors(&member->remote, &member->survey.modules, is_torn ? 0 : member->summons,
                    ARCTALLY_DOOR_OPEN);
}

/* For one that was born awake. `ctl sleep` may have come and gone just before the lease is taken.
 */
static void adopt(struct member *member)
{
    forget_wish_to_sleep(member);
    take_as_awake(member);
    const struct summons *summons = summons_of(member);
    member->wants_sleep |= summons && summons->is_dismissed;
}

static void step_waiting(struct member *member, uint64_t now)
{
    if (!member_survey(member))
        return;
    end_inherited_leases(member);
    const struct summons *summons = summons_of(member);
    bool is_own = !summons || !summons->pid || summons->pid == (uint32_t)member->status.own_pid;

    if (is_own && is_awake(member) && is_in_recording(member) && !door_of_other_keeper(member))
        adopt(member);
    else if (!is_own)
        fail(&member->obstacle, "it is a fork of which the runtime had no notice");
    else if (is_awake(member) || door_of_other_keeper(member))
        fail(&member->obstacle, "it is awake already");
    else if (was_put_to_sleep_unseen(member, summons))
        member->phase = MEMBER_DISMISSED;
    else if (shares_parents_memory(member))
        fail(&member->obstacle, "it shares its parent's memory");
    else if (!is_waking_itself(member, now))
        arm(member, now);
}

static void start_over(struct member *member, uint64_t now)
{
    member->phase = MEMBER_WAITING;
    member->survey_due_ns = member->survey_period_ns = member->counted_threads = 0;
    member->first_seen_ns = now;
    member->is_initial = false;
}

/* While it is armed, admission_step hears the wish. */
static void step_vigil(struct member *member)
{
    if (awaits_reload(member))
        hear_wish_to_sleep(member);
    if (!(member->phase == MEMBER_ARMED || awaits_reload(member)) || !keep_vigil(&member->remote))
        end_vigil(member);
}

static void step_armed(struct member *member, uint64_t now)
{
    const struct remote *remote = &member->remote;
    enum admission result = admission_step(member, now);

    /* Its arena is about to count it. */
    if (result == ADMISSION_PENDING)
        count_without_arena(member, !member->has_request);
    if (result == ADMISSION_DONE) {
        attend_to_threads(member);
        leave_doors(remote, &member->survey.modules, member->summons, ARCTALLY_DOOR_OPEN);
        survey_again(member);
        take_as_awake(member);
    } else if (result != ADMISSION_PENDING) {
        struct failure obstacle = member->obstacle;
        settle_given_file(member, true);
        send_back_to_sleep(member);
        member->obstacle = obstacle;
        if (result == ADMISSION_FAILED)
            refuse(member);
        else
            start_over(member, now);
        if (member->survey.modules.count)
            end_vigil(member);
    }
}

/* A module that was loaded since is armed too. */
static void arm_new_modules(struct member *member)
{
    struct table known = member->survey.modules;
    struct zone zone = {0};
    struct survey survey;
    struct guest_size size = {0};
    struct arctally_door door;
    uint32_t kept = 0;

    survey_process(&survey, &member->remote, &zone);
    EACH (const struct dormant_module, module, &survey.modules)
        if (module->description && read_door(&member->remote, module->door, &door) &&
            !door.lease_end &&
            store_description(module->description, member->recording->directory, false))
            *(struct dormant_module *)table_at(&survey.modules, kept++) = *module;
    survey.modules.count = kept;
    if (kept && hold_doors(&member->remote, &survey.modules) && survey.modules.count) {
        arm_pads(&member->remote, &survey.modules, true);
        if (member->is_initial)
            note_lateness(member);
        checked(table_append(&known, survey.modules.records, survey.modules.count));
        member->survey.modules = known;
        guest_prepare(&size, &member->obstacle);
        admission_begin(member, size, member->armed_ns);
    }
    free(survey.arena_folder);
    zone_release(&zone);
}

void member_step(struct member *member, uint64_t now)
{
    bool is_due = now >= member->survey_due_ns;
    enum member_phase phase = member->phase;

    if (is_due) {
        member->survey_period_ns = min_of(
            max_of(2 * member->survey_period_ns, FIRST_SURVEY_PERIOD_NS), LAST_SURVEY_PERIOD_NS);
        member->survey_due_ns = now + member->survey_period_ns;
    }
    if (phase == MEMBER_WAITING && is_due)
        step_waiting(member, now);
    else if (phase == MEMBER_ARMED && is_due && member->is_open && !member->admitted_ns)
        arm_new_modules(member);
    else if (phase == MEMBER_ARMED)
        step_armed(member, now);
    else if (phase == MEMBER_AWAKE && !attend_to_threads(member))
        start_over(member, now);
    if (member->keeps_vigil)
        step_vigil(member);
    /* A process that was given its file can't save the description of a module that it loads. */
    const struct summons *summons =
        phase == MEMBER_AWAKE && member->phase == phase && is_due ? summons_of(member) : NULL;
    if (summons && summons->is_arena_given) {
        survey_again(member);
        store_descriptions(member);
    }
}

bool is_being_served(const struct member *member, uint64_t now)
{
    enum { PATIENCE_NS = 2000000000 };
    return member->phase == MEMBER_ARMED &&
           (!member->is_open || ((member->admitted_ns || member->has_request) &&
                                 now - member->admitted_ns < PATIENCE_NS));
}

bool is_settled(const struct member *member, uint64_t now)
{
    return member->survey_due_ns && !is_being_served(member, now);
}
