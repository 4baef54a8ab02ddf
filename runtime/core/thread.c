#include "thread.h"

_Thread_local struct thread_state thread __attribute__((tls_model("initial-exec")));

static int64_t slot_of(const void *word)
{
    /* Letting GCC simplify the subtraction would give an instruction that linkers can't relax. */
    __asm__("" : "+r"(word));
    return (const char *)word - (const char *)__builtin_thread_pointer();
}

int64_t thread_counter_slot(uint32_t segment)
{
    return slot_of(&thread.deltas[segment]);
}

int64_t thread_block_slot(uint32_t segment)
{
    return slot_of(&thread.blocks[segment]);
}

int64_t thread_table_slot(void)
{
    return slot_of(&thread.table);
}
