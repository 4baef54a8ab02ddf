#include "runtime_lock.h"

#include "lib/base/guest.h"
#include "summons.h"

enum { PAUSE_NS = 50000 };

static bool try_lock(void)
{
    return !__atomic_exchange_n(&summons.is_locked, true, __ATOMIC_SEQ_CST);
}

uint64_t runtime_lock(void)
{
    uint64_t mask = block_signals();
    while (!try_lock())
        sleep_ns(PAUSE_NS);
    return mask;
}

bool runtime_lock_briefly(void)
{
    enum { POLLS = 1000 };

    for (unsigned polls = 0; polls < POLLS; polls++) {
        await_server();
        if (try_lock())
            return true;
        sleep_ns(PAUSE_NS);
    }
    return false;
}

void runtime_release(void)
{
    STORE(summons.is_locked, false);
}

void runtime_unlock(uint64_t mask)
{
    runtime_release();
    restore_signals(mask);
}
