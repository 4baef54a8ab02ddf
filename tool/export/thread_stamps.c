#include "thread_stamps.h"

#include "lib/base/hash.h"
#include "tool/input/threads.h"
#include "tool/util/memory.h"

/* Any thread has many shorter waits for a CPU, and each would cut its whole stack in two. */
enum { SHORTEST_CPU_WAIT_NS = 500000 };

uint32_t node_of_stamp(const struct model *model, const struct stamp *stamp)
{
    const struct total_frame *frame = tally_frame(&model->profile->tally, stamp->frame);
    bool has_stack = frame->use != FRAME_OF_WAIT ||
                     tally_cause(&model->profile->tally, frame->cause).kind < WAIT_CPU;

    return has_stack ? model->node_of_frame[stamp->frame] : NO_INDEX;
}

static bool is_shown(const struct model *model, const struct stamp *stamp)
{
    const struct total_frame *frame = tally_frame(&model->profile->tally, stamp->frame);
    uint32_t node = node_of_stamp(model, stamp);

    if (frame->use == FRAME_OF_WAIT) {
        struct cause cause = tally_cause(&model->profile->tally, frame->cause);
        /* The first explains another thread's wait, and the CPU's samples cover the second. */
        if (cause.is_holder || cause.kind == WAIT_RUNNING)
            return false;
        if (cause.kind == WAIT_CPU && stamp->nanoseconds < SHORTEST_CPU_WAIT_NS)
            return false;
    }
    return stamp->nanoseconds && stamp->length_ns && has_stamps(figure_of_frame(frame)) &&
           (node == NO_INDEX || has_reach(&model->nodes[node].figures, ON_STACK));
}

bool has_shown_stamps(const struct model *model)
{
    EACH (const struct stamp, stamp, &model->profile->tally.stamps)
        if (is_shown(model, stamp))
            return true;
    return false;
}

struct thread_key thread_key_of(const struct tally *tally, uint32_t origin, uint32_t tid)
{
    const struct total_thread *row = table_at(&tally->threads, origin);
    return (struct thread_key){hash_string(tally_host(tally, row)), row->pid, tid};
}

struct table stamps_by_thread(const struct model *model)
{
    struct tally *tally = &model->profile->tally;
    struct table threads = KEYED_TABLE(model_zone(model), struct stamped_thread, row);

    table_sort(&tally->stamps);
    EACH (const struct stamp, stamp, &tally->stamps) {
        if (!is_shown(model, stamp))
            continue;
        const struct total_thread *row = table_at(&tally->threads, stamp->origin);
        struct thread_key key = thread_key_of(tally, stamp->origin, stamp->tid);
        struct stamped_thread *thread = record_for(&threads, &key);
        if (!thread->row)
            thread->stamps = LIST(model_zone(model), struct stamp);
        if (!thread->row || !is_several_threads(row))
            thread->row = row;
        add_record(&thread->stamps, stamp);
    }
    return threads;
}

const char *stamped_thread_name(const struct stamped_thread *thread)
{
    return is_several_threads(thread->row) || !thread->row->name[0]
               ? "thread"
               : printable_copy(thread->row->name, SIZE_MAX);
}
