#include "objects.h"

#include "dynamic.h"
#include "guest_binding.h"
#include "lib/base/footprint.h"
#include "lib/base/maps.h"
#include "rebinding.h"
#include "runtime/arch/arch.h"
#include "runtime/core/summons.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef ARCTALLY_STATIC
extern const char static_find_object[] __asm__("__real__dl_find_object") __attribute__((weak));
#endif

/* _dl_find_object came with glibc 2.35. It is looked up by name, so that one build of the runtime
   loads under older versions too; there, plain libraries that come later stay unknown. */
static const void *find_object;
static const struct link_map *first_map;
static struct object *objects;
static const struct object *own_object; /* the one that holds the runtime */

struct object *all_objects(void)
{
    return LOAD(objects);
}

static char *copy_of(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = take_memory(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

struct file_search {
    uint64_t address;
    const char *path;
};

static bool take_path(const struct mapped_range *range, void *data)
{
    struct file_search *search = data;
    bool is_match = search->address >= range->start && search->address < range->end;

    if (is_match && range->path[0] && !range->path[length_without_deleted(range->path)])
        search->path = copy_of(range->path);
    return is_match;
}

/* The program may have changed directory since it gave the loader a relative name. The file's own
   name may be another than the link's that it was loaded by, and then that is kept if it can be. */
static const char *path_of(const char *name, uint64_t address)
{
    struct file_search search = {address, NULL};
    struct stat named = {0};
    struct stat mapped;

    if (!name[0] || name[0] == '/' || has_prefix(name, "linux-vdso"))
        return name;
    const char *from_here = absolute_path(name);
    maps_visit("self", take_path, &search);
    if (!search.path)
        return from_here ? from_here : name;
    return from_here && SYSCALL(newfstatat, AT_FDCWD, from_here, &named, 0) == 0 &&
                   status_at(AT_FDCWD, search.path, &mapped) == 0 &&
                   named.st_ino == mapped.st_ino && named.st_dev == mapped.st_dev
               ? from_here
               : search.path;
}

static bool is_same_build(const struct object *object, const struct module_image *image)
{
    struct module_id id = {0};
    if (image_build_id(image, &id))
        return memcmp(&id, &object->id, sizeof id) == 0;
    return object->id.size == 0 || object->id.is_hash;
}

static struct object *intern_object(struct module_image image, const char *name)
{
    uint64_t start = 0;
    uint64_t end = 0;
    image_span(&image, 0, &start, &end);
    start += image.bias;
    end += image.bias;

    for (struct object *object = LOAD(objects); object; object = object->next)
        if (object->start == start && object->end == end &&
            (LOAD(object->is_present) ||
             (strcmp(object->loader_name, name) == 0 && is_same_build(object, &image))))
            return object;

    struct object *object = take_memory(sizeof *object);
    /* The headers are copied, since a program may unmap them for a moment along with its code. */
    size_t headers_size = image.header_count * sizeof *image.headers;
    void *headers = take_memory(headers_size);
    name = copy_of(name);
    if (!object || !headers || !name)
        return NULL;
    image.headers = memcpy(headers, image.headers, headers_size);
    *object = (struct object){.start = start, .end = end, .image = image, .loader_name = name};
    object->path = path_of(name, start);
    image_build_id(&image, &object->id);
    object->next = LOAD(objects);
    while (!COMPARE_AND_SWAP(objects, object->next, object))
        continue;
    return object;
}

static struct object *object_from_loader(const struct dl_phdr_info *info)
{
    return intern_object(image_of_loaded(info), info->dlpi_name ? info->dlpi_name : "");
}

/* If the link map's layout is unknown, the program headers are taken to follow the ELF header,
 * where linkers put them. */
static struct module_image image_of_found(const struct found_object *found)
{
    struct module_image image = image_of_link_map(found->link_map);
    const Elf64_Ehdr *header = (const void *)found->start;

    if (!image.headers && is_readable(found->start) &&
        memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_phoff == sizeof *header) {
        image.headers = (const void *)(header + 1);
        image.header_count = header->e_phnum;
    }
    return image;
}

static bool is_present_at(const struct object *object, uint64_t address)
{
    return address - object->start < object->end - object->start && LOAD(object->is_present);
}

/* The list keeps what was unloaded, in front of the program and libc, so a program that keeps
   loading modules would pay ever more without the last answer for each page. */
static struct object *present_object_at(uint64_t address)
{
    static struct object *last_answers[509];
    struct object **last = &last_answers[(address >> 12) % COUNT_OF(last_answers)];
    struct object *object = LOAD(*last);

    if (object && is_present_at(object, address))
        return object;
    for (object = LOAD(objects); object && !is_present_at(object, address); object = object->next)
        continue;
    if (object)
        STORE(*last, object);
    return object;
}

struct object *object_at(uint64_t address)
{
    struct object *present = present_object_at(address);
    if (present)
        return present;

    struct found_object found = {0};
    if (!find_object || (int)call_saving_vectors(find_object, address, &found) != 0)
        return NULL;
    struct module_image image = image_of_found(&found);
    if (!image.header_count || !seems_readable((uintptr_t)image.headers) ||
        !seems_readable((uintptr_t)(image.headers + image.header_count) - 1))
        return NULL;
    struct object *object = intern_object(image, found.link_map->l_name);
    if (object)
        STORE(object->link_map, found.link_map);
    return object;
}

struct search {
    uint64_t address;
    struct object *found;
};

static int match_address(struct dl_phdr_info *info, size_t size, void *data)
{
    struct search *search = data;
    struct module_image image = image_of_loaded(info);

    (void)size;
    if (!image_segment(&image, search->address - image.bias, 0))
        return 0;
    search->found = object_from_loader(info);
    return 1;
}

struct object *loaded_object_at(uint64_t address)
{
    struct search search = {address, object_at(address)};
    if (!search.found)
        each_loaded(match_address, &search);
    return search.found;
}

const struct module_id *object_id(struct object *object)
{
    if (LOAD(object->id.size) == 0) {
        struct module_id id = image_identity(&object->image, HASH_OF_READ_ONLY);
        object->id.is_hash = id.is_hash;
        memcpy(object->id.bytes, id.bytes, sizeof id.bytes);
        STORE(object->id.size, id.size);
    }
    return &object->id;
}

static struct arena_mapping *find_mapping(struct object *object)
{
    for (struct arena_mapping *mapping = arena_at(LOAD(arena->mapping_list)); mapping;
         mapping = arena_at(mapping->next))
        if (mapping->bias == object->image.bias &&
            memcmp(&mapping->id, object_id(object), sizeof mapping->id) == 0)
            return mapping;
    return NULL;
}

static struct arena_mapping *add_mapping(struct object *object)
{
    size_t path_size = strlen(object->path) + 1;
    if (LOAD(arena->mappings) >= MAX_MODULES)
        return NULL;
    arena_ref ref = arena_take(CHUNK_MAPPING, 0, 0, sizeof(struct arena_mapping) + path_size);
    uint32_t number = ref ? FETCH_ADD(arena->mappings, 1) + 1 : 0;
    if (!number || number > MAX_MODULES)
        return NULL;

    struct arena_mapping *mapping = arena_at(ref);
    mapping->flags = object->flags;
    mapping->bias = object->image.bias;
    mapping->start = object->is_permanent ? object->start : 0;
    mapping->end = object->is_permanent ? object->end : 0;
    mapping->id = *object_id(object);
    memcpy(mapping + 1, object->path, path_size);
    STORE(mapping->number, number);
    arena_push(&arena->mapping_list, ref);
    return mapping;
}

uint32_t object_mapping(struct object *object)
{
    if (!LOAD(object->mapping)) {
        const struct arena_mapping *mapping = find_mapping(object);
        if (mapping || (mapping = add_mapping(object)))
            STORE(object->mapping, mapping->number);
    }
    return LOAD(object->mapping);
}

void object_mark_instrumented(struct object *object)
{
    /* With no build ID, the file may have been rebuilt since it was last loaded here. */
    if (object->id.is_hash && !object->is_permanent) {
        STORE(object->id.size, 0);
        STORE(object->mapping, 0);
    }
    object_add_flags(object, MODULE_INSTRUMENTED);
}

void object_add_flags(struct object *object, uint32_t flags)
{
    object->flags |= flags;
    struct arena_mapping *mapping = find_mapping(object);
    if (mapping)
        mapping->flags |= flags;
}

bool object_is_gone(const struct object *object)
{
    return loaded_object_at(object->start) != object;
}

uint64_t place_of_address(uint64_t address)
{
    struct object *object = object_at(address);
    uint32_t mapping = object ? object_mapping(object) : 0;
    return mapping ? make_place(mapping, address - object->image.bias) : PLACE_UNKNOWN;
}

/* A trampoline is on the stack, where the next call may find another. Its arc is stored under the
   function's address, as is that of a detour, so a probe never matches it. */
struct location locate(uint64_t address)
{
    struct object *object = object_at(address);
    if (object && object == own_object && is_unforwarded(address))
        object = object_at(address = before_rebinding(address));
    if (!object && is_readable(address) && is_readable(address + TRAMPOLINE_SIZE - 1)) {
        uint64_t function = decode_trampoline((const unsigned char *)address);
        object = function ? object_at(function) : NULL;
        address = object ? function : address;
    }
    if (!object)
        return (struct location){address, 0, false};
    return (struct location){address, (uint16_t)object_mapping(object), !LOAD(object->is_present)};
}

static const char *executable_path(const struct object *executable)
{
    char *path = take_memory(PATH_MAX);
    const char *as_started = (const char *)getauxval(AT_EXECFN);
    /* When the dynamic loader is run as the command, it is the loader that /proc names. */
    bool is_command = getauxval(AT_BASE) || !image_header(&executable->image, PT_INTERP);

    if (path && is_command &&
        (SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1) > 0 ||
         SYSCALL(readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, PATH_MAX - 1) > 0)) {
        path[length_without_deleted(path)] = '\0';
        return path;
    }
    return path_of(as_started ? as_started : "", executable->start);
}

/* Later that would walk the list of link maps, in a signal handler. */
static void learn_link_map_layout(void)
{
    struct found_object found = {0};

    if ((int)call_saving_vectors(find_object, getauxval(AT_ENTRY), &found) == 0)
        image_of_link_map(first_map = found.link_map);
}

const struct link_map *executable_link_map(void)
{
    return first_map;
}

struct census {
    struct object *executable;
    size_t left;
};

static int add_permanent(struct dl_phdr_info *info, size_t size, void *data)
{
    struct census *census = data;
    struct object *object = object_from_loader(info);

    (void)size;
    if (object)
        object->is_permanent = object->is_present = true;
    if (!census->executable)
        census->executable = object;
    return --census->left == 0;
}

struct object *objects_init(void)
{
    struct census census = {.left = count_initial_objects()};
    each_loaded(add_permanent, &census);
    if (!census.executable)
        return NULL;
    census.executable->flags = MODULE_EXECUTABLE;
    census.executable->path = executable_path(census.executable);

#ifdef ARCTALLY_STATIC
    find_object = static_find_object;
    own_object = census.executable;
#else
    find_object = (const void *)look_up_symbol("_dl_find_object");
    struct object *runtime = summons.is_guest ? intern_object(guest_image(), summons.runtime_path)
                                              : loaded_object_at((uintptr_t)&objects);
    if (runtime) {
        runtime->flags = MODULE_RUNTIME;
        runtime->is_present = true;
        footprint_add(runtime->start, runtime->end - runtime->start);
    }
    own_object = runtime;
#endif
    if (find_object)
        learn_link_map_layout();
    return census.executable;
}
