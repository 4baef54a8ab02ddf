/* Where a thread enters the runtime that has come by an armed pad. It serves the keeper's request,
   or waits for the thread that does. It calls nothing of libc's that could take a lock. */
#include "api.h"
#include "attach.h"
#include "lib/base/footprint.h"
#include "runtime/arch/arch.h"
#include "runtime/control/dormant.h"
#include "runtime/control/given_file.h"
#include "runtime/control/requests.h"
#include "runtime/control/restart.h"
#include "runtime/core/inherited_filters.h"
#include "runtime/core/process.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/settings.h"
#include "runtime/count/pads.h"
#include "runtime/lifecycle/woken_calls.h"
#include "runtime/loader/dynamic.h"
#include "runtime/loader/guest_binding.h"
#include "runtime/meters/metering.h"
#include "runtime/notices/watch.h"
#include "start.h"

#include <string.h>
#include <sys/auxv.h>

enum { WORK_STACK_SIZE = 256 << 10 };

__attribute__((visibility("default"))) void
answer_door(struct arctally_door *door, const uint64_t *saved,
            bool is_admitted) __asm__(SUMMONS_ENTRY_NAME);

struct arrival {
    struct arctally_door *door;
    bool is_admitted;
    uint64_t mask;
};

static bool is_pending(void)
{
    return LOAD(summons.serial) != LOAD(summons.answered);
}

/* The keeper may be writing to the code behind a door that it holds. */
static void shut(struct arctally_door *door)
{
    uint8_t state = LOAD(door->state);

    if (state != ARCTALLY_DOOR_HELD)
        COMPARE_AND_SWAP(door->state, state, ARCTALLY_DOOR_SHUT);
}

/* The program may have asked for all future mappings to be locked before we came. */
static void keep_out_of_locked_memory(void)
{
    uint64_t start = 0, end = 0;
    uint64_t page = getauxval(AT_PAGESZ);
    uint64_t stack = (uintptr_t)__builtin_frame_address(0) / page * page;

    if (!has_locked_pages(stack, page))
        return;
    footprint_expect_locking();
    if (summons.is_guest) {
        struct module_image image = guest_image();
        image_span(&image, 0, &start, &end);
        SYSCALL(munlock, image.bias, end);
    }
}

static int restart_in_directory(enum switch_state state, uint64_t *mask)
{
    /* The path has to last, and this memory is never given back. */
    static const char *path;
    const struct wish *wish = &summons.wish;
    struct stat wanted = {.st_dev = wish->device, .st_ino = wish->inode};
    int fd = open_at(AT_FDCWD, wish->directory, O_RDONLY | O_DIRECTORY);

    if (!path || strcmp(path, wish->directory) != 0)
        path = absolute_path(wish->directory);
    int error = fd < 0 ? fd
                : !path || !is_open_file(fd, &wanted)
                    ? -ENOENT
                    : process_restart((struct arena_place){fd, path}, state, mask);
    close_file(fd);
    return error;
}

static int restart(uint64_t *mask)
{
    enum switch_state state = summons.wish.starts_off ? SWITCH_OFF : SWITCH_ON;

    if (summons.wish.directory[0] && restart_in_directory(state, mask) == 0)
        return 0;
    int file = process.is_asleep ? ask_for_file() : -ENOSPC;
    int error = file < 0 ? file : process_restart((struct arena_place){file, NULL}, state, mask);
    if (!error)
        await_name_of_file();
    return error;
}

static void attach_dormant_modules(void)
{
    struct zone zone = {0};
    struct table dormant = LIST(&zone, struct arctally_module *);

    for (struct object *object = all_objects(); object; object = object->next)
        if (object->attachment)
            object->attachment->was_woken_alone = false;
    pads_wake_all();
    list_dormant_modules(&dormant);
    EACH (struct arctally_module *const, module, &dormant)
        attach_or_say(*module, false);
    zone_release(&zone);
}

static int wake(uint64_t *mask)
{
    if (is_started())
        return -EALREADY;
    /* The program has loaded the runtime itself since the keeper looked. */
    if (summons.is_guest && !process.number && look_up_symbol(ARCTALLY_SERVE_NAME_))
        return -EAGAIN;
    tell_doors(!summons.filters.count && !summons.wish.doubts_threads);
    keep_out_of_locked_memory();
    watch_offer_entries((uintptr_t)serve, (uintptr_t)attach_module);
    if (summons.is_attached)
        process_fall_asleep();
    settings_read(false);
    if (!process_start((const void *)getauxval(AT_PHDR), false))
        return -ENOMEM;
    process.is_summoned = true;
    int error = restart(mask);
    if (error) {
        process_fall_asleep();
        return error;
    }
    metering_begin(false);
    attach_dormant_modules();
    if (summons.wish.doubts_threads || summons.filters.count)
        arena_reserve(false);
    note_loss(LOSS_SWITCHES, 1); /* calls were under way */
    tell_doors(true);
    return 0;
}

