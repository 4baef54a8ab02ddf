#include "memory_limits.h"

#include "lib/base/footprint.h"
#include "lib/base/maps.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/thread.h"
#include "runtime/time/events.h"
#include "runtime/time/sampler_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

static void give_back_spare_room(size_t stack_size)
{
    uint64_t mask = runtime_lock();
    zone_release_spares();
    for (const struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane))
        if (lane->process == process.number && lane->sampler_memory)
            shorten_signal_stack((void *)lane->sampler_memory, stack_size);
    fit_own_stack(false);
    runtime_unlock(mask);
}

/* An event's tick could meet a full queue before the call has returned. The timer's next tick opens
   the event again, if there is room. The resource is setrlimit's first argument, and prlimit's
   second. */
static bool before_limit(struct detour *call, uint64_t *arguments)
{
    (void)call;
    if (!process.number || summons.is_dismissed)
        return false;
    if (((int)arguments[0] == RLIMIT_SIGPENDING || (int)arguments[1] == RLIMIT_SIGPENDING) &&
        is_own_process())
        events_close_all();
    return true;
}

static void after_limit(struct detour *call, const uint64_t *arguments)
{
    (void)arguments;
    if (!has_failed(call) && is_own_process())
        events_heed_limit();
    if (!has_failed(call) && memory_allowance() != RLIM_INFINITY && is_own_process())
        give_back_spare_room(signal_stack_size());
}

const struct notice limit_notice = {before_limit, after_limit};

struct locking {
    int flags; /* mlockall's */
    bool is_counting;
    uint64_t bytes;
};

/* Counts or locks what is not ours of one mapping. Pages without access fail to be filled, which
   mlockall ignores too. */
static bool lock_range(const struct mapped_range *range, void *data)
{
    struct locking *locking = data;

    for (uint64_t at = range->start; at < range->end && (int64_t)at > 0;) {
        struct span ours = footprint_after(at);
        uint64_t size = min_of(range->end, max_of(ours.start, at)) - at;
        if (locking->is_counting)
            locking->bytes += size;
        else if (locking->flags & MCL_ONFAULT)
            SYSCALL(mlock2, at, size, MLOCK_ONFAULT);
        else
            SYSCALL(mlock, at, size);
        at = ours.end;
    }
    return false;
}

/* The kernel refuses mlockall unless all mappings fit the limit, ours too. */
static bool lock_without_ours(int flags)
{
    struct locking locking = {flags, true, 0};

    if (!may_call(flags & MCL_ONFAULT ? SYS_mlock2 : SYS_mlock) ||
        maps_visit("self", lock_range, &locking) != 0 ||
        locking.bytes > resource_limit(RLIMIT_MEMLOCK))
        return false;
    locking.is_counting = false;
    return maps_visit("self", lock_range, &locking) == 0 &&
           (!(flags & MCL_FUTURE) || SYSCALL(mlockall, flags & ~MCL_CURRENT) == 0);
}

static bool before_lock_memory(struct detour *call, uint64_t *arguments)
{
    (void)arguments;
    if (!is_own_profiled_process())
        return false;
    call->kept[0] = (uint64_t)errno;
    give_back_spare_room(FRUGAL_SIGNAL_STACK);
    return true;
}

static void after_lock_memory(struct detour *call, const uint64_t *arguments)
{
    int flags = (int)arguments[0];

    if (has_failed(call) && errno == ENOMEM && lock_without_ours(flags)) {
        call->result = 0;
        errno = (int)call->kept[0];
    }
    if (has_failed(call))
        return;
    if (flags & MCL_FUTURE)
        footprint_expect_locking();
    for (struct span ours = footprint_after(0); ours.start < ours.end;
         ours = footprint_after(ours.end))
        SYSCALL(munlock, ours.start, ours.end - ours.start);
}

const struct notice lock_memory_notice = {before_lock_memory, after_lock_memory};
