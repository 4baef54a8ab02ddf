#include "api.h"

#include "attach.h"
#include "lib/store/switches.h"
#include "runtime/control/dump.h"
#include "runtime/control/regions.h"
#include "runtime/control/requests.h"
#include "runtime/control/restart.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/settings.h"
#include "runtime/count/pads.h"
#include "runtime/lifecycle/threads.h"
#include "runtime/meters/metering.h"
#include "runtime/meters/meters.h"
#include "start.h"

#include <sys/auxv.h>

_Static_assert(ARCTALLY_KEY_OF_SERVE_ == ARCTALLY_KEY_OF_SERVE, "the public header has a copy");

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

    if (summons.is_dismissed && summons.is_attached) { /* the request to sleep is still pending */
        process_fall_asleep();
        STORE(summons.answered, summons.serial);
    }
    if (!chosen && process.is_asleep)
        chosen = settings.profile_path ? settings.profile_path : DEFAULT_PROFILE;
    const char *path = chosen ? absolute_path(chosen) : NULL;
    if (chosen && !path)
        return -ENOENT;
    int directory = path ? run_begin(path, RUN_JOIN, &failure) : -1;
    if (path && directory < 0)
        return -failure.error;
    process.is_summoned &= !process.is_asleep;
    int error = process.number
                    ? process_restart((struct arena_place){directory, path}, SWITCH_ON, mask)
                    : wake(path);
    if (!error)
        metering_begin(false);
    close_file(directory);
    run_settle();
    if (process.has_arena_file || error)
        run_release();
    return error;
}

static int start(const char *directory)
{
    if (directory && !directory[0])
        return ARCTALLY_INVALID;
    if (getauxval(AT_SECURE))
        return ARCTALLY_UNAVAILABLE;

    uint64_t mask = runtime_lock();
    bool was_dormant = !process.number || summons.is_dismissed;
    bool was_asked = was_started_by_request || process.is_summoned;
    int result =
        was_asked && is_started() ? ARCTALLY_ALREADY : outcome(start_locked(directory, &mask));
    was_started_by_request |= result == ARCTALLY_OK;
    if (result == ARCTALLY_OK) {
        settings_export();
        pads_wake_all();
    }
    runtime_unlock(mask);
    if (was_dormant && is_started()) {
        modules_wake(false);
        thread_enter_all();
    }
    return result;
}

static int stop(void)
{
    uint64_t mask = runtime_lock();
    int result = ARCTALLY_NOT_STARTED;

    if (is_started()) {
        int error = process_stop(&mask);
        result = outcome(error ? error : dump_classic_files(DUMP_ON_REQUEST));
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
    meters_follow_region(has_led_others());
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
    uint64_t guest = find_guest(ARCTALLY_KEY_OF_SERVE);

    if (guest)
        return ((arctally_server_ *)guest)(request, text, result);
    if (is_stray_copy())
        return ARCTALLY_UNAVAILABLE;
    if (request == ARCTALLY_START_)
        return start(text);
    if (request == ARCTALLY_STOP_)
        return stop();
    if (request == ARCTALLY_STATUS_)
        return serve_status(result);
    if (request >= ARCTALLY_REGION_BEGIN_ && request <= ARCTALLY_REGION_END_)
        return change_region(request, text);
    if (request == ARCTALLY_REGION_ITERATIONS_)
        return add_iterations(result);

    return serve_while_started(request, text, result);
}