/* The calling thread runs the module's code, so that can't be unloaded meanwhile. */
static void wake_alone(struct object *object)
{
    size_t size = 0;

    for (const int32_t *distance = NULL;
         (distance = image_note(&object->image, ARCTALLY_NOTE_OWNER, ARCTALLY_NOTE_DORMANT,
                                distance, &size));)
        attach_or_say((struct arctally_module *)((char *)distance + *distance), false);
    if (object->attachment) {
        object->attachment->was_woken_alone = true;
        pads_wake(object->attachment);
    }
}

static const struct attachment *woken_module_of(const struct arctally_door *door)
{
    const struct object *object = is_started() ? object_at((uintptr_t)door) : NULL;
    const struct attachment *attachment = object ? LOAD(object->attachment) : NULL;

    return attachment && attachment->is_woken ? attachment : NULL;
}

/* A fork has a copy of its parent's request. */
static bool is_meant(const struct arrival *arrival)
{
    if (summons.is_for_sleep)
        return !process.pid || is_own_process();
    return arrival->is_admitted && SYSCALL(getpid, 0) == summons.wish.pid &&
           (!process.pid || is_own_process());
}

static void serve_locked(struct arrival *arrival)
{
    bool serves = is_pending() && is_meant(arrival);
    int error = loaded_begin_bypass() ? 0 : -ELIBBAD;

    if (serves && !error)
        error = !summons.is_for_sleep ? wake(&arrival->mask)
                : summons.is_attached ? process_fall_asleep()
                                      : 0;
    if (serves && summons.is_for_sleep)
        metering_end();
    struct object *object = is_started() && !woken_module_of(arrival->door)
                                ? loaded_object_at((uintptr_t)arrival->door)
                                : NULL;
    if (object)
        wake_alone(object);
    loaded_end_bypass();
    if (!woken_module_of(arrival->door))
        shut(arrival->door);
    if (serves) {
        summons.error = error;
        STORE(summons.answered, summons.serial);
    }
}

static void serve_arrival(void *data)
{
    struct arrival *arrival = data;

    if (!runtime_lock_briefly())
        return;
    if (LOAD(arrival->door->state) >= ARCTALLY_DOOR_AJAR) {
        begin_serving();
        serve_locked(arrival);
        end_serving();
    }
    runtime_release();
}

/* It would fail again at each call. A request to sleep is left for the next keeper. */
static void give_up(const struct arrival *arrival)
{
    if (!runtime_lock_briefly())
        return;
    shut(arrival->door);
    if (is_pending() && !summons.is_for_sleep && is_meant(arrival)) {
        summons.error = -ENOMEM;
        STORE(summons.answered, summons.serial);
    }
    runtime_release();
}

/* The thread's own stack may be a fiber's. */
static void serve_on_own_stack(struct arrival *arrival)
{
    arrival->mask = block_signals();
    char *stack = are_signals_blocked(arrival->mask) ? map_memory(WORK_STACK_SIZE) : NULL;

    if (stack) {
        call_on_stack(serve_arrival, arrival, stack + WORK_STACK_SIZE);
        unmap(stack, WORK_STACK_SIZE);
    } else if (are_signals_blocked(arrival->mask)) {
        give_up(arrival);
    }
    restore_signals(arrival->mask);
}

/* A thread whose filters are in doubt can't restore the code. If no other comes to do that soon,
   the pads have to be cheap. */
static void pass_by(struct arctally_door *door)
{
    enum { MOST_PASSES = 1 << 16 };
    static uint32_t passes;

    if (FETCH_ADD(passes, 1) % MOST_PASSES == MOST_PASSES - 1)
        shut(door);
}

void answer_door(struct arctally_door *door, const uint64_t *saved, bool is_admitted)
{
    if (summons.is_guest && !bind_guest())
        return;
    if (is_admitted)
        adopt_filters();
    if ((LOAD(summons.server) && LOAD(door->state) != ARCTALLY_DOOR_OPEN) || guard_is_in_child())
        return;
    if (summons.is_for_sleep && guard_is_thread_in_doubt()) {
        pass_by(door);
        return;
    }
    if (is_stray_copy()) {
        shut(door);
        return;
    }
    if (is_pending() || !woken_module_of(door))
        serve_on_own_stack(&(struct arrival){door, is_admitted, 0});

    const struct attachment *attachment = woken_module_of(door);
    if (attachment)
        count_arrival(attachment, saved);
}

/* A runtime that is linked in starts before the program's libraries, whose constructors may already
   install a filter. A guest runs no constructor. */
__attribute__((constructor)) static void begin(void)
{
    if (find_guest(ARCTALLY_KEY_OF_SERVE))
        return;
    inherit_filters();
    footprint_begin(getauxval(AT_PAGESZ));
    loaded_init();
    summons.entry = (uintptr_t)answer_door;
    summons.version = SUMMONS_VERSION;
    uint64_t mask = runtime_lock();
    tell_doors(false);
    if (will_program_start())
        watch_c_library(NULL);
    runtime_unlock(mask);
}
