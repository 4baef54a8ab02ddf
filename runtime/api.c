#include "api.h"

#include "lib/layout/counts.h"
#include "runtime/arch/arch.h"
#include "runtime/control/dump.h"
#include "runtime/control/reading.h"
#include "runtime/control/regions.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/count/modules.h"
#include "runtime/time/sampler.h"
#include "threads.h"

#include <string.h>
#include <sys/auxv.h>

static bool was_started_by_request;

static int outcome(int error)
{
    if (error)
        errno = -error;
    return error ? ARCTALLY_FAILED : ARCTALLY_OK;
}

static bool is_started(void)
{
    return process.number && process_state() != SWITCH_STOPPED;
}

/* Leaves the gate closed. */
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

/* `directory` is negative to stay in the same one. */
static int restart(int directory, const char *path, uint64_t *mask)
{
    bool moves = directory >= 0 && !is_profile_directory(directory);
    enum switch_state before = process_state();

    if (before != SWITCH_STOPPED && !moves)
        return process_obey((struct order){.state = SWITCH_ON});
    int error = halt();
    if (!error && moves)
        error = process_move(directory, path);
    if (error && before == SWITCH_STOPPED) {
        gate_open();
        return error;
    }
    *mask &= ~resume();
    int result =
        process_obey((struct order){.state = error ? before : SWITCH_ON, .is_restart = true});
    return error ? error : result;
}

static int wake(const char *path)
{
    if (path)
        settings_choose_directory(path);
    if (!process_start((const void *)getauxval(AT_PHDR), false))
        return -ENOMEM;
    return switches_obey((struct order){.state = SWITCH_ON});
}

static int start_locked(const char *chosen, uint64_t *mask)
{
    static struct failure failure;
    const char *path = chosen ? absolute_path(chosen) : NULL;

    if (chosen && !path)
        return -ENOENT;
    int directory = path ? run_begin(path, RUN_JOIN, &failure) : -1;
    if (path && directory < 0)
        return -failure.error;
    int error = process.number ? restart(directory, path, mask) : wake(path);
    close_file(directory);
    if (error && path && process.has_arena_file) /* it stays in the run that it was in */
        close_file(run_begin(settings.profile_path, RUN_JOIN, &failure));
    run_settle();
    return error;
}

static int start(const char *directory)
{
    if (directory && !directory[0])
        return ARCTALLY_INVALID;
    if (getauxval(AT_SECURE))
        return ARCTALLY_UNAVAILABLE;

    uint64_t mask = modules_lock();
    bool was_dormant = !process.number;
    int result =
        was_started_by_request ? ARCTALLY_ALREADY : outcome(start_locked(directory, &mask));
    was_started_by_request |= result == ARCTALLY_OK;
    modules_unlock(mask);
    if (was_dormant && process.number) {
        modules_wake(false);
        thread_enter_all();
    }
    return result;
}

static int stop(void)
{
    uint64_t mask = modules_lock();
    int result = ARCTALLY_NOT_STARTED;

    if (is_started()) {
        int error = halt();
        if (error)
            mask &= ~resume();
        gate_open();
        was_started_by_request &= error != 0;
        result = outcome(error ? error : dump_classic_files(DUMP_ON_REQUEST));
        arena_drop_pages();
    }
    modules_unlock(mask);
    return result;
}

static int turn(enum switch_state state)
{
    return process_state() == state ? ARCTALLY_ALREADY
                                    : outcome(process_obey((struct order){.state = state}));
}

static bool has_instrumented(const struct description *description, const char *symbol)
{
    for (size_t i = 0; i < description->function_count; i++)
        if (is_instrumented(&description->functions[i]) &&
            strcmp(description->strings + description->functions[i].name, symbol) == 0)
            return true;
    return false;
}

static int query(const char *symbol, uint64_t *calls)
{
    const struct known_module *module = known_modules();
    while (module && !has_instrumented(&module->description, symbol))
        module = module->next;
    if (!module)
        return ARCTALLY_NOT_FOUND;

    int directory = open_profile_directory();
    struct reading *reading = reading_open(directory, READ_PROCESS);
    close_file(directory);
    if (!reading)
        return outcome(-ENOMEM);
    EACH (const struct call, call, &reading->graph.calls)
        if (strcmp(graph_function(&reading->graph, call->callee)->symbol, symbol) == 0)
            *calls += call->count;
    reading_close(reading);
    return ARCTALLY_OK;
}

static int describe(struct arctally_status *status)
{
    status->state = !process.number           ? ARCTALLY_STATE_DORMANT
                    : !is_started()           ? ARCTALLY_STATE_STOPPED
                    : is_off(process_state()) ? ARCTALLY_STATE_OFF
                                              : ARCTALLY_STATE_ON;
    status->modules = attached_module_count();
    status->directory = process.has_arena_file ? settings.profile_path : NULL;
    return ARCTALLY_OK;
}

static int change_region(int request, const char *name)
{
    bool begins = request != ARCTALLY_REGION_END_;

    if (begins && (!name || !name[0]))
        return ARCTALLY_INVALID;
    if (is_started() && gate_enter()) {
        thread_lane();
        gate_leave();
    }

    uint64_t mask = modules_lock();
    int result = !is_started() ? ARCTALLY_NOT_STARTED
                 : begins ? outcome(region_begin(name, request == ARCTALLY_THREAD_REGION_BEGIN_))
                 : is_in_region() ? outcome(region_end())
                                  : ARCTALLY_NO_REGION;
    modules_unlock(mask);
    return result;
}

static int serve_started(int request, const char *text, void *result)
{
    if (request == ARCTALLY_RESET_ || request == ARCTALLY_QUERY_)
        __atomic_fetch_or(&arena->flags, ARENA_KEEPS_PROCESSES, __ATOMIC_RELEASE);
    switch (request) {
    case ARCTALLY_ON_:
        return turn(SWITCH_ON);
    case ARCTALLY_OFF_:
        return turn(SWITCH_OFF);
    case ARCTALLY_RESET_:
        return outcome(process_obey((struct order){.resets = true}));
    case ARCTALLY_DUMP_:
        return outcome(dump_classic_files(DUMP_ON_REQUEST));
    case ARCTALLY_SNAPSHOT_:
        return text && text[0] ? outcome(dump_snapshot(text)) : ARCTALLY_INVALID;
    case ARCTALLY_QUERY_:
        return text && text[0] && result ? query(text, result) : ARCTALLY_INVALID;
    default: /* from a newer header */
        return ARCTALLY_UNAVAILABLE;
    }
}

int serve(int request, const char *text, void *result)
{
    if (request == ARCTALLY_START_)
        return start(text);
    if (request == ARCTALLY_STOP_)
        return stop();
    if (request == ARCTALLY_STATUS_)
        return describe(result);
    if (request >= ARCTALLY_REGION_BEGIN_ && request <= ARCTALLY_REGION_END_)
        return change_region(request, text);

    uint64_t mask = block_signals();
    int answer = ARCTALLY_NOT_STARTED;
    if (gate_enter()) {
        answer = is_started() ? serve_started(request, text, result) : answer;
        gate_leave();
    }
    restore_signals(mask);
    return answer;
}

void pause_or_resume(int mode)
{
    int saved = errno;
    serve(mode ? ARCTALLY_ON_ : ARCTALLY_OFF_, NULL, NULL);
    errno = saved;
}
