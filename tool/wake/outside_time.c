/* The kernel says exactly how long a thread has run. That time is shared equally among the samples
   that have come meanwhile. */
#include "outside_time.h"

#include "event_ring.h"
#include "lib/base/system.h"
#include "lib/store/run_state.h"
#include "tool/observe/arena_peek.h"
#include "waking.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 16, LEAST_UNSAMPLED_NS = 10000000 };

static void record_unsampled(struct outlook *outlook, struct thread *thread)
{
    if (thread->pending_ns > 0)
        record_time(&outlook->record, record_origin(&outlook->record, thread),
                    record_running(&outlook->record, thread->process, NULL, 0),
                    (uint64_t)thread->pending_ns, 0);
    thread->pending_ns = 0;
}

void stop_sampling(struct outlook *outlook, struct thread *thread)
{
    if (thread->pending_ns >= LEAST_UNSAMPLED_NS)
        record_unsampled(outlook, thread);
    thread->pending_ns = 0;
    ring_close(thread->ring);
    thread->ring = NULL;
}

static void take_samples(struct outlook *outlook, struct thread *thread)
{
    static struct blocked_stack stack;
    struct member *member = thread->process->member;
    uint32_t frames[MOST_SAMPLES], count = 0, cpu = 0;

    look_at_process(outlook, thread);
    struct total_thread *life = table_at(&outlook->record.lives, thread->life);
    life->executable = thread->process->executable;
    while (count < MOST_SAMPLES && ring_take(thread->ring, &thread->process->map, &stack, &cpu))
        frames[count++] = record_running(&outlook->record, thread->process, &stack, cpu);
    for (uint32_t i = 0; i < count; i++)
        record_time(&outlook->record, record_origin(&outlook->record, thread), frames[i],
                    (uint64_t)thread->pending_ns / count, 1);
    if (!count)
        return;
    thread->pending_ns = 0;
    member->recording->summary->threads +=
        !thread->is_counted && !thread->lane && !member->counted_threads;
    thread->is_counted = true;
    if (member->phase == MEMBER_ARMED && !is_being_served(member, outlook->now_ns))
        count_as_unwoken(member, true);
}

static void account(struct outlook *outlook, struct recording *recording, struct thread *thread,
                    bool is_off)
{
    char text[96];
    uint64_t before = thread->accounted.running_ns;
    bool is_first = !thread->accounted_ns;

    thread->has_ended = !read_thread_file(thread, SCHEDULE_FILE, text, sizeof text) ||
                        (thread->tid == thread->process->pid && !is_alive(thread->tid));
    thread->accounted.running_ns = thread->has_ended ? before : strtoull(text, NULL, 10);
    thread->accounted_ns = outlook->now_ns;
    enum member_phase phase = thread->process->member->phase;
    if (thread->has_ended || phase == MEMBER_WAITING || phase == MEMBER_DISMISSED)
        stop_sampling(outlook, thread);
    if (is_first || thread->accounted.running_ns <= before || phase == MEMBER_WAITING ||
        phase == MEMBER_DISMISSED)
        return;

    meet_thread(thread, &outlook->record, NULL);
    peek_at_lane(thread, &outlook->record);
    if (thread->has_timer || thread->is_off || is_off) {
        thread->pending_ns = 0;
        stop_sampling(outlook, thread);
        return;
    }
    uint64_t period_ns = NS_PER_SECOND / (recording->rate ? recording->rate : DEFAULT_RATE);
    thread->pending_ns += (int64_t)(thread->accounted.running_ns - before);
    recording->summary->sample_period_ns = period_ns;
    if (thread->ring) {
        take_samples(outlook, thread);
    } else if (!thread->is_refused && !(thread->ring = ring_open(thread->tid, period_ns))) {
        thread->is_refused = thread->pending_ns >= LEAST_UNSAMPLED_NS && is_alive(thread->tid);
        recording->summary->losses[LOSS_NO_EVENT] += thread->is_refused;
    }
    if (thread->is_refused) {
        record_unsampled(outlook, thread);
        count_as_unwoken(thread->process->member, phase != MEMBER_AWAKE);
    }
}

/* One call tells whether any of its threads has run or ended. */
static bool has_run(struct outlook *outlook, struct member *member)
{
    struct process *process = member->process;
    uint64_t before = member->cpu_ns;

    if (member->sampled_round == outlook->round)
        return member->has_run;
    member->sampled_round = outlook->round;
    member->cpu_ns = cpu_time_of(member);
    member->has_run = !member->cpu_ns || member->cpu_ns != before;
    if (member->has_run && member->phase == MEMBER_AWAKE) {
        process->map.arena = member->survey.arena;
        peek_at_arena(process, outlook->record.directory, &outlook->subjects,
                      process->has_new_thread || process->arena.id != member->survey.arena);
        process->has_new_thread = false;
    }
    return member->has_run;
}

void sample_from_outside(struct outlook *outlook, struct recording *recording)
{
    bool is_off = run_state(outlook->record.directory) == SWITCH_OFF;

    outlook->round++;
    outlook->record.now_ns = clock_ns(CLOCK_REALTIME);
    EACH (const struct listed, listed, &outlook->subjects.threads) {
        struct thread *thread = listed->thread;
        if (!thread->has_ended && thread->process->member &&
            (has_run(outlook, thread->process->member) || !thread->accounted_ns))
            account(outlook, recording, thread, is_off);
    }
}
