#include "holders.h"

#include "arena_peek.h"
#include "lib/base/hash.h"
#include "tool/record/tracee.h"

#include <pthread.h>

/* In a rwlock's first word. */
enum { WRITE_PHASE = 1, READER_SHIFT = 3 };

static struct blocked_stack held;

static struct cause holder_cause(const struct wait_record *record, const struct thread *waiter,
                                 bool is_estimate)
{
    struct cause cause = cause_of_frame(record, waiter->wait_frame);

    cause.is_holder = true;
    cause.holder_kind = WAIT_RUNNING;
    cause.is_estimate = is_estimate;
    return cause;
}

static uint32_t record_blocked(struct wait_record *record, const struct thread *holder,
                               struct cause cause)
{
    struct cause own = cause_of_frame(record, holder->wait_frame);

    cause.holder_kind = own.kind;
    cause.holder_object = own.object;
    return record_again(record, holder->wait_frame, cause);
}

/* Judging stacks has a cost, so it starts with a process's first wait for readers. */
static void begin_to_seek_readers(struct outlook *outlook, struct process *process)
{
    process->seeks_readers = true;
    EACH (const struct listed, listed, &outlook->subjects.threads)
        if (listed->thread->process == process)
            listed->thread->cause_due_ns = outlook->now_ns;
}

/* The likeliest readers so far, and one of them at random. */
struct choice {
    enum reading reading;
    uint64_t count;
    const struct thread *thread; /* NULL for the running one whose stack is `held` */
};

static void consider(struct choice *choice, const struct thread *thread, enum reading reading,
                     uint64_t round)
{
    if (!reading || reading < choice->reading)
        return;
    choice->count = reading > choice->reading ? 1 : choice->count + 1;
    choice->reading = reading;
    if (hash_word(round, choice->count) % choice->count == 0)
        choice->thread = thread;
}

/* A look has room for one holder, so several readers share the writer's time. */
static uint32_t look_at_reader(struct outlook *outlook, const struct thread *waiter)
{
    struct wait_record *record = &outlook->record;
    struct process *process = waiter->process;
    uint64_t lock = waiter->lock_owner - offsetof(pthread_rwlock_t, __data.__cur_writer);
    uint64_t watch = lock + offsetof(pthread_rwlock_t, __data.__wrphase_futex) + WATCH_OF_READERS;
    struct choice choice = {0};
    bool is_any_running = false;
    uint32_t state = 0;

    if (!tracee_read(waiter->tid, lock, &state, sizeof state) || (state & WRITE_PHASE) ||
        !(state >> READER_SHIFT))
        return NO_INDEX;
    if (!process->seeks_readers)
        begin_to_seek_readers(outlook, process);
    EACH (const struct listed, listed, &outlook->subjects.threads) {
        const struct thread *thread = listed->thread;
        if (thread->process != process || thread->has_ended)
            continue;
        is_any_running |= !thread->is_blocked;
        if (thread->is_blocked && thread->lock_owner != waiter->lock_owner)
            consider(&choice, thread, thread->reading, outlook->round);
    }
    if (is_any_running && peek_at_held_stack(process, watch, &held))
        consider(&choice, NULL, reading_of_stack(&process->map, &held, outlook->record.directory),
                 outlook->round);

    struct cause cause = holder_cause(record, waiter, true);
    if (choice.count)
        return choice.thread ? record_blocked(record, choice.thread, cause)
                             : record_stack(record, process, &held, cause);
    /* The latest sample may be of a running thread that is no reader. */
    const struct sighting *last = &waiter->last_wait;
    return is_any_running && last->frame == waiter->wait_frame && last->holder != NO_INDEX &&
                   cause_of_frame(record, last->holder).is_estimate
               ? last->holder
               : NO_INDEX;
}

uint32_t look_at_holder(struct outlook *outlook, const struct thread *waiter)
{
    struct wait_record *record = &outlook->record;
    pid_t owner = 0, still = 0;

    if (!waiter->lock_owner || !tracee_read(waiter->tid, waiter->lock_owner, &owner, sizeof owner))
        return NO_INDEX;
    if (!owner && cause_of_frame(record, waiter->wait_frame).kind == WAIT_RWLOCK)
        return look_at_reader(outlook, waiter);
    struct thread *holder = find_sibling(&outlook->subjects, waiter->process, owner);
    if (!holder || holder->has_ended)
        return NO_INDEX;
    look_at(outlook, holder);

    struct cause cause = holder_cause(record, waiter, false);
    if (holder->is_blocked)
        return tracee_read(waiter->tid, waiter->lock_owner, &still, sizeof still) && still == owner
                   ? record_blocked(record, holder, cause)
                   : NO_INDEX;
    return peek_at_held_stack(holder->process, waiter->lock_owner, &held)
               ? record_stack(record, holder->process, &held, cause)
               : record_stackless(record, PLACE_UNSAMPLED, cause);
}
