#include "notices.h"

#include "fork.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/thread.h"
#include "runtime/count/instances.h"
#include "runtime/count/modules.h"
#include "runtime/time/sampler.h"
#include "runtime/time/signal_notices.h"

#include <sched.h>

static void prepare_to_leave(void)
{
    if (!is_own_process())
        return;
    uint64_t mask = block_signals();
    if (thread.lane && process_state() != SWITCH_STOPPED)
        sampler_settle(thread.lane);
    for (struct object *object = all_objects(); object; object = object->next) {
        const struct attachment *attachment = LOAD(object->attachment);
        if (attachment)
            instance_refresh(attachment->instance, object, attachment->description);
    }
    process_set_left(true);
    restore_signals(mask);
}

static void serve_notice(int notice, uint64_t argument)
{
    switch (notice) {
    case ARCTALLY_BEFORE_SIGALTSTACK:
        sampler_before_stack_change();
        break;
    case ARCTALLY_AFTER_SIGALTSTACK:
        sampler_after_stack_change();
        break;
    case ARCTALLY_BEFORE_SIGACTION:
        sampler_before_action((int)argument);
        break;
    case ARCTALLY_AFTER_SIGACTION:
        sampler_after_action((int)argument);
        break;
    case ARCTALLY_BEFORE_LEAVING:
        prepare_to_leave();
        break;
    case ARCTALLY_AFTER_LEAVING:
        if (is_own_process())
            process_set_left(false);
        break;
    case ARCTALLY_BEFORE_CLONE: /* harmless if the parent waits, or the child has its own TLS */
        if (!(argument & (CLONE_VFORK | CLONE_SETTLS)))
            note_loss(LOSS_CLONES, 1);
        break;
    default: /* from a newer plugin */
        break;
    }
}

void take_notice(int notice, uint64_t argument)
{
    if (notice == ARCTALLY_BEFORE_FORK) {
        before_fork();
    } else if (notice == ARCTALLY_AFTER_FORK) {
        after_fork();
    } else if (gate_enter()) {
        serve_notice(notice, argument);
        gate_leave();
    }
}
