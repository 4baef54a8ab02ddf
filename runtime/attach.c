#include "attach.h"

#include "runtime/control/dormant.h"
#include "runtime/control/requests.h"
#include "runtime/core/inherited_filters.h"
#include "runtime/core/messages.h"
#include "runtime/core/process.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/count/instances.h"
#include "runtime/count/modules.h"
#include "runtime/count/pads.h"
#include "runtime/count/stub_sets.h"
#include "runtime/lifecycle/threads.h"
#include "runtime/loader/dynamic.h"
#include "runtime/meters/metering.h"
#include "runtime/notices/watch.h"
#include "start.h"

#include <sys/auxv.h>

static void add_early_counters(const struct attachment *attachment, uint64_t delta)
{
    const struct arena_instance *instance = attachment->instance;
    const uint64_t *early = (const uint64_t *)(attachment->object->image.bias +
                                               attachment->description->info->counters);
    uint64_t *counters = (uint64_t *)(common_counters(instance) + delta);

    /* Only the lower half of each counter is the program's: the calls that loading the runtime
     * caused are counted in the upper half. */
    for (uint64_t i = 0; i < own_counter_count(attachment->description->info); i++)
        if ((uint32_t)early[i])
            FETCH_ADD(counters[i], (uint32_t)early[i]);
}

static void add_early_arcs(const struct arctally_module *module)
{
    const struct arctally_early_arc *arcs = module->early_arcs;

    for (size_t i = 0; arcs && i < ARCTALLY_EARLY_ARCS && arcs[i].site; i++)
        thread_add_arc((struct indirect_call){arcs[i].site, arcs[i].target}, arcs[i].count);
    if (module->early_arcs_lost)
        note_loss(LOSS_INDIRECT_CALLS, module->early_arcs_lost);
}

/* Adds the calls that the module counted before it was attached. */
static void add_early_counts(const struct arctally_module *module)
{
    const struct attachment *attachment = module->runtime_data;

    add_early_counters(attachment, thread_enter_module(module));
    for (size_t i = 0; descriptor_at(attachment, i); i++)
        add_early_arcs(descriptor_at(attachment, i));
}

bool attach_or_say(struct arctally_module *module, bool at_start_up)
{
    static const struct arctally_services services = {pause_or_resume};
    static struct failure failure; /* guarded by the lock */

    struct object *object = loaded_object_at((uintptr_t)module);
    bool is_new = !object || !module->runtime_data;
    if (object && is_new && object->link_map)
        watch_c_library(object->link_map);
    bool is_attached = object && is_new && module_attach(module, object, services, &failure);

    if (object)
        tell_door(&object->image, false);
    if (is_attached)
        pads_wake(module->runtime_data);
    if (is_attached && object->attachment->description->flow_count)
        meter_library_work(at_start_up);
    if (is_new && !is_attached)
        note_loss(LOSS_MODULES, 1);
    if (object && is_new && !is_attached) {
        blame(&failure, object->path);
        say(at_start_up, "not counting the calls of ", failure.message);
    }
    return is_attached;
}

static bool lock_and_attach(struct arctally_module *module, bool at_start_up)
{
    uint64_t mask = runtime_lock();
    bool is_attached = !summons.is_dismissed && attach_or_say(module, at_start_up);
    runtime_unlock(mask);
    return is_attached;
}

/* Pads count nothing until they are woken. Two of a module's constructors are always there: the
 * plugin's and the C library's. */
static bool has_missed_constructors(const struct attachment *attachment)
{
    return has_pads(attachment->description) && constructor_count(&attachment->object->image) > 2;
}

void modules_wake(bool at_start_up)
{
    struct zone zone = {0};
    struct table dormant = LIST(&zone, struct arctally_module *);

    uint64_t mask = runtime_lock();
    list_dormant_modules(&dormant);
    runtime_unlock(mask);
    /* Early counts are added only at start-up. After that they would be calls from before the
     * program asked for profiling. */
    EACH (struct arctally_module *const, module, &dormant) {
        int64_t slot = LOAD((*module)->counter_slot) & ~ARCTALLY_UNATTACHED_AARCH64;
        bool has_started = LOAD((*module)->indirect) != 0;
        if (!lock_and_attach(*module, at_start_up) || !at_start_up)
            continue;
        add_early_counts(*module);
        if (slot == ARCTALLY_ASLEEP_X86_64 || slot == ARCTALLY_ASLEEP_AARCH64 ||
            (has_started && has_missed_constructors((*module)->runtime_data)))
            note_loss(LOSS_ASLEEP, 1);
    }
    zone_release(&zone);
}

uint64_t find_guest(uint64_t key)
{
    int saved = errno;
    uint64_t entry = summons.is_guest || process.number ? 0 : getauxval(key);

    errno = saved;
    return entry;
}

void attach_module(struct arctally_module *module, int at_start_up)
{
    uint64_t guest = find_guest(ARCTALLY_KEY_OF_ATTACH);

    if (guest)
        ((void (*)(struct arctally_module *, int))guest)(module, at_start_up);
    if (guest || is_stray_copy())
        return;
    inherit_filters();
    thread_forget_local_delta(module);
    uint64_t mask = runtime_lock();
    bool is_first = !process.number;
    bool sleeps = (is_first || summons.is_dismissed) && stays_dormant(module);
    bool is_profiled = !sleeps && process_start(module, at_start_up);
    runtime_unlock(mask);

    if (is_profiled && lock_and_attach(module, at_start_up))
        add_early_counts(module);
    if (!is_profiled || !is_first)
        return;
    modules_wake(at_start_up);
    mask = runtime_lock();
    metering_begin(at_start_up);
    runtime_unlock(mask);
}
