/* The kernel says exactly how long a thread ran and how long it was runnable. The rest of its life
   it was blocked, and only the stacks of that time are sampled: what gathers between two sightings
   of the thread in a wait is shared equally between them. */
#include "rounds.h"

#include "arena_peek.h"
#include "blocked_calls.h"
#include "holders.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <stdlib.h>
#include <string.h>

/* A sighting explains no more than this many rounds. Time that the machine's host has taken also
   looks like blocked time, and would pile up on the next wait. */
enum { MOST_ROUNDS_PENDING = 8, LONGEST_NAMING_PERIOD_NS = 2000000000 };

/* Threads that queue for a lock share its holder, so that is looked at once in a round. */
struct last_holder {
    const struct process *process;
    uint64_t owner_word;
    uint32_t frame;
};

static void add_wait(struct rounds *rounds, struct sighting sighting, uint64_t nanoseconds,
                     uint64_t samples)
{
    record_time(&rounds->outlook.record, sighting.origin, sighting.frame, nanoseconds, samples);
    record_time(&rounds->outlook.record, sighting.origin, sighting.holder, nanoseconds, samples);
}

static void name_thread(struct rounds *rounds, struct thread *thread)
{
    struct total_thread *life = table_at(&rounds->outlook.record.lives, thread->life);

    thread->naming_period_ns =
        min_of(2 * thread->naming_period_ns + 1000000, LONGEST_NAMING_PERIOD_NS);
    thread->naming_due_ns = rounds->outlook.now_ns + thread->naming_period_ns;
    if (!thread->lane && life->arena == rounds->outlook.record.id)
        life->executable = thread->process->executable;
    look_at_name(thread, &rounds->outlook.record);
}

/* It was born within the last round, or earlier if it has run for longer. */
static void begin_life(struct rounds *rounds, struct thread *thread, uint64_t now)
{
    thread->life = record_life(&rounds->outlook.record, thread);
    thread->region_path = rounds->first_region;
    uint64_t age = thread->schedule.running_ns + thread->schedule.runnable_ns;

    /* The kernel's figures count from its birth, of which the recording has to know nothing. */
    if (thread->is_older ||
        (!rounds->outlook.subjects.selection.mark && age > now - rounds->started_ns)) {
        thread->accounted = thread->schedule;
        thread->accounted_ns = now - (thread->is_blocked ? rounds->length_ns : 0);
    } else {
        thread->accounted_ns = now - max_of(rounds->length_ns / 2, age);
    }
}

static void settle(struct rounds *rounds, struct thread *thread, struct sighting sighting,
                   uint64_t interval, bool has_moved)
{
    uint64_t pending = thread->pending_ns > 0 ? (uint64_t)thread->pending_ns : 0;
    uint64_t explained = min_of(pending, MOST_ROUNDS_PENDING * max_of(interval, rounds->length_ns));
    uint64_t earlier = thread->last_wait.frame == NO_INDEX ? 0 : explained / 2;

    thread->pending_ns -= (int64_t)pending;
    record_time(&rounds->outlook.record, sighting.origin, rounds->unseen, pending - explained, 0);
    add_wait(rounds, thread->last_wait, earlier, 0);
    add_wait(rounds, sighting, explained - earlier, 1);
    thread->last_wait = sighting;
    track_blocked_calls(
        &rounds->outlook, thread,
        (struct call_sighting){{rounds->outlook.record.now_ns, rounds->outlook.now_ns,
                                has_moved ? min_of(explained, rounds->length_ns) : explained,
                                sighting.frame, sighting.origin, (uint32_t)thread->own_tid},
                               .period_ns = rounds->length_ns,
                               .has_not_run = !has_moved});
}

/* Its end is taken to be half a round after it was last seen. */
static void end_life(struct rounds *rounds, struct thread *thread)
{
    if (thread->life == NO_INDEX)
        return;
    if (thread->calls)
        close_calls(thread->calls);
    peek_at_name(thread, &rounds->outlook.record);
    if (thread->is_off)
        return;
    struct sighting running = {record_origin(&rounds->outlook.record, thread), rounds->running,
                               NO_INDEX};
    uint64_t pending = thread->pending_ns > 0 ? (uint64_t)thread->pending_ns : 0;
    uint64_t explained = min_of(pending, 2 * rounds->length_ns);

    add_wait(rounds, thread->last_wait.frame == NO_INDEX ? running : thread->last_wait, explained,
             0);
    record_time(&rounds->outlook.record, running.origin, rounds->unseen, pending - explained, 0);
    add_wait(rounds, thread->was_blocked ? thread->last_wait : running, rounds->length_ns / 2, 0);
}

