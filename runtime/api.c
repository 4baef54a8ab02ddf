#include "api.h"

#include "attach.h"
#include "lib/store/switches.h"
#include "runtime/control/dump.h"
#include "runtime/control/regions.h"
#include "runtime/control/requests.h"
#include "runtime/control/restart.h"
#include "runtime/control/summons.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/settings.h"
#include "runtime/count/pads.h"
#include "runtime/lifecycle/threads.h"
#include "start.h"

#include <sys/auxv.h>

static bool was_started_by_request;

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
    int error = process.number ? process_restart(directory, path, mask) : wake(path);
    close_file(directory);
    if (error && path && process.has_arena_file) /* it stays in the run that it was in */
        close_file(run_begin(settings.profile_path, RUN_JOIN, &failure));
    run_settle();
    return error;
}

/* A thread that was summoned takes no sample here: a tick would cut short the call that it was in.
 */
static int start(const char *directory, bool is_summoned)
{
    if (directory && !directory[0])
        return ARCTALLY_INVALID;
    if (getauxval(AT_SECURE))
        return ARCTALLY_UNAVAILABLE;

    uint64_t mask = runtime_lock(), held = mask;
    bool was_dormant = !process.number;
    int result = was_started_by_request || (is_summoned && is_started())
                     ? ARCTALLY_ALREADY
                     : outcome(start_locked(directory, &mask));
    was_started_by_request |= result == ARCTALLY_OK;
    if (result == ARCTALLY_OK) {
        settings_export();
        pads_wake_all();
    }
    runtime_unlock(is_summoned ? held : mask);
    if (was_dormant && process.number)
        modules_wake(false);
    if (was_dormant && process.number && !is_summoned)
        thread_enter_all();
    if (result == ARCTALLY_OK && is_summoned)
        note_loss(LOSS_SWITCHES, 1); /* calls were under way */
    return result;
}

static int fall_asleep(void)
{
    settings_withdraw();
    return pads_sleep_all();
}

/* A summoned thread writes no classic files, since it has work of its own to do. */
static int stop(bool is_summoned)
{
    uint64_t mask = runtime_lock();
    int result = ARCTALLY_NOT_STARTED;

    if (is_started()) {
        int error = process_stop(&mask);
        was_started_by_request &= error != 0;
        result = outcome(error         ? error
                         : is_summoned ? fall_asleep()
                                       : dump_classic_files(DUMP_ON_REQUEST));
        arena_drop_pages();
    }
    runtime_unlock(mask);
    return result;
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

    uint64_t mask = runtime_lock();
    int result = !is_started() ? ARCTALLY_NOT_STARTED
                 : begins ? outcome(region_begin(name, request == ARCTALLY_THREAD_REGION_BEGIN_))
                 : is_in_region() ? outcome(region_end())
                                  : ARCTALLY_NO_REGION;
    runtime_unlock(mask);
    return result;
}

static int add_iterations(const uint64_t *count)
{
    uint64_t mask = runtime_lock();
    int result = !is_started()    ? ARCTALLY_NOT_STARTED
                 : is_in_region() ? ARCTALLY_OK
                                  : ARCTALLY_NO_REGION;
    if (result == ARCTALLY_OK)
        region_add_iterations(*count);
    runtime_unlock(mask);
    return result;
}

int serve(int request, const char *text, void *result)
{
    if (request == ARCTALLY_REQUEST_WAKE || request == ARCTALLY_REQUEST_SLEEP) {
        int answer = request == ARCTALLY_REQUEST_WAKE ? start(text, true) : stop(true);
        summons_honour_signals(result);
        return answer;
    }
    if (request == ARCTALLY_START_)
        return start(text, false);
    if (request == ARCTALLY_STOP_)
        return stop(false);
    if (request == ARCTALLY_STATUS_)
        return serve_status(result);
    if (request >= ARCTALLY_REGION_BEGIN_ && request <= ARCTALLY_REGION_END_)
        return change_region(request, text);
    if (request == ARCTALLY_REGION_ITERATIONS_)
        return add_iterations(result);

    return serve_while_started(request, text, result);
}
