#include "restart.h"

#include "lib/store/run_start.h"
#include "orders.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/profile_directory.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "runtime/count/known_modules.h"
#include "runtime/count/pads.h"
#include "runtime/time/sampler.h"

/* Stops counting and sampling. The caller has to open the gate again. */
static int halt(void)
{
    gate_close();
    bool is_stopped = process_state() == SWITCH_STOPPED;
    if (thread.lane && !is_stopped)
        sampler_finish(thread.lane);
    int error = is_stopped ? 0 : process_obey((struct order){.state = SWITCH_STOPPED});
    if (sampler_is_running()) {
        thread.sampler_memory = NULL;
        sampler_stop();
    }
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
    summons.is_started = error != 0;
    gate_open();
    return error;
}

int process_fall_asleep(void)
{
    halt();
    /* Unless the keeper has counted it out already. */
    if (!summons.is_dismissed)
        process_set_left(true);
    summons.is_dismissed = true;
    settings_withdraw();
    int error = pads_sleep_all();
    if (arena_withdraw(process.number) == 0)
        process.number = 1;
    run_release();
    process.is_asleep = true;
    process.counts_heap = false;
    process.has_arena_file = summons.is_attached = summons.is_started = false;
    return error;
}

/* Takes this process to another run, and leaves its counts so far behind. It must be stopped, with
 * the gate closed. */
static int move_to(struct arena_place place)
{
    int error = place.path ? known_modules_save(place.fd) : 0;
    process_set_left(false);
    if (!error)
        error = arena_move(place, process.number);
    if (error)
        return error;
    process.number = 1;
    process.has_arena_file = true;
    summons.is_arena_given = !place.path;
    set_profile_directory(place.path ? place.fd : -1);
    settings_choose_directory(place.path);
    settings_export();
    return switches_obey((struct order){.resets = true});
}

int process_restart(struct arena_place place, enum switch_state state, uint64_t *mask)
{
    bool moves = place.fd >= 0 && !is_profile_directory(place.fd);
    enum switch_state before = process_state();

    if (before != SWITCH_STOPPED && !moves)
        return process_obey((struct order){.state = state});
    int error = halt();
    if (!error && moves)
        error = move_to(place);
    if (error && before == SWITCH_STOPPED) {
        if (!process.is_asleep)
            gate_open();
        return error;
    }
    if (process.is_asleep) {
        process_learn_id();
        switch_set(&arena->common, state);
    }
    process.is_asleep = summons.is_dismissed = false;
    summons.is_attached = summons.is_started = true;
    *mask &= ~resume();
    int result = process_obey((struct order){.state = error ? before : state, .is_restart = true});
    return error ? error : result;
}
