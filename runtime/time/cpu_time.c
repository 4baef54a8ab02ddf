#include "cpu_time.h"

#include "runtime/core/thread.h"
#include "sampler_memory.h"

static uint64_t process_clock_start_ns;
static uint64_t process_sampled_ns;

void cpu_time_reset(void)
{
    process_clock_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    process_sampled_ns = 0;
}

void cpu_time_add_sampled(uint64_t nanoseconds)
{
    FETCH_ADD(process_sampled_ns, nanoseconds);
}

/* After a costly sample the timer rests, which can be most of a short run. The time of an
 * unfinished rest goes to that sample. */
static void end_rest(struct arena_lane *lane)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t rested = min_of(now - min_of(now, thread.sampled_until_ns), thread.rest_ns);

    if (memory && rested && memory->walker.stack.depth &&
        sample_extend(lane, &memory->walker, rested))
        cpu_time_add_sampled(rested);
    thread.sampled_until_ns = max_of(now, thread.sampled_until_ns);
    thread.rest_ns = 0;
}

void cpu_time_settle(struct arena_lane *lane)
{
    end_rest(lane);
    uint64_t now = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (!now)
        return;
    uint64_t used = now - process_clock_start_ns;
    uint64_t sampled = __atomic_exchange_n(&process_sampled_ns, 0, __ATOMIC_ACQ_REL);
    process_clock_start_ns = now;
    if (used >= sampled)
        sample_add_special(lane, PLACE_UNSAMPLED, used - sampled);
    else
        sample_add_special(lane, PLACE_OVERCOUNTED, sampled - used);
}
