#include "modules.h"

#include "arch.h"
#include "describe.h"
#include "instances.h"
#include "lanes.h"
#include "process.h"
#include "settings.h"
#include "threads.h"

#include <limits.h>
#include <string.h>

/* The dynamic loader's lock guards these: only constructors and destructors change them. */
static struct region storage;
static struct known_module *known;
static struct attachment *spare_attachments;
static struct failure failure;

const struct known_module *known_modules(void)
{
    return LOAD(known);
}

static void *pointed_at(const int32_t *relative)
{
    return (char *)relative + *relative;
}

static uint64_t counter_count(const struct arctally_module *module)
{
    return (uint64_t)((uint64_t *)pointed_at(&module->counters_stop) -
                      (uint64_t *)pointed_at(&module->counters_start));
}

static bool read_saved(struct known_module *module, int directory, const char *name,
                       const struct module_id *id, uint64_t counters)
{
    struct bytes file = {0};
    int fd = open_at(directory, name, O_RDONLY | O_NOFOLLOW);
    bool ok = fd >= 0 && tables_read(&storage, fd, FILE_MODULE, &file, &failure) &&
              description_parse(&module->description, file, &failure) &&
              module->description.info->counter_count == counters &&
              memcmp(&module->description.info->id, id, sizeof *id) == 0;
    close_file(fd);
    return ok;
}

/* Describing a large module takes milliseconds, and the last run has often done it already. */
static void link_from_last_run(int directory, const char *name)
{
    static char path[PATH_MAX];
    if (settings.policy == RUN_REPLACE &&
        format_text(path, sizeof path, "%s" OLD_SUFFIX "/%s", settings.profile_path, name))
        SYSCALL(linkat, AT_FDCWD, path, directory, name, 0);
}

static bool describe_and_save(struct known_module *module, struct object *object,
                              struct counter_range counters, int directory, const char *name)
{
    struct region scratch = {0};
    struct bytes file = {0};

    if (!describe_module(object, counters, &storage, &file, &failure) ||
        !description_parse(&module->description, file, &failure))
        return false;
    int error = directory < 0 ? directory : write_whole_file(&scratch, directory, name, file);
    module->is_saved = !error;
    if (error)
        STORE(arena->store_error, (uint32_t)-error);
    region_release(&scratch);
    return true;
}

static const struct known_module *get_to_know(struct object *object,
                                              const struct arctally_module *descriptor)
{
    const struct module_id *id = object_id(object);
    struct counter_range counters = {
        (uintptr_t)pointed_at(&descriptor->counters_start) - object->image.bias,
        counter_count(descriptor),
    };
    for (const struct known_module *module = known; module; module = module->next)
        if (memcmp(&module->description.info->id, id, sizeof *id) == 0) {
            if (module->description.info->counter_count == counters.count)
                return module;
            fail(&failure, "another module has the same build ID");
            return NULL;
        }

    struct known_module *module = region_take(&storage, 1, sizeof *module);
    char name[MODULE_FILE_NAME_SIZE];
    module_file_name(id, name);
    int directory = open_profile_directory();
    if (module && directory >= 0) {
        link_from_last_run(directory, name);
        module->is_saved = read_saved(module, directory, name, id, counters.count);
    }
    bool ok = module &&
              (module->is_saved || describe_and_save(module, object, counters, directory, name));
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
    STORE(object->is_present, false);
    STORE(object->attachment, NULL);
    lanes_doubt_arcs(object->start, object->end);
    attachment->next_spare = spare_attachments;
    spare_attachments = attachment;
}

/* Until the slot is set, code in other threads counts in the common block. */
static void redirect_hooks(struct arctally_module *module, const struct arena_instance *instance)
{
    uint64_t common = (uintptr_t)arena_at(arena->segments[instance->segment].common);
    uint64_t shift = common + instance->offset - (uintptr_t)pointed_at(&module->counters_start);
    uint64_t *stop = pointed_at(&module->bases_stop);

    for (uint64_t *base = pointed_at(&module->bases_start); base < stop; base++)
        STORE(*base, *base + shift);
    STORE(module->indirect, (uintptr_t)indirect_trampoline);
    STORE(module->counter_slot, thread_counter_slot(instance->segment));
    STORE(module->table_slot, thread_table_slot());
    STORE(module->enter, (uintptr_t)enter_trampoline);
}

static void add_early_counts(const struct arctally_module *module,
                             const struct arena_instance *instance)
{
    const uint64_t *early = pointed_at(&module->counters_start);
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
    fail(&failure, "there is no room for it");
    object_mark_instrumented(object);
    const struct known_module *build = get_to_know(object, module);
    struct arena_instance *instance =
        build ? instance_for(object, &build->description,
                             build->is_saved ? 0 : INSTANCE_DESCRIPTION_UNSAVED)
              : NULL;
    struct attachment *attachment = spare_attachments;
    if (!instance || (!attachment && !(attachment = region_take(&storage, 1, sizeof *attachment))))
        return false;

    spare_attachments = attachment->next_spare;
    *attachment = (struct attachment){NULL, object, &build->description, instance};
    module->runtime_data = attachment;
    module->detach = detach_module;
    STORE(object->attachment, attachment);
    STORE(object->is_present, true);
    if (!object->is_permanent)
        lanes_doubt_arcs(object->start, object->end);
    redirect_hooks(module, instance);
    return true;
}

void attach_module(struct arctally_module *module, int at_start_up)
{
    uint64_t mask = block_signals();
    bool is_attached = false;

    if (process_start(counter_count(module) * sizeof(uint64_t), at_start_up)) {
        struct object *object = loaded_object_at((uintptr_t)module);
        is_attached = object && attach_object(module, object);
        if (!is_attached)
            note_loss(LOSS_MODULES, 1);
        if (object && !is_attached) {
            blame(&failure, object->path);
            say(at_start_up, "not counting the calls of ", failure.message);
        }
    }
    restore_signals(mask);
    if (is_attached)
        add_early_counts(module, ((struct attachment *)module->runtime_data)->instance);
}
