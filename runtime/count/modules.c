#include "modules.h"

#include "describe.h"
#include "instances.h"
#include "runtime/api.h"
#include "runtime/arch/arch.h"
#include "runtime/control/dormant.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/notices.h"
#include "runtime/threads.h"

#include <limits.h>
#include <string.h>

static bool is_locked; /* it guards the rest */
static unsigned attached_count;
static struct zone storage;
static struct known_module *known;
static struct attachment *spare_attachments;
static struct failure failure;

const struct known_module *known_modules(void)
{
    return LOAD(known);
}

unsigned attached_module_count(void)
{
    return LOAD(attached_count);
}

uint64_t modules_lock(void)
{
    enum { PAUSE_NS = 50000 };
    uint64_t mask = block_signals();
    while (__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE))
        sleep_ns(PAUSE_NS);
    return mask;
}

void modules_unlock(uint64_t mask)
{
    STORE(is_locked, false);
    restore_signals(mask);
}

void modules_forget_parent(void)
{
    is_locked = false;
}

int modules_save(int directory)
{
    int error = 0;
    for (const struct known_module *module = known; module && !error; module = module->next)
        error = description_store(&module->description, directory);
    return error;
}

static void *pointed_at(const int32_t *relative)
{
    return (char *)relative + *relative;
}

static bool is_writable(const struct object *object, uint64_t address, uint64_t words)
{
    const Elf64_Phdr *segment = image_segment(&object->image, address, PF_W);
    return segment && address % sizeof(uint64_t) == 0 &&
           words <= (segment->p_vaddr + segment->p_memsz - address) / sizeof(uint64_t);
}

/* The runtime is about to write where the description says, and a build ID can be set by hand. */
static bool fits(const struct module_info *info, struct object *object,
                 const struct arctally_module *module)
{
    const uint64_t *bases = (const uint64_t *)(object->image.bias + info->bases);
    uint64_t first_base = object->image.bias + info->counters + ARCTALLY_BASE_BIAS;

    if (memcmp(&info->id, object_id(object), sizeof info->id) != 0 ||
        !is_writable(object, info->bases, info->base_count) ||
        !is_writable(object, info->counters, info->counter_count) ||
        (uint64_t)((const uint64_t *)pointed_at(&module->anchor) - bases) >= info->base_count)
        return false;
    for (size_t i = 0; i < info->base_count; i++)
        if ((bases[i] - first_base) / sizeof *bases >= info->counter_count)
            return false;
    return true;
}

static bool read_saved(struct known_module *module, int directory, const char *name)
{
    struct bytes file = {0};
    int fd = open_at(directory, name, O_RDONLY | O_NOFOLLOW);
    bool ok = fd >= 0 && tables_read(&storage, fd, FILE_MODULE, &file, &failure) &&
              description_parse(&storage, &module->description, file, &failure);
    close_file(fd);
    return ok;
}

