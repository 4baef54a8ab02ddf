#include "admission.h"

#include "mailbox.h"
#include "request.h"
#include "sandbox.h"
#include "tool/util/memory.h"

enum {
    /* A process that is busy has a thread at a door by then, and its others need not wait. */
    AJAR_NS = 2000000,
    LONGEST_AJAR_NS = 200000000,
    /* A thread that has not moved by then may have been taken away by a signal's handler. */
    ADMISSION_NS = 100000000,
    /* Threads may wait for this long in all with none at work, of which a slow look counts little.
     */
    LONGEST_STALL_NS = 500000000,
    LONGEST_LOOK_NS = 5000000,
};

static struct filter_set filters;

void admission_begin(struct member *member, struct guest_size size, uint64_t now)
{
    struct lease lease;

    member->armed_ns = now;
    member->admitted_ns = member->stalled_ns = 0;
    member->is_open = member->has_request = false;
    member->giving_error = 0;
    EACH (const struct dormant_module, module, &member->survey.modules) {
        if (!lease_find(&lease, &member->remote, module->door))
            continue;
        member->is_open |= lease.door.state == ARCTALLY_DOOR_OPEN;
        DOOR_SET(&lease, code_size, size.code);
        DOOR_SET(&lease, size, size.all);
        DOOR_SET(&lease, memory, lease.door.memory < 0 ? 0 : lease.door.memory);
        /* A fork has only one of its parent's threads. */
        forget_knock(&lease);
    }
    set_doors(&member->remote, &member->survey.modules,
              member->is_open ? ARCTALLY_DOOR_OPEN : ARCTALLY_DOOR_AJAR);
}

void hear_wish_to_sleep(struct member *member)
{
    member->was_asked_to_sleep |= read_mailbox(&member->remote).wants_sleep;
    member->wants_sleep |= member->was_asked_to_sleep;
}

static bool install(struct member *member, struct lease *lease)
{
    int64_t memory = lease->door.memory;

    if (memory < 0)
        return fail(&member->obstacle, "it cannot map memory for the runtime: %s",
                    error_text((int)memory));
    member->summons = guest_install(&member->remote, (uint64_t)memory);
    member->admitted_ns = 0;
    return (member->summons && MAILBOX_SET(&member->remote, summons, member->summons) &&
            DOOR_SET(lease, summons, member->summons)) ||
           fail(&member->obstacle, "the runtime cannot be written to its memory");
}

/* Those that have other filters than the first wait until it has done the work. */
static bool admit(struct member *member, struct lease *lease, uint64_t now)
{
    const struct arctally_door *door = &lease->door;
    struct guest_size size = {door->code_size, door->size};
    struct failure failure;

    if (!read_filters(member->remote.pid, door->knock, &filters, &failure) ||
        !filters_let_in(&filters, size, &failure)) {
        member->obstacle = failure;
        return member->has_request || !failure.message[0];
    }
    if (member->has_request && !are_filters_among(&filters, member->filters))
        return true;
    if (member->summons && !member->has_request) {
        member->has_request = request_waking(member, &filters);
        if (!member->has_request)
            return true;
    }
    if (member->summons && !door->summons)
        DOOR_SET(lease, summons, member->summons);
    DOOR_SET(lease, admitted, door->knock);
    member->admitted_ns = now;
    return true;
}

/* Returns false on failure. `is_served` says that the runtime is at work on the request. */
static bool tend_door(struct member *member, struct lease *lease, bool is_served, uint64_t now)
{
    const struct arctally_door *door = &lease->door;
    bool is_overdue = now - member->admitted_ns >= ADMISSION_NS;

    /* The door stays shut until the child has gone, which must not wake its parent's memory. */
    if (door->knock && !door->admitted && !is_served &&
        is_lent_to_child(member->remote.pid, door->knock)) {
        DOOR_SET(lease, has_lapsed, true);
        DOOR_SET(lease, state, ARCTALLY_DOOR_SHUT);
        return true;
    }
    if (door->state == ARCTALLY_DOOR_SHUT && !is_served) {
        if (member->is_open && door->has_lapsed)
            note_lateness(member);
        DOOR_SET(lease, has_lapsed, false);
        forget_knock(lease);
        DOOR_SET(lease, state, member->is_open ? ARCTALLY_DOOR_OPEN : ARCTALLY_DOOR_AJAR);
        return true;
    }
    if (!member->summons && door->summons)
        member->summons = door->summons;
    if (!member->summons && door->memory)
        return install(member, lease);
    if (door->admitted && is_overdue)
        forget_knock(lease);
    /* Until the runtime has bound itself, it can take only one thread. */
    return !door->knock || door->admitted || door->admits_all || !(is_served || is_overdue) ||
           admit(member, lease, now);
}

