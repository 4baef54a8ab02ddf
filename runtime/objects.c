#include "objects.h"

#include "arch.h"
#include "dynamic.h"
#include "graph_chain.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

/* _dl_find_object came with glibc 2.35. It is looked up by name, so that one build of the runtime
   loads under older versions too; there, plain libraries that come later stay unknown. */
struct found_object {
    uint64_t flags;
    uint64_t start, end;
    const struct link_map *link_map;
    uint64_t more[8];
};

#ifdef ARCTALLY_STATIC
extern const char static_find_object[] __asm__("_dl_find_object") __attribute__((weak));
#endif

static const void *find_object;
static struct object *objects;

static char *copy_of(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = take_memory(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

/* A bare name is no file's: the vDSO has one. */
static const char *path_of(const char *name)
{
    const char *path = name[0] != '/' && strchr(name, '/') ? absolute_path(name) : NULL;
    return path ? path : name;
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
    name = copy_of(name);
    if (!object || !name)
        return NULL;
    *object = (struct object){.start = start, .end = end, .image = image, .loader_name = name};
    object->path = path_of(name);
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

struct object *object_at(uint64_t address)
{
    for (struct object *object = LOAD(objects); object; object = object->next)
        if (address - object->start < object->end - object->start && LOAD(object->is_present))
            return object;

    struct found_object found = {0};
    if (!find_object || (int)call_saving_vectors(find_object, address, &found) != 0)
        return NULL;
    const Elf64_Ehdr *header = (const void *)found.start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > 4096)
        return NULL;
    struct module_image image = {(const void *)(found.start + header->e_phoff), header->e_phnum,
                                 NULL, 0, found.link_map->l_addr};
    return intern_object(image, found.link_map->l_name);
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
        dl_iterate_phdr(match_address, &search);
    return search.found;
}

const struct module_id *object_id(struct object *object)
{
    if (LOAD(object->id.size) == 0) {
        struct module_id id = image_identity(&object->image);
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
    object->flags |= MODULE_INSTRUMENTED;
    struct arena_mapping *mapping = find_mapping(object);
    if (mapping)
        mapping->flags |= MODULE_INSTRUMENTED;
}

uint64_t place_of_address(uint64_t address)
{
    struct object *object = object_at(address);
    uint32_t mapping = object ? object_mapping(object) : 0;
    return mapping ? make_place(mapping, address - object->image.bias) : PLACE_UNKNOWN;
}

/* A trampoline is on the stack, where the next call may find another. Since its arc is stored under
   the function's address, the inline probe never matches it. */
struct location locate(uint64_t address)
{
    struct object *object = object_at(address);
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
        SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1) > 0)
        return path;
    return path_of(as_started ? as_started : "");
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
    dl_iterate_phdr(add_permanent, &census);
    if (!census.executable)
        return NULL;
    census.executable->flags = MODULE_EXECUTABLE;
    census.executable->path = executable_path(census.executable);

#ifdef ARCTALLY_STATIC
    find_object = static_find_object;
#else
    find_object = (const void *)look_up_symbol("_dl_find_object", NULL);
    struct object *runtime = loaded_object_at((uintptr_t)&objects);
    if (runtime) {
        runtime->flags = MODULE_RUNTIME;
        runtime->is_present = true;
    }
#endif
    return census.executable;
}
