#include "restart.h"

#include "lib/store/arena_file.h"
#include "orders.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/profile_directory.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "runtime/count/known_modules.h"
#include "runtime/time/sampler.h"

/* Stops counting and sampling. The caller has to open the gate again. */
static int halt(void)
{
    gate_close();
    if (process_state() == SWITCH_STOPPED)
        return 0;
    if (thread.lane)
        sampler_finish(thread.lane);
    int error = process_obey((struct order){.state = SWITCH_STOPPED});
    sampler_stop();
    return error;
}

/* Returns the signals that this thread has to unblock. */
static uint64_t resume(void)
{
    uint64_t unblocked = sampler_restart();
    gate_open();
    return unblocked;
}

int process_stop(uint64_t *mask)
{
    int error = halt();
    if (error)
        *mask &= ~resume();
    gate_open();
    return error;
}

/* Takes this process to the run in `directory`, and leaves its counts so far behind. It must be
 * stopped, with the gate closed. */
static int move_to(int directory, const char *path)
{
    int error = known_modules_save(directory);
    process_set_left(false);
    if (!error)
        error = arena_move(directory, path, process.number);
    if (error)
        return error;
    process.number = 1;
    process.has_arena_file = true;
    set_profile_directory(directory);
    settings_choose_directory(path);
    settings_export();
    return switches_obey((struct order){.resets = true});
}

int process_restart(int directory, const char *path, uint64_t *mask)
{
    bool moves = directory >= 0 && !is_profile_directory(directory);
    enum switch_state before = process_state();

    if (before != SWITCH_STOPPED && !moves)
        return process_obey((struct order){.state = SWITCH_ON});
    int error = halt();
    if (!error && moves)
        error = move_to(directory, path);
    if (error && before == SWITCH_STOPPED) {
        gate_open();
        return error;
    }
    *mask &= ~resume();
    int result =
        process_obey((struct order){.state = error ? before : SWITCH_ON, .is_restart = true});
    return error ? error : result;
}