static bool is_earlier(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* Describing a large module takes milliseconds, and the last run has often done it already. The
   file must not have changed since: a hash of the code is the same after a function is renamed. */
static void link_from_last_run(const struct object *object, int directory, const char *name)
{
    static char path[PATH_MAX];
    struct stat module;
    struct stat description;

    if (settings.policy == RUN_REPLACE &&
        format_text(path, sizeof path, "%s" OLD_SUFFIX "/%s", settings.profile_path, name) &&
        status_at(AT_FDCWD, path, &description) == 0 &&
        status_at(AT_FDCWD, object->path, &module) == 0 && S_ISREG(module.st_mode) &&
        is_earlier(module.st_ctim, description.st_mtim))
        SYSCALL(linkat, AT_FDCWD, path, directory, name, 0);
}

static bool describe_and_save(struct known_module *module, struct object *object, int directory)
{
    struct bytes file = {0};

    if (!describe_module(object, &storage, &file, &failure) ||
        !description_parse(&storage, &module->description, file, &failure))
        return false;
    int error = directory < 0 ? directory : description_write(&module->description, directory);
    module->is_saved = !error;
    if (error)
        STORE(arena->store_error, (uint32_t)-error);
    return true;
}

static const struct known_module *get_to_know(struct object *object)
{
    const struct module_id *id = object_id(object);
    for (const struct known_module *module = known; module; module = module->next)
        if (memcmp(&module->description.info->id, id, sizeof *id) == 0)
            return module;

    struct known_module *module = zone_take(&storage, 1, sizeof *module);
    if (!module) {
        fail(&failure, "%s", error_text(ENOMEM));
        return NULL;
    }
    char name[MODULE_FILE_NAME_SIZE];
    module_file_name(id, name);
    int directory = open_profile_directory();
    if (directory >= 0) {
        link_from_last_run(object, directory, name);
        module->is_saved = read_saved(module, directory, name);
    }
    bool ok = module->is_saved || describe_and_save(module, object, directory);
    close_file(directory);
    if (!ok)
        return NULL;
    module->next = known;
    STORE(known, module);
    return module;
}

static void detach_module(struct arctally_module *module)
{
    struct attachment *attachment = module->runtime_data;
    struct object *object = attachment->object;

    module->detach = NULL;
    instance_refresh(attachment->instance, object, attachment->description);
    if (object->is_permanent)
        return;
    uint64_t mask = modules_lock();
    attached_count--;
    STORE(object->is_present, false);
    STORE(object->attachment, NULL);
    lanes_doubt_arcs(object->start, object->end);
    attachment->next_spare = spare_attachments;
    spare_attachments = attachment;
    modules_unlock(mask);
}

/* Until the slot is set, code in other threads counts in the common block. */
static void redirect_hooks(struct arctally_module *module, const struct attachment *attachment)
{
    const struct arena_instance *instance = attachment->instance;
    const struct module_info *info = attachment->description->info;
    uint64_t bias = attachment->object->image.bias;
    uint64_t common = (uintptr_t)arena_at(arena->segments[instance->segment].common);
    uint64_t *bases = (uint64_t *)(bias + info->bases);

    for (size_t i = 0; i < info->base_count; i++)
        STORE(bases[i], bases[i] - (bias + info->counters) + common + instance->offset);
    STORE(module->indirect, (uintptr_t)indirect_trampoline);
    STORE(module->counter_slot, thread_counter_slot(instance->segment));
    STORE(module->table_slot, thread_table_slot());
    STORE(module->enter, (uintptr_t)enter_trampoline);
}

static void add_early_counts(const struct arctally_module *module,
                             const struct attachment *attachment)
{
    const struct arena_instance *instance = attachment->instance;
    const uint64_t *early = (const uint64_t *)(attachment->object->image.bias +
                                               attachment->description->info->counters);
    char *common = arena_at(arena->segments[instance->segment].common);
    uint64_t *counters =
        (uint64_t *)(common + thread_enter(module->counter_slot) + instance->offset);

    /* The upper halves hold the calls that loading the runtime caused. */
    for (uint64_t i = 0; i < instance->counter_count; i++)
        if ((uint32_t)early[i])
            FETCH_ADD(counters[i], (uint32_t)early[i]);

    const struct arctally_early_arc *arcs = pointed_at(&module->early_arcs);
    for (size_t i = 0; i < ARCTALLY_EARLY_ARCS && arcs[i].site; i++)
        thread_add_arc((struct indirect_call){arcs[i].site, arcs[i].target, 1}, arcs[i].count);
    if (module->early_arcs_lost)
        note_loss(LOSS_INDIRECT_CALLS, module->early_arcs_lost);
}

static bool attach_object(struct arctally_module *module, struct object *object)
{
    object_mark_instrumented(object);
    const struct known_module *build = get_to_know(object);
    if (!build)
        return false;
    if (!fits(build->description.info, object, module))
        return fail(&failure, "another build with the same build ID is in the profile");
    struct arena_instance *instance = instance_for(
        object, &build->description, build->is_saved ? 0 : INSTANCE_DESCRIPTION_UNSAVED);
    struct attachment *attachment = spare_attachments;
    if (!instance || (!attachment && !(attachment = zone_take(&storage, 1, sizeof *attachment))))
        return fail(&failure, "there is no room for it");

    spare_attachments = attachment->next_spare;
    *attachment = (struct attachment){
        {pause_or_resume, take_notice}, NULL, object, &build->description, instance};
    attached_count++;
    module->runtime_data = attachment;
    module->detach = detach_module;
    STORE(object->attachment, attachment);
    STORE(object->is_present, true);
    if (!object->is_permanent)
        lanes_doubt_arcs(object->start, object->end);
    redirect_hooks(module, attachment);
    return true;
}

/* Returns whether this call has attached it. */
static bool attach_or_say(struct arctally_module *module, bool at_start_up)
{
    uint64_t mask = modules_lock();
    struct object *object = loaded_object_at((uintptr_t)module);
    bool is_new = !object || !module->runtime_data;
    bool is_attached = object && is_new && attach_object(module, object);

    if (is_new && !is_attached)
        note_loss(LOSS_MODULES, 1);
    if (object && is_new && !is_attached) {
        blame(&failure, object->path);
        say(at_start_up, "not counting the calls of ", failure.message);
    }
    modules_unlock(mask);
    return is_attached;
}

void modules_wake(bool at_start_up)
{
    struct zone zone = {0};
    struct table dormant = LIST(&zone, struct arctally_module *);

    uint64_t mask = modules_lock();
    list_dormant_modules(&dormant);
    modules_unlock(mask);
    /* Later on, a module's own counters hold calls from before it was asked to count. */
    EACH (struct arctally_module *const, module, &dormant) {
        int64_t slot = LOAD((*module)->counter_slot) & ~ARCTALLY_UNATTACHED_AARCH64;
        if (!attach_or_say(*module, at_start_up) || !at_start_up)
            continue;
        add_early_counts(*module, (*module)->runtime_data);
        if (slot == ARCTALLY_ASLEEP_X86_64 || slot == ARCTALLY_ASLEEP_AARCH64)
            note_loss(LOSS_ASLEEP, 1);
    }
    zone_release(&zone);
}

void attach_module(struct arctally_module *module, int at_start_up)
{
    uint64_t mask = modules_lock();
    bool is_first = !process.number;
    bool sleeps = is_first && stays_dormant(module);
    bool is_started = !sleeps && process_start(module, at_start_up);
    modules_unlock(mask);

    if (is_started && attach_or_say(module, at_start_up))
        add_early_counts(module, module->runtime_data);
    if (is_started && is_first)
        modules_wake(at_start_up);
}
