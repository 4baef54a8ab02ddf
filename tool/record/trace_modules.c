/* The list of mappings is read here, and not by dwfl_linux_proc_report. That joins successive
   mappings of one file, so a library that is also mapped as data gets a wrong address. It also
   drops the inode, by which a replaced or deleted file is told from the one now at its path. */
#include "trace_modules.h"

#include "lib/store/directory.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tracee.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The Makefile gives the static runtime's code this section, which outlasts `strip`. */
#define STATIC_RUNTIME_SECTION "arctally_runtime"
#define STUB_PREFIX "__arctally_"

static struct zone storage;
static struct traced_module *modules;

static void examine(struct traced_module *module, const char *path)
{
    struct failure ignored;
    Dwarf_Addr bias = 0;

    if (!binary_open(&module->binary, path, NULL, &ignored))
        return;
    /* A thread of the process may be held while its modules are read. */
    module->binary.findings->forbids_servers = true;
    Elf *elf = module->binary.elf;
    const Elf64_Shdr *runtime = section_named(elf, STATIC_RUNTIME_SECTION);
    module->unwind_data = dwfl_module_eh_cfi(module->binary.module, &bias);
    module->is_instrumented = section_named(elf, ARCTALLY_RECORDS_SECTION) != NULL;
    if (module->is_instrumented)
        module->symbols = binary_describe(&module->binary, false, &storage);
    if (has_prefix(module->name, ARCTALLY_RUNTIME_NAME)) {
        module->runtime_end = UINT64_MAX;
    } else if (runtime) {
        module->runtime_start = runtime->sh_addr;
        module->runtime_end = runtime->sh_addr + runtime->sh_size;
    }
}

/* The map's paths start with the folder that a process has made its root with chroot. */
static char *through_root_of(pid_t tid, const char *path)
{
    char *link = format_string("/proc/%d/root", tid);
    char root[PATH_MAX];
    ssize_t length = readlink(link, root, sizeof root);

    if (length > 0 && strncmp(path, root, (size_t)length) == 0 && path[length] == '/')
        path += length;
    char *whole = format_string("%s%s", link, path);
    free(link);
    return whole;
}

