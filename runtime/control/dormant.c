#include "dormant.h"

#include "lib/base/basics.h"
#include "lib/describe/door.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/settings.h"
#include "runtime/core/summons.h"
#include "runtime/loader/dynamic.h"

/* The modules that ARCTALLY_START has made dormant. Those that were built dormant are found by
 * their ELF note instead. */
static struct zone storage;
static struct table sleepers = {.zone = &storage, .record_size = sizeof(void *)};

static int add_if_dormant(struct dl_phdr_info *info, size_t info_size, void *modules)
{
    struct module_image image = image_of_loaded(info);
    size_t size = 0;
    const int32_t *distance = NULL;

    (void)info_size;
    while ((distance =
                image_note(&image, ARCTALLY_NOTE_OWNER, ARCTALLY_NOTE_DORMANT, distance, &size)))
        if (size == sizeof *distance)
            table_append(modules, &(const char *){(const char *)distance + *distance}, 1);
    return 0;
}

void list_dormant_modules(struct table *modules)
{
    each_loaded(add_if_dormant, modules);
    if (sleepers.count > 0)
        table_append(modules, sleepers.records, sleepers.count);
}

void tell_door(const struct module_image *image, bool admits_all)
{
    uint64_t address = door_place_of(image).door;
    struct arctally_door *door = (void *)(image->bias + address);

    if (address)
        STORE(door->summons, (uintptr_t)&summons);
    if (address && admits_all)
        STORE(door->admits_all, true);
}

static int tell_loaded(struct dl_phdr_info *info, size_t info_size, void *admits_all)
{
    struct module_image image = image_of_loaded(info);

    (void)info_size;
    tell_door(&image, *(bool *)admits_all);
    return 0;
}

void tell_doors(bool admits_all)
{
    each_loaded(tell_loaded, &admits_all);
}

static bool is_dormant(const struct arctally_module *module)
{
    struct zone zone = {0};
    struct table dormant = LIST(&zone, struct arctally_module *);
    bool is_listed = false;

    list_dormant_modules(&dormant);
    EACH (struct arctally_module *const, listed, &dormant)
        is_listed |= *listed == module;
    zone_release(&zone);
    return is_listed;
}

static void forget_sleeper(struct arctally_module *module)
{
    uint64_t mask = runtime_lock();
    struct arctally_module **list = sleepers.records;

    for (size_t i = 0; i < sleepers.count; i++)
        if (list[i] == module)
            list[i] = list[--sleepers.count];
    runtime_unlock(mask);
}

static int links_runtime_and_is_not_dormant(struct dl_phdr_info *executable, size_t info_size,
                                            void *unused)
{
    struct module_image image = image_of_loaded(executable);
    size_t size = 0;

    (void)info_size, (void)unused;
    return needs_library(&image, ARCTALLY_RUNTIME_NAME) &&
                   !image_note(&image, ARCTALLY_NOTE_OWNER, ARCTALLY_NOTE_DORMANT, NULL, &size)
               ? 1
               : -1;
}

bool will_program_start(void)
{
    return !settings_make_dormant() && each_loaded(links_runtime_and_is_not_dormant, NULL) == 1;
}

bool stays_dormant(struct arctally_module *module)
{
    bool is_made_dormant = summons.is_dismissed || settings_make_dormant();

    if (!summons.is_dismissed && (settings_wake_dormant() || will_program_start()))
        return false;
    if (is_dormant(module))
        return true;
    if (is_made_dormant && table_append(&sleepers, &module, 1))
        module->detach = forget_sleeper;
    return is_made_dormant;
}
