#include "known_modules.h"

#include "lib/describe/describe.h"
#include "runtime/core/profile_directory.h"
#include "runtime/core/settings.h"
#include "runtime/core/summons.h"
#include "runtime/loader/object_file.h"

#include <limits.h>
#include <string.h>

static struct zone storage;
static struct known_module *known;

const struct known_module *known_modules(void)
{
    return LOAD(known);
}

int known_modules_save(int directory)
{
    int error = 0;
    for (const struct known_module *module = known; module && !error; module = module->next)
        error = description_store(&module->description, directory);
    return error;
}

static bool read_saved(struct known_module *module, int directory, const char *name,
                       struct failure *failure)
{
    struct bytes file = {0};
    int fd = open_at(directory, name, O_RDONLY | O_NOFOLLOW);
    bool ok = fd >= 0 && tables_read(&storage, fd, FILE_MODULE, &file, failure) &&
              description_parse(&storage, &module->description, file, failure);
    close_file(fd);
    return ok;
}

static bool is_earlier(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* Describing a large module takes milliseconds, and the last run has often done it already. Its
 * description is taken only if the module's file is older, because an ID that is a hash of the code
 * stays the same when a function is renamed. */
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

static bool describe_and_save(struct known_module *module, struct object *object, int directory,
                              struct failure *failure)
{
    struct bytes file = {0};
    struct elf_file source;

    if (!open_object_file(&source, object, failure))
        return false;
    bool is_described = describe_module(&source, object_id(object), &storage, &file, failure);
    elf_close(&source);
    if (!is_described || !description_parse(&storage, &module->description, file, failure))
        return false;
    int error = directory < 0 ? directory : description_write(&module->description, directory);
    module->is_saved = !error;
    if (error && !summons.is_arena_given) /* the keeper saves it then */
        STORE(arena->store_error, (uint32_t)-error);
    return true;
}

const struct known_module *get_to_know(struct object *object, struct failure *failure)
{
    const struct module_id *id = object_id(object);
    for (const struct known_module *module = known; module; module = module->next)
        if (memcmp(&module->description.info->id, id, sizeof *id) == 0)
            return module;

    struct known_module *module = zone_take(&storage, 1, sizeof *module);
    if (!module) {
        fail(failure, "%s", error_text(ENOMEM));
        return NULL;
    }
    char name[MODULE_FILE_NAME_SIZE];
    module_file_name(id, name);
    int directory = open_profile_directory();
    if (directory >= 0) {
        link_from_last_run(object, directory, name);
        module->is_saved = read_saved(module, directory, name, failure);
    }
    bool ok = module->is_saved || describe_and_save(module, object, directory, failure);
    close_file(directory);
    if (!ok)
        return NULL;
    module->next = known;
    STORE(known, module);
    return module;
}