static uint32_t holder_for(struct rounds *rounds, const struct thread *thread,
                           struct last_holder *last)
{
    if (!thread->lock_owner)
        return NO_INDEX;
    if (last->process != thread->process || last->owner_word != thread->lock_owner)
        *last = (struct last_holder){thread->process, thread->lock_owner,
                                     look_at_holder(&rounds->outlook, thread)};
    return last->frame;
}

static void account(struct rounds *rounds, struct thread *thread, struct last_holder *last)
{
    struct wait_record *record = &rounds->outlook.record;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool has_moved = thread->life == NO_INDEX || !thread->is_blocked ||
                     thread->accounted.turns != thread->schedule.turns;

    if (thread->life == NO_INDEX)
        begin_life(rounds, thread, now);
    struct schedule before = thread->accounted;
    if (has_moved || thread->stamp != thread->process->stamp)
        peek_at_lane(thread, record);
    /* Another thread may name one that never moves. */
    if (now >= thread->naming_due_ns)
        name_thread(rounds, thread);

    uint64_t interval = now - thread->accounted_ns;
    uint64_t running = excess_over(thread->schedule.running_ns, before.running_ns);
    uint64_t runnable = excess_over(thread->schedule.runnable_ns, before.runnable_ns);
    if (!thread->schedule.turns && !thread->is_blocked)
        running = interval;
    thread->accounted = thread->schedule;
    thread->accounted_ns = now;
    if (thread->is_off) {
        thread->pending_ns = 0;
        thread->last_wait.frame = thread->last_wait.holder = NO_INDEX;
        return;
    }
    uint32_t origin = record_origin(&rounds->outlook.record, thread);
    record_time(record, origin, rounds->running, running, 0);
    record_time(record, origin, rounds->runnable, runnable, 0);
    thread->pending_ns += (int64_t)interval - (int64_t)(running + runnable);
    if (thread->is_blocked)
        settle(rounds, thread,
               (struct sighting){origin, thread->wait_frame, holder_for(rounds, thread, last)},
               interval, has_moved);
}

void rounds_begin(struct rounds *rounds, struct process_choice selection, int directory,
                  uint64_t id)
{
    struct wait_record *record = &rounds->outlook.record;
    const char *label = getenv("ARCTALLY_LABEL");

    subjects_begin(&rounds->outlook.subjects, selection);
    wait_record_init(record, id, directory);
    rounds->started_ns = rounds->outlook.now_ns = clock_ns(CLOCK_MONOTONIC);
    rounds->first_region = record_region(record, label ? label : "");
    rounds->first_origin = NO_INDEX;
    rounds->command = selection.pid_count ? selection.pids[0] : 0;
    rounds->running = record_stackless(record, PLACE_UNSAMPLED,
                                       (struct cause){.kind = WAIT_RUNNING, .object = ""});
    rounds->runnable =
        record_stackless(record, PLACE_UNSAMPLED, (struct cause){.kind = WAIT_CPU, .object = ""});
    rounds->unseen = record_stackless(
        record, PLACE_UNSAMPLED,
        (struct cause){.object = "waits too brief to see, or time that the host took"});
}

void run_round(struct rounds *rounds)
{
    struct outlook *outlook = &rounds->outlook;
    struct last_holder last = {0};
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    rounds->length_ns = now - outlook->now_ns;
    outlook->now_ns = now;
    outlook->round++;
    outlook->record.now_ns = clock_ns(CLOCK_REALTIME);
    subjects_update(&outlook->subjects, now);
    bool is_on = outlook->subjects.threads.count == 0;
    EACH (const struct listed, listed, &outlook->subjects.threads) {
        struct thread *thread = listed->thread;
        if (!thread->has_ended)
            look_at(outlook, thread);
        is_on |= !thread->is_off;
        if (thread->has_ended) {
            end_life(rounds, thread);
            thread->life = NO_INDEX;
            continue;
        }
        account(rounds, thread, &last);
        thread->was_blocked = thread->is_blocked;
        if (rounds->first_origin == NO_INDEX || thread->tid == rounds->command)
            rounds->first_origin = record_origin(&rounds->outlook.record, thread);
    }
    if (is_on && rounds->first_origin != NO_INDEX)
        record_look(&outlook->record, rounds->first_origin, rounds->length_ns);
}