static enum admission conclude(struct member *member, int error)
{
    settle_given_file(member, !error);
    if (!error || error == -EALREADY)
        return ADMISSION_DONE;
    if (error == -EAGAIN)
        return ADMISSION_VOID;
    if (member->giving_error)
        fail(&member->obstacle,
             "it cannot reach the profile, nor be handed a file there (%s); choose a "
             "directory that it may write to",
             error_text(member->giving_error));
    else if (error == -ENOMEM)
        fail(&member->obstacle, "it cannot map memory for the runtime");
    else if (error == -ELIBBAD)
        fail(&member->obstacle, "its C library is not glibc 2.34 or later");
    else if (error == -EPERM && member->filters)
        fail(&member->obstacle, "its seccomp filter forbids the calls that make a profile");
    else
        fail(&member->obstacle, "it cannot write its profile: %s", error_text(error));
    return ADMISSION_FAILED;
}

/* A process that is stopped loses nothing by the wait. */
static bool has_stalled(struct member *member, bool is_waiting)
{
    uint64_t cpu_ns = is_waiting ? cpu_time_of(member) : 0;

    if (cpu_ns && member->waiting_cpu_ns)
        member->stalled_ns += min_of(cpu_ns - member->waiting_cpu_ns, LONGEST_LOOK_NS);
    member->waiting_cpu_ns = cpu_ns;
    return member->stalled_ns >= LONGEST_STALL_NS;
}

enum admission admission_step(struct member *member, uint64_t now)
{
    struct table *modules = &member->survey.modules;
    const struct summons *summons = member->has_request ? summons_of(member) : NULL;
    bool is_served = summons && summons->server, has_knock = false;
    struct lease lease;
    uint32_t kept = 0;

    hear_wish_to_sleep(member);
    if (summons && summons->answered == summons->serial)
        return conclude(member, summons_of(member) ? summons->error : -EAGAIN);
    if (summons && summons->socket)
        give_file(member, summons->socket - 1);
    if (summons && summons->awaits_name) {
        settle_given_file(member, true);
        SUMMONS_SET(&member->remote, member->summons, awaits_name, false);
    }
    EACH (const struct dormant_module, module, modules) {
        if (!lease_find(&lease, &member->remote, module->door))
            continue;
        *(struct dormant_module *)table_at(modules, kept++) = *module;
        has_knock |= lease.door.knock && lease.door.state != ARCTALLY_DOOR_SHUT;
        if (!tend_door(member, &lease, is_served, now))
            return ADMISSION_FAILED;
    }
    modules->count = kept;
    if (has_stalled(member, has_knock && !is_served)) {
        if (!member->obstacle.message[0])
            fail(&member->obstacle, "the seccomp filters of the thread that runs it are unknown");
        return ADMISSION_FAILED;
    }
    if (!member->is_open &&
        now - member->armed_ns >=
            (member->admitted_ns || member->has_request ? LONGEST_AJAR_NS : AJAR_NS)) {
        set_doors(&member->remote, modules, ARCTALLY_DOOR_OPEN);
        member->is_open = true;
    }
    return kept ? ADMISSION_PENDING : ADMISSION_VOID;
}

static bool has_known_filters(const struct member *member, uint64_t thread_pointer)
{
    struct failure ignored;
    return read_filters(member->remote.pid, thread_pointer, &filters, &ignored) &&
           are_filters_among(&filters, member->filters);
}

bool attend_to_threads(struct member *member)
{
    struct lease lease;

    if (!lease_runtime(&lease, &member->remote, runtime_door(member)))
        return false;
    hear_wish_to_sleep(member);
    uint64_t now = clock_ns(CLOCK_MONOTONIC), knock = lease.door.knock;
    if (knock && lease.door.admitted - knock > 1) {
        DOOR_SET(&lease, admitted, knock + !has_known_filters(member, knock));
        member->admitted_ns = now;
    } else if (lease.door.admitted && now - member->admitted_ns >= ADMISSION_NS) {
        forget_knock(&lease);
    }
    return true;
}
