#include "modules.h"

#include "graph_chain.h"
#include "instances.h"
#include "known_modules.h"
#include "runtime/arch/arch.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/thread.h"

#include <string.h>

/* The runtime's lock guards these. */
static unsigned attached_count, permanent_count;
static struct attachment *spare_attachments;

unsigned attached_module_count(void)
{
    return LOAD(attached_count);
}

static bool is_data(const struct object *object, uint64_t address, uint64_t words)
{
    const Elf64_Phdr *segment = image_segment(&object->image, address, PF_W);
    return !words || (segment && address % sizeof(uint64_t) == 0 &&
                      words <= (segment->p_vaddr + segment->p_memsz - address) / sizeof(uint64_t));
}

/* Checks the description against the loaded module before the runtime writes where it says. A build
 * ID can be set by hand, so two builds may share one. */
static bool fits(const struct module_info *info, struct object *object,
                 const struct arctally_module *module)
{
    const uint64_t *bases = (const uint64_t *)(object->image.bias + info->bases);
    uint64_t first_base = object->image.bias + info->counters + ARCTALLY_BASE_BIAS;

    if (memcmp(&info->id, object_id(object), sizeof info->id) != 0 ||
        !is_data(object, info->bases, info->base_count) ||
        !is_data(object, info->counters, own_counter_count(info)) ||
        !is_data(object, info->descriptors,
                 info->descriptor_count * (sizeof *module / sizeof *bases)) ||
        (uintptr_t)module - object->image.bias - info->descriptors >=
            info->descriptor_count * sizeof *module)
        return false;
    for (size_t i = 0; i < info->base_count; i++)
        if ((bases[i] - first_base) / sizeof *bases >= info->counter_count)
            return false;
    return true;
}

/* Has the indirect arcs from and to the object checked before they are counted again. */
static void doubt_arcs(const struct object *object)
{
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane))
        if (lane->process == process.number)
            graph_chain_doubt(lane, object->start, object->end);
}

static void detach_module(struct arctally_module *module)
{
    struct attachment *attachment = module->runtime_data;
    struct object *object = attachment->object;

    module->detach = NULL;
    if (is_stray_copy())
        return;
    if (!summons.is_dismissed)
        instance_refresh(attachment->instance, object, attachment->description);
    /* A guest has no exit handler. It takes its last destructor for the program's end. */
    if (object->is_permanent && --permanent_count == 0 && summons.is_guest &&
        is_own_profiled_process())
        process_set_left(true);
    if (object->is_permanent)
        return;
    uint64_t mask = runtime_lock();
    /* It can't tell whether this is the end, or only an unloading. */
    if (--attached_count == 0 && summons.is_guest && is_own_profiled_process())
        process_set_unwatched(true);
    STORE(object->is_present, false);
    STORE(object->attachment, NULL);
    doubt_arcs(object);
    attachment->next_spare = spare_attachments;
    spare_attachments = attachment;
    runtime_unlock(mask);
}

/* Other threads may be running the module's code. The base words change first, so that they count
 * in the common block until the slot is set. */
static void move_bases(const struct attachment *attachment)
{
    const struct module_info *info = attachment->description->info;
    uint64_t bias = attachment->object->image.bias;
    uint64_t *bases = (uint64_t *)(bias + info->bases);
    uint64_t distance = common_counters(attachment->instance) - (bias + info->counters);

    for (size_t i = 0; i < info->base_count; i++)
        STORE(bases[i], bases[i] + distance);
}

static void redirect_hooks(struct arctally_module *module, const struct attachment *attachment)
{
    module->runtime_data = (void *)attachment;
    STORE(module->system_call, (uintptr_t)system_call_trampoline);
    STORE(module->indirect, (uintptr_t)indirect_trampoline);
    STORE(module->counter_slot, thread_counter_slot(attachment->instance->segment));
    STORE(module->table_slot, thread_table_slot());
    STORE(module->enter, (uintptr_t)enter_trampoline);
}

struct arctally_module *descriptor_at(const struct attachment *attachment, size_t index)
{
    const struct module_info *info = attachment->description->info;
    struct arctally_module *first = (void *)(attachment->object->image.bias + info->descriptors);

    return index < info->descriptor_count ? first + index : NULL;
}

void module_set_asleep(const struct attachment *attachment, bool is_asleep)
{
    int64_t slot = is_asleep ? ASLEEP_SLOT : thread_counter_slot(attachment->instance->segment);

    for (size_t i = 0; attachment->description->pad_count && descriptor_at(attachment, i); i++)
        STORE(descriptor_at(attachment, i)->counter_slot, slot);
}

bool module_attach(struct arctally_module *module, struct object *object,
                   struct arctally_services services, struct failure *failure)
{
    object_mark_instrumented(object);
    const struct known_module *build = get_to_know(object, failure);
    if (!build)
        return false;
    if (!fits(build->description.info, object, module))
        return fail(failure, "another build with the same build ID is in the profile");
    struct arena_instance *instance = instance_for(
        object, &build->description, build->is_saved ? 0 : INSTANCE_DESCRIPTION_UNSAVED);
    struct attachment *attachment = spare_attachments;
    if (!instance || (!attachment && !(attachment = take_memory(sizeof *attachment))))
        return fail(failure, "there is no room for it");

    spare_attachments = attachment->next_spare;
    *attachment =
        (struct attachment){services, NULL, object, &build->description, instance, false, false};
    attached_count++;
    process_set_unwatched(false);
    permanent_count += object->is_permanent;
    module->detach = detach_module;
    STORE(object->attachment, attachment);
    STORE(object->is_present, true);
    if (!object->is_permanent)
        doubt_arcs(object);
    move_bases(attachment);
    for (size_t i = 0; descriptor_at(attachment, i); i++)
        redirect_hooks(descriptor_at(attachment, i), attachment);
    return true;
}