char *locate_mapped_file(pid_t tid, const struct mapped_range *range, struct stat *status)
{
    const char *path = range->path;
    char *candidates[] = {
        format_string("%s", path), through_root_of(tid, path), format_string("/proc/%d/exe", tid),
        format_string("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start, range->end)};
    char *found = NULL;

    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (!found && stat(candidates[i], status) == 0 &&
            (status->st_ino == range->inode || i + 1 == COUNT_OF(candidates)))
            found = candidates[i];
        else
            free(candidates[i]);
    /* A stacked file system may show another inode in the map, so the path alone is the last
     * resort. */
    return !found && stat(path, status) == 0 ? format_string("%s", path) : found;
}

static struct traced_module *module_for(pid_t tid, const struct mapped_range *range)
{
    const char *path = range->path;
    uint64_t inode = range->inode;
    struct stat status = {0};
    char *file = inode ? locate_mapped_file(tid, range, &status) : format_string("linux-vdso");
    struct traced_module *module = modules;

    /* A rebuilt program often gets the same inode, so the time of change is compared too. */
    while (module && (module->inode != inode ||
                      (file && (module->changed.tv_sec != status.st_ctim.tv_sec ||
                                module->changed.tv_nsec != status.st_ctim.tv_nsec))))
        module = module->next;
    if (!module && file) {
        char *whole = format_string("%.*s", (int)length_without_deleted(path), path);
        module = allocate(1, sizeof *module);
        *module = (struct traced_module){.next = modules,
                                         .inode = inode,
                                         .changed = status.st_ctim,
                                         .name = base_name(whole),
                                         .path = inode ? whole : file};
        modules = module;
        examine(module, file);
    }
    if (!module || module->path != file)
        free(file);
    return module;
}

static bool find_bias(struct code_range *range, uint64_t offset)
{
    const struct module_image *image = &range->module->binary.image;
    uint64_t page = getauxval(AT_PAGESZ);

    for (const Elf64_Phdr *at = image->headers; at < image->headers + image->header_count; at++)
        if (at->p_type == PT_LOAD && (at->p_flags & PF_X) && offset >= at->p_offset / page * page &&
            offset < at->p_offset + at->p_filesz) {
            range->bias = range->start - offset + at->p_offset - at->p_vaddr;
            return true;
        }
    return false;
}

/* The runtime that a keeper has put into the process has no file there. It is known by its start,
   which is that of the installed one. */
static struct traced_module *guest_module(pid_t tid, const struct mapped_range *range)
{
    unsigned char start[1024];
    struct stat status;

    if (!tracee_read(tid, range->start, start, sizeof start) ||
        memcmp(start, ELFMAG, SELFMAG) != 0 || stat(installed_runtime_path(), &status) != 0)
        return NULL;
    struct traced_module *module = module_for(
        tid, &(struct mapped_range){.inode = status.st_ino, .path = installed_runtime_path()});
    return module && module->binary.image.file_size >= sizeof start &&
                   memcmp(module->binary.image.file, start, sizeof start) == 0
               ? module
               : NULL;
}

struct map_reading {
    struct code_map *map;
    pid_t tid;
};

static bool add_range(const struct mapped_range *mapped, void *data)
{
    const struct map_reading *reading = data;
    struct code_map *map = reading->map;
    struct code_range range = {mapped->start, mapped->end, mapped->start, NULL};
    bool has_file = mapped->inode || strcmp(mapped->label, "[vdso]") == 0;

    if (!map->arena)
        map->arena = arena_id_of(base_name(mapped->path));
    if (!mapped->is_executable)
        return false;
    range.module = has_file ? module_for(reading->tid, mapped) : guest_module(reading->tid, mapped);
    if (!range.module || !range.module->binary.elf ||
        (has_file && !find_bias(&range, mapped->offset)))
        return false;
    map->ranges = checked(reallocarray(map->ranges, map->count + 1, sizeof range));
    map->ranges[map->count++] = range;
    map->has_instrumented_code |= range.module->is_instrumented;
    return false;
}

bool code_map_refresh(struct code_map *map, pid_t tid)
{
    if (map->is_current)
        return true;

    struct code_map before = *map;
    char number[16];

    snprintf(number, sizeof number, "%d", tid);
    *map = (struct code_map){.ranges = map->ranges, .is_current = true};
    int result = maps_visit(number, add_range, &(struct map_reading){map, tid});
    if (result >= 0 || result == -ENODATA || map->count)
        return true;
    *map = before;
    return false;
}

const struct code_range *code_map_find(const struct code_map *map, uint64_t address)
{
    const struct code_range *range =
        find_at_or_before(map->ranges, map->count, sizeof *range, address);
    return range && address < range->end ? range : NULL;
}

const struct description *module_functions(struct traced_module *module)
{
    if (!module->functions)
        module->functions = binary_describe(&module->binary, true, &storage);
    return module->functions;
}

bool is_runtime_code(const struct traced_module *module, uint64_t address)
{
    const struct module_function *function = function_containing(module->symbols, address);

    return (address >= module->runtime_start && address < module->runtime_end) ||
           (function && has_prefix(module->symbols->strings + function->name, STUB_PREFIX));
}

const struct description *stored_description(struct traced_module *module, int directory)
{
    char name[MODULE_FILE_NAME_SIZE];
    struct description description;
    struct failure ignored;
    struct bytes file = {0};

    if (module->description || !module->is_instrumented)
        return module->description;
    module_file_name(&module->binary.id, name);
    int fd = open_at(directory, name, O_RDONLY);
    if (fd < 0)
        return NULL;
    if (tables_read(&storage, fd, FILE_MODULE, &file, &ignored) &&
        description_parse(&storage, &description, file, &ignored))
        module->description =
            memcpy(allocate(1, sizeof description), &description, sizeof description);
    else
        module->is_instrumented = false;
    close_file(fd);
    return module->description;
}
