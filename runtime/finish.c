/* What happens at a normal exit. The profile is whole without any of it. */
#include "runtime/control/dump.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/count/blocks.h"
#include "runtime/lifecycle/threads.h"
#include "runtime/meters/heap.h"
#include "runtime/time/sampler.h"

#include <sys/prctl.h>

int register_atexit(void (*function)(void *), void *argument, void *module) __asm__("__cxa_atexit");

static void finish(void *unused)
{
    (void)unused;
    if (!is_own_profiled_process())
        return;

    struct arena_lane *lane = thread_lane();
    uint64_t mask = block_signals();
    if (lane) {
        SYSCALL(prctl, PR_GET_NAME, lane->name); /* a sample may have seen a passing one */
        sampler_finish(lane);
    }
    heap_note_end();
    blocks_save_from_memory();
    settings_refresh();
    if (dump_classic_files(DUMP_AT_EXIT) != 0)
        note_loss(LOSS_CLASSIC_FILES, 1);
    /* Other processes leave the lanes of the dead alone, since the next fork would adopt them. */
    blocks_release_unused(process.number == 1 || is_last_process());
    if (process_exit())
        arena_shrink();
    restore_signals(mask);
}

/* A handler that is registered while destructors run is called after the last of them. */
__attribute__((destructor)) static void schedule_finish(void)
{
    if (process.number && register_atexit(finish, NULL, NULL) != 0)
        finish(NULL);
}
