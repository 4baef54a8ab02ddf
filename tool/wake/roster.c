#include "roster.h"

#include "lib/store/directory.h"
#include "lib/store/run_state.h"
#include "outside_time.h"
#include "request.h"
#include "tool/util/memory.h"
#include "waking.h"

#include <stdlib.h>

enum {
    /* How long a thread that is being served waits for the next step, and one that comes to a door;
       and how long it takes to notice anything else. */
    SERVING_PAUSE_NS = 20000,
    ARMED_PAUSE_NS = 1000000,
    PAUSE_NS = 5000000,
    SAMPLING_PERIOD_NS = 20000000,
    SAVING_PERIOD_NS = 250000000,
    /* Each kind of work rests for a multiple of its cost. */
    REST_PER_STEP = 4,
    REST_PER_SAMPLING = 20,
};

struct member *member_numbered(const struct roster *roster, pid_t pid)
{
    EACH (member_pointer, member, &roster->members)
        if ((*member)->remote.pid == pid)
            return *member;
    return NULL;
}

/* The child of a process that was put to sleep is asleep too. */
static void add_members(struct roster *roster, bool are_initial)
{
    EACH (const struct listed, listed, &roster->outlook.subjects.threads) {
        struct process *process = listed->thread->process;
        if (process->member)
            continue;
        const struct member *parent = member_numbered(roster, process->parent);
        process->member = member_new(&roster->recording, process, roster->outlook.now_ns);
        process->member->is_initial = are_initial;
        process->member->wants_sleep = parent && parent->phase == MEMBER_DISMISSED;
        process->member->is_born_asleep = process->member->wants_sleep;
        add_record(&roster->members, &process->member);
    }
}

static void drop_ended_members(struct roster *roster)
{
    uint32_t kept = 0;

    EACH (member_pointer, member, &roster->members)
        (*member)->has_threads = false;
    EACH (const struct listed, listed, &roster->outlook.subjects.threads)
        if (!listed->thread->has_ended && listed->thread->process->member)
            listed->thread->process->member->has_threads = true;
    EACH (member_pointer, at, &roster->members) {
        struct member *member = *at;
        /* Its last known thread may have started another. */
        if (member->has_threads ||
            subjects_add_threads(&roster->outlook.subjects, member->remote.pid)) {
            *(struct member **)table_at(&roster->members, kept++) = member;
            continue;
        }
        settle_given_file(member, true);
        member->process->member = NULL;
        member_free(member);
    }
    roster->members.count = kept;
}

void roster_update(struct roster *roster)
{
    roster->outlook.now_ns = clock_ns(CLOCK_MONOTONIC);
    subjects_update(&roster->outlook.subjects, roster->outlook.now_ns);
    add_members(roster, false);
}

void roster_begin(struct roster *roster, struct process_choice selection)
{
    *roster = (struct roster){.members = LIST(&roster->zone, struct member *)};
    roster->recording.directory = -1;
    roster->outlook.now_ns = clock_ns(CLOCK_MONOTONIC);
    roster->recording.summary = &roster->outlook.record.tally.summary;
    roster->recording.arenas = SET(&roster->zone, uint64_t);
    wait_record_init(&roster->outlook.record, unique_id(), -1);
    subjects_begin(&roster->outlook.subjects, selection);
    add_members(roster, true);
}

void roster_open(struct roster *roster, int directory)
{
    roster->outlook.record.directory = roster->recording.directory = directory;
    roster->outlook.record.epoch = profile_epoch(directory);
    roster->older_pids = list_numbers("/proc", &roster->zone);
}

void roster_save(struct roster *roster)
{
    struct wait_record *record = &roster->outlook.record;
    int directory = roster->recording.directory;

    int error = follow_reset(record) || roster->recording.has_news || record->amounts.count
                    ? wait_record_save(record, OUTSIDE_SUFFIX)
                    : 0;
    if (error && roster->is_ending)
        profile_mark_loss(directory, -error);
    roster->recording.has_news = roster->cannot_save = error != 0;
    roster->saved_ns = clock_ns(CLOCK_MONOTONIC);
}

void roster_sample(struct roster *roster)
{
    roster->outlook.now_ns = clock_ns(CLOCK_MONOTONIC);
    sample_from_outside(&roster->outlook, &roster->recording);
    drop_ended_members(roster);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    roster->sampling_due_ns =
        now + max_of(SAMPLING_PERIOD_NS, REST_PER_SAMPLING * (now - roster->outlook.now_ns));
}

uint64_t roster_step(struct roster *roster)
{
    uint64_t pause = PAUSE_NS, start = clock_ns(CLOCK_MONOTONIC);
    bool has_armed = false;

    roster_update(roster);
    EACH (member_pointer, at, &roster->members) {
        struct member *member = *at;
        bool is_new = member->phase == MEMBER_WAITING;
        /* Arming takes a while, in which the others' threads may come to wait. */
        if (member->wants_sleep || (is_new && has_armed)) {
            pause = member->survey_due_ns ? pause : 0;
            continue;
        }
        member_step(member, clock_ns(CLOCK_MONOTONIC));
        has_armed |= is_new && member->phase == MEMBER_ARMED;
        if (member->phase == MEMBER_ARMED || member->has_doubtful_threads)
            pause =
                min_of(pause, is_being_served(member, clock_ns(CLOCK_MONOTONIC)) ? SERVING_PAUSE_NS
                                                                                 : ARMED_PAUSE_NS);
    }
    uint64_t now = roster->outlook.now_ns = clock_ns(CLOCK_MONOTONIC);
    if ((roster->recording.has_news && !roster->cannot_save) ||
        now - roster->saved_ns >= SAVING_PERIOD_NS)
        roster_save(roster);
    if (pause <= SERVING_PAUSE_NS)
        return pause;
    if (now >= roster->sampling_due_ns)
        roster_sample(roster);
    return min_of(max_of(pause, REST_PER_STEP * (now - start)), SAMPLING_PERIOD_NS);
}
