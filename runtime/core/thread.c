#include "thread.h"

#include "runtime/arch/arch.h"

#include <string.h>

_Thread_local struct thread_state thread __attribute__((tls_model("initial-exec")));

static int64_t spare_offset;
static size_t spare_size;

static int64_t offset_of(const void *word)
{
    /* Letting GCC simplify the subtraction would give an instruction that linkers can't relax. */
    __asm__("" : "+r"(word));
    return (const char *)word - (const char *)__builtin_thread_pointer();
}

void thread_live_in_control_block(int64_t offset, size_t size)
{
    spare_offset = offset;
    spare_size = size;
}

size_t thread_segment_count(void)
{
    uint64_t room = (uint64_t)(spare_offset - offset_of(thread.segments)) + spare_size;
    return spare_size ? min_of(ARENA_SEGMENTS, room / sizeof *thread.segments) : ARENA_SEGMENTS;
}

bool thread_may_keep_lane(uint64_t thread_pointer, const struct arena_lane *lane)
{
    if (!spare_size)
        return false;
    long result =
        compare_word(thread_pointer + (uint64_t)offset_of(&thread.lane), (uint32_t)(uintptr_t)lane);
    return result != -EAGAIN && result != -EFAULT;
}

void thread_clear_control_block(uint64_t thread_pointer)
{
    memset((char *)thread_pointer + spare_offset, 0, spare_size);
}

void thread_clear(void)
{
    memset(&thread, 0,
           (size_t)((char *)&thread.segments[thread_segment_count()] - (char *)&thread));
}

int64_t thread_counter_slot(uint32_t segment)
{
    return offset_of(&thread.segments[segment].delta) & SLOT_MASK;
}

int64_t thread_block_slot(uint32_t segment)
{
    return offset_of(&thread.segments[segment].block) & SLOT_MASK;
}

int64_t thread_table_slot(void)
{
    return offset_of(&thread.table) & SLOT_MASK;
}
