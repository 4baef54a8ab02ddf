#include "gate.h"

#include "lib/base/guest.h"
#include "lib/base/hash.h"

enum { STRIPES = 64, POLL_NS = 100000, POLLS = 10000 };

/* Threads are spread over cache lines, since an indirect call's slow path can be a busy one. */
static struct {
    _Alignas(64) int32_t inside;
    int32_t abandoned; /* those of them that the last closing gave up on */
} stripes[STRIPES];
static bool is_closed;

static int32_t *own_stripe(void)
{
    return &stripes[hash_word(0, (uintptr_t)__builtin_thread_pointer()) % STRIPES].inside;
}

bool gate_enter(void)
{
    __atomic_fetch_add(own_stripe(), 1, __ATOMIC_SEQ_CST);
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
    FETCH_ADD(*own_stripe(), -1);
}

/* The wait has a bound: a signal handler of the program's may have jumped out of a slow path,
   or cancelled its thread there. */
void gate_close(void)
{
    STORE(is_closed, true);
    FENCE();
    for (size_t i = 0, polls = 0; i < STRIPES; i++) {
        while (LOAD(stripes[i].inside) > stripes[i].abandoned && polls++ < POLLS)
            sleep_ns(POLL_NS);
        int32_t inside = LOAD(stripes[i].inside);
        if (inside < stripes[i].abandoned || polls > POLLS)
            stripes[i].abandoned = inside;
    }
}

void gate_open(void)
{
    STORE(is_closed, false);
}

void gate_forget_parent(bool closes)
{
    for (size_t i = 0; i < STRIPES; i++)
        if (stripes[i].inside)
            stripes[i].inside = stripes[i].abandoned = 0;
    is_closed = closes;
}
