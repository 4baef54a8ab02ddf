#include "start.h"

#include "lib/base/footprint.h"
#include "lib/store/arena_file.h"
#include "lib/store/directory.h"
#include "lib/store/load.h"
#include "lib/store/run_state.h"
#include "runtime/arch/arch.h"
#include "runtime/control/regions.h"
#include "runtime/control/toggle.h"
#include "runtime/core/gate.h"
#include "runtime/core/messages.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/profile_directory.h"
#include "runtime/core/settings.h"
#include "runtime/count/instances.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/loader/objects.h"
#include "runtime/notices/watch.h"
#include "runtime/time/sampler.h"

#include <sys/auxv.h>

/* Returns the state in which the process starts. */
static enum switch_state open_store(uint64_t block_size, bool at_start_up)
{
    static struct failure failure;
    int directory = -1;

    if (settings.profile_path && settings.policy == RUN_REPLACE && settings.job &&
        run_awaits_rank(settings.profile_path, settings.job, settings.rank))
        settings.policy = RUN_JOIN;
    if (settings.profile_path)
        directory = run_begin(settings.profile_path, settings.policy, &failure);
    else
        fail(&failure, "the working directory is gone; set ARCTALLY_DIR");
    if (directory >= 0) {
        set_profile_directory(directory);
        profile_compact(directory);
    }

    int error = arena_create(directory, settings.profile_path, block_size);
    run_settle();
    if (!error)
        run_release();
    process.has_arena_file = !error;
    if (error && directory >= 0) {
        profile_mark_loss(directory, error);
        fail(&failure, "%s", error_text(error));
        blame(&failure, settings.profile_path);
    }
    enum switch_state state = error ? SWITCH_UNSET : run_state(directory);
    close_file(directory);
    if (error)
        say(at_start_up, arena ? "counting in memory only: " : "not profiling: ", failure.message);
    return state ? state : settings.first_state;
}

/* The arena is made before any description is read, so it is sized by the first module's code,
   which has a counter for about every 64 bytes. */
static uint64_t likely_block_size(const void *module)
{
    const struct object *object = loaded_object_at((uintptr_t)module);
    uint64_t start = 0;
    uint64_t end = 0;
    if (object)
        image_span(&object->image, PF_X, &start, &end);
    return (end - start) / 8;
}

bool process_start(const void *first_module, bool at_start_up)
{
    static bool has_tried;
    if (has_tried)
        return process.number != 0;
    has_tried = true;

    arch_init();
    footprint_begin(getauxval(AT_PAGESZ));
    process.executable = objects_init();
    if (!process.executable) {
        say(at_start_up, "not profiling: ", error_text(ENOMEM));
        return false;
    }
    settings_read(at_start_up);
    /* It starts in memory, from where process_restart takes it. */
    process.lacks_fork_handlers = process.is_asleep = summons.is_dismissed = is_serving();
    if (process.is_asleep)
        arena_create(-ENOENT, NULL, likely_block_size(first_module));
    enum switch_state state = process.is_asleep
                                  ? SWITCH_STOPPED
                                  : open_store(likely_block_size(first_module), at_start_up);
    if (!arena)
        return false;
    if (settings.classic_path != settings.profile_path)
        arena->flags |= ARENA_CLASSIC_BESIDE;
    arena->job = settings.job;
    process_state_init(state);
    regions_init();
    settings_export();
    process_learn_id();
    watch_c_library(NULL);
    object_mapping(process.executable);
    record_canonical_stubs(process.executable);
    fork_init();
    if (process.is_asleep)
        gate_close();
    else
        sampler_init(at_start_up);
    process_join_arena();
    toggle_init(at_start_up);
    summons.is_attached = summons.is_started = !process.is_asleep;
    return true;
}
