#include "runtime_lock.h"

#include "lib/base/guest.h"

static bool is_locked;

uint64_t runtime_lock(void)
{
    enum { PAUSE_NS = 50000 };
    uint64_t mask = block_signals();
    while (__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE))
        sleep_ns(PAUSE_NS);
    return mask;
}

void runtime_unlock(uint64_t mask)
{
    STORE(is_locked, false);
    restore_signals(mask);
}

void runtime_lock_forget_parent(void)
{
    is_locked = false;
}
