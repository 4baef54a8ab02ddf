#include "guard.h"

#include "basics.h"

#include <signal.h>
#include <string.h>

/* A filter's storage can't be mapped when it is needed, since an earlier one may forbid that. */
enum { MOST_FILTERS = 256, MOST_STEPS = 2 * BPF_MAXINSNS };

static struct filter filters[MOST_FILTERS];
static struct sock_filter steps[MOST_STEPS];
static uint32_t filters_taken;
static uint64_t steps_taken;

static struct filter *newest;
/* Stands in for those that find no room, and is never withdrawn. */
static struct filter overflow;
static bool has_overflowed, doubts_threads;

static int32_t under_way;

static _Thread_local struct {
    uint32_t first_foreign; /* the serial of the first filter that it can't have inherited, or 0 */
    bool is_in_child, is_trusted;
} own __attribute__((tls_model("initial-exec")));

#define NOT_BLOCKED (UINT64_C(1) << (SIGKILL - 1))

static bool allows(long number, const long *arguments)
{
    bool is_synchronized = false;

    for (const struct filter *filter = LOAD(newest); filter; filter = filter->older) {
        bool is_own = filter->installer == __builtin_thread_pointer();
        int state = LOAD(filter->state);
        if (state == FILTER_WITHDRAWN || (state == FILTER_ANNOUNCED && is_own))
            continue;
        /* Such a filter gives every thread all of its installer's earlier ones too. */
        is_synchronized |= filter->scope == FILTER_OF_PROCESS;
        bool binds = filter->scope == FILTER_OF_CHILD
                         ? is_own && own.is_in_child
                         : is_own || is_synchronized || filter->serial <= own.first_foreign - 1;
        if (binds && !filter_allows(filter->code, filter->length, number, arguments))
            return false;
    }
    return !LOAD(has_overflowed) && !guard_is_thread_in_doubt();
}

static void begin_call(void)
{
    __atomic_fetch_add(&under_way, 1, __ATOMIC_SEQ_CST);
}

static void end_call(void)
{
    FETCH_ADD(under_way, -1);
}

long guarded_call(long number, long a, long b, long c, long d, long e, long f)
{
    begin_call();
    long result = allows(number, (const long[]){a, b, c, d, e, f})
                      ? raw_syscall(number, a, b, c, d, e, f)
                      : -EPERM;
    end_call();
    return result;
}

bool may_call(long number)
{
    return allows(number, NULL);
}

bool may_call_with(long number, long a, long b, long c)
{
    return allows(number, (const long[SYSTEM_CALL_ARGUMENTS]){a, b, c});
}

uint64_t guarded_block(uint64_t signals)
{
    uint64_t previous = NOT_BLOCKED;

    begin_call();
    if (!may_call(SYS_rt_sigprocmask) || raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&signals,
                                                     (long)&previous, sizeof signals, 0, 0) != 0)
        end_call();
    return previous;
}

bool are_signals_blocked(uint64_t mask)
{
    return !(mask & NOT_BLOCKED);
}

void guarded_unblock(uint64_t mask)
{
    if (!are_signals_blocked(mask))
        return;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
    end_call();
}

static const struct sock_filter *keep_code(const struct sock_filter *code, size_t length)
{
    uint64_t first = code ? FETCH_ADD(steps_taken, length) : MOST_STEPS;
    return first + length <= MOST_STEPS ? memcpy(steps + first, code, length * sizeof *code) : NULL;
}

struct filter *guard_announce(const struct sock_filter *code, size_t length,
                              enum filter_scope scope)
{
    uint32_t index = FETCH_ADD(filters_taken, 1);
    if (index >= MOST_FILTERS) {
        STORE(has_overflowed, true);
        return &overflow;
    }

    struct filter *filter = &filters[index];
    filter->installer = __builtin_thread_pointer();
    filter->code = code ? keep_code(code, length) : NULL;
    filter->length = filter->code ? (uint32_t)length : 0;
    filter->scope = scope;
    filter->older = LOAD(newest);
    do
        filter->serial = filter->older ? filter->older->serial + 1 : 1;
    while (!COMPARE_AND_SWAP(newest, filter->older, filter));
    FENCE();
    return filter;
}

void guard_learn(const struct sock_filter *code, size_t length)
{
    for (const struct filter *filter = LOAD(newest); filter; filter = filter->older)
        if (filter->scope == FILTER_OF_PROCESS && LOAD(filter->state) == FILTER_IN_FORCE &&
            filter->length == length && memcmp(filter->code, code, length * sizeof *code) == 0)
            return;
    STORE(guard_announce(code, length, FILTER_OF_PROCESS)->state, FILTER_IN_FORCE);
}

void guard_doubt_threads(bool doubts)
{
    STORE(doubts_threads, doubts);
}

void guard_trust_thread(void)
{
    own.is_trusted = true;
}

bool guard_is_thread_in_doubt(void)
{
    return LOAD(doubts_threads) && !own.is_trusted;
}

struct filter *guard_newest(void)
{
    return LOAD(newest);
}

int guard_calls_under_way(void)
{
    return LOAD(under_way);
}

void guard_meet_thread(void)
{
    const struct filter *filter = LOAD(newest);
    own.is_trusted |= !LOAD(doubts_threads);
    if (!own.first_foreign)
        own.first_foreign = filter ? filter->serial + 1 : 1;
}

void guard_forget_parent(void)
{
    under_way = 0;
    own.is_in_child = false;
}

bool guard_is_in_child(void)
{
    return own.is_in_child;
}

void guard_set_in_child(bool is_in_child)
{
    own.is_in_child = is_in_child;
}
