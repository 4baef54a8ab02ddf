#include "summons.h"

#include "lib/base/guest.h"

struct summons summons;
/* The runtime's own references go past this name, so that they need no binding. */
extern struct summons exported_summons __asm__(SUMMONS_NAME)
    __attribute__((alias("summons"), visibility("default")));

static const void *server;

bool is_serving(void)
{
    return LOAD(server) == __builtin_thread_pointer();
}

void begin_serving(void)
{
    STORE(server, __builtin_thread_pointer());
    STORE(summons.server, (uint32_t)SYSCALL(getpid, 0));
}

void end_serving(void)
{
    STORE(server, NULL);
    STORE(summons.server, 0);
}

void await_server(void)
{
    enum { POLL_NS = 100000 };

    while (LOAD(summons.server) && !is_serving() && LOAD(summons.server) == SYSCALL(getpid, 0))
        sleep_ns(POLL_NS);
}

bool is_stray_copy(void)
{
    uint32_t owner = LOAD(summons.server) ? LOAD(summons.server) : LOAD(summons.pid);
    long pid = summons.serial && owner ? SYSCALL(getpid, 0) : -1;

    return pid >= 0 && pid != owner;
}

void adopt_filters(void)
{
    const struct sock_filter *steps = summons.filters.steps;

    for (size_t i = 0; i < summons.filters.count; steps += summons.filters.lengths[i++])
        guard_learn(steps, summons.filters.lengths[i]);
    guard_trust_thread();
    guard_doubt_threads(summons.wish.doubts_threads);
}

/* As at a module's door, the wait makes no system call. */
void ask_for_trust(void)
{
    struct arctally_door *door = &summons.door;
    uint64_t self = (uintptr_t)__builtin_thread_pointer();

    for (struct timespec now; guard_is_thread_in_doubt() && LOAD(door->lease_end);) {
        uint64_t nobody = 0;
        uint64_t admitted = LOAD(door->admitted);
        if (admitted - self <= 1) {
            STORE(door->admitted, 0);
            if (admitted == self)
                guard_trust_thread();
            break;
        }
        COMPARE_AND_SWAP(door->knock, nobody, self);
        ((int (*)(clockid_t, struct timespec *))door->clock)(CLOCK_REALTIME_COARSE, &now);
        if (!is_leased(door, now))
            break;
    }
    if (LOAD(door->knock) == self)
        COMPARE_AND_SWAP(door->knock, self, 0);
}
