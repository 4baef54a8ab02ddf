#include "gate.h"

#include "lib/base/guest.h"
#include "lib/base/hash.h"

enum { STRIPES = 64, POLL_NS = 100000, POLLS = 10000 };

/* Threads are spread over cache lines, since an indirect call's slow path can be a busy one. */
static struct stripe {
    _Alignas(64) int32_t inside;
    int32_t abandoned; /* those of them that a closing has waited for in vain */
} stripes[STRIPES];
static bool is_closed;

static struct stripe *own_stripe(void)
{
    return &stripes[hash_word(0, (uintptr_t)__builtin_thread_pointer()) % STRIPES];
}

bool gate_enter(void)
{
    __atomic_fetch_add(&own_stripe()->inside, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&is_closed, __ATOMIC_SEQ_CST))
        return true;
    gate_leave();
    return false;
}

bool gate_is_closed(void)
{
    return LOAD(is_closed);
}

void gate_leave(void)
{
    struct stripe *stripe = own_stripe();
    int32_t inside = FETCH_ADD(stripe->inside, -1) - 1;

    if (inside < LOAD(stripe->abandoned))
        STORE(stripe->abandoned, inside);
}

/* The wait has a bound: a signal handler of the program's may have jumped out of a slow path,
   or cancelled its thread there. */
void gate_close(void)
{
    int32_t fewest[STRIPES];
    bool is_empty = false;

    STORE(is_closed, true);
    FENCE();
    for (size_t polls = 0; !is_empty && polls < POLLS; polls++) {
        is_empty = true;
        for (size_t i = 0; i < STRIPES; i++) {
            int32_t inside = LOAD(stripes[i].inside);
            fewest[i] = polls && fewest[i] < inside ? fewest[i] : inside;
            is_empty &= fewest[i] <= LOAD(stripes[i].abandoned);
        }
        if (!is_empty)
            sleep_ns(POLL_NS);
    }
    for (size_t i = 0; !is_empty && i < STRIPES; i++)
        STORE(stripes[i].abandoned, fewest[i]);
}

void gate_open(void)
{
    STORE(is_closed, false);
}

void gate_forget_parent(bool closes)
{
    for (size_t i = 0; i < STRIPES; i++)
        if (stripes[i].inside || stripes[i].abandoned)
            stripes[i].inside = stripes[i].abandoned = 0;
    is_closed = closes;
}
