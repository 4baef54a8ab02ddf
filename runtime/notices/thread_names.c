#include "thread_names.h"

#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/thread.h"

#include <sys/prctl.h>

/* A thread with no lane has its name read when it gets one. */
static bool before_naming(struct detour *call, uint64_t *arguments)
{
    (void)call;
    (void)arguments;
    return is_own_profiled_process() && thread.lane;
}

/* The kernel is asked, since the call may have failed, cut the name short, or named another. */
static void after_naming(struct detour *call, const uint64_t *arguments)
{
    (void)call;
    (void)arguments;
    if (!gate_enter())
        return;
    if (thread.lane)
        SYSCALL(prctl, PR_GET_NAME, thread.lane->name);
    gate_leave();
}

const struct notice thread_name_notice = {before_naming, after_naming};
