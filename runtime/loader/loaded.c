#include "loaded.h"

#include "lib/base/system.h"
#include "lib/base/text.h"
#include "runtime/core/summons.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

/* What glibc's link_map says of the program headers, at an offset that varies between releases. */
struct loaded_headers {
    const Elf64_Phdr *headers;
    uint64_t entry;
    uint16_t count;
};

static size_t headers_offset, initial_count;
static struct dl_phdr_info executable;

static struct {
    const struct link_map *first, *last; /* `last` is NULL if all may be visited */
    pthread_mutex_t *lock;               /* if it is held */
} bypass;

static struct dynamic dynamic_of(const struct link_map *map)
{
    return read_dynamic_entries(map->l_ld, map->l_addr);
}

/* Returns its size too. */
static void *loader_variable(uint64_t loader, const char *name, size_t *size)
{
    const Elf64_Ehdr *header = (const void *)loader;

    if (!header)
        return NULL;
    struct module_image image = {(const void *)(loader + header->e_phoff), header->e_phnum,
                                 .bias = loader};
    struct dynamic dynamic = read_dynamic(&image);
    struct wanted_symbol wanted = want_symbol(name, NULL);
    uint32_t index = find_symbol(&dynamic, &wanted);
    *size = index ? dynamic.symbols[index].st_size : 0;
    return index ? (void *)(loader + dynamic.symbols[index].st_value) : NULL;
}

const struct link_map *first_link_map(uint64_t loader)
{
    const struct r_debug *debug = loader_variable(loader, "_r_debug", &(size_t){0});
    return debug ? debug->r_map : NULL;
}

static bool has_soname(const struct dynamic *dynamic, const char *soname)
{
    const Elf64_Dyn *entry = dynamic_entry(dynamic, DT_SONAME);
    return entry && strcmp(dynamic->strings + entry->d_un.d_val, soname) == 0;
}

const struct link_map *link_map_named(const struct link_map *map, const char *soname)
{
    for (; map; map = next_loaded(map)) {
        struct dynamic dynamic = dynamic_of(map);
        if (has_soname(&dynamic, soname))
            break;
    }
    return map;
}

const struct link_map *next_loaded(const struct link_map *map)
{
    return map == bypass.last && is_serving() ? NULL : map->l_next;
}

/* Searches the executable's link map for its headers, which are known. */
static void locate_headers(const struct link_map *first)
{
    enum { FURTHEST = 1024 };

    for (size_t at = sizeof *first; !headers_offset && at < FURTHEST; at += sizeof(void *)) {
        const struct loaded_headers *loaded = (const void *)((const char *)first + at);
        if ((uintptr_t)loaded->headers == getauxval(AT_PHDR) &&
            loaded->count == getauxval(AT_PHNUM))
            headers_offset = at;
    }
}

struct module_image image_of_link_map(const struct link_map *map)
{
    const struct link_map *first = map;

    while (!headers_offset && first->l_prev)
        first = first->l_prev;
    locate_headers(first);
    const struct loaded_headers *loaded = (const void *)((const char *)map + headers_offset);
    return headers_offset
               ? (struct module_image){loaded->headers, loaded->count, .bias = map->l_addr}
               : (struct module_image){.bias = map->l_addr};
}

int each_loaded(loaded_visitor *visit, void *data)
{
    int result = 0;

    if (!is_serving())
        return dl_iterate_phdr(visit, data);
    if (!bypass.first)
        return visit(&executable, sizeof executable, data);
    for (const struct link_map *map = bypass.first; map && !result; map = next_loaded(map)) {
        struct module_image image = image_of_link_map(map);
        struct dl_phdr_info info = {map->l_addr, map->l_name, image.headers,
                                    .dlpi_phnum = (Elf64_Half)image.header_count};
        result = visit(&info, sizeof info, data);
    }
    return result;
}

struct need {
    const char *name;
    size_t position;
};

static int find_needed(struct dl_phdr_info *info, size_t size, void *data)
{
    struct need *need = data;
    struct module_image image = image_of_loaded(info);

    (void)size;
    need->position++;
    if (info->dlpi_name && strcmp(base_name(info->dlpi_name), base_name(need->name)) == 0)
        return true;
    struct dynamic dynamic = read_dynamic(&image);
    return has_soname(&dynamic, need->name);
}

static int extend_initial(struct dl_phdr_info *info, size_t size, void *data)
{
    size_t *position = data;
    struct module_image image = image_of_loaded(info);
    struct dynamic dynamic = read_dynamic(&image);

    (void)size;
    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        struct need need = {dynamic.strings + entry->d_un.d_val, 0};
        if (each_loaded(find_needed, &need))
            initial_count = max_of(initial_count, need.position);
    }
    return ++*position == initial_count;
}

/* The initial objects are the shortest start of the loader's list that includes every DT_NEEDED
 * library of its members. So this looks at no other. */
size_t count_initial_objects(void)
{
    size_t position = 0;
    if (initial_count == 0) {
        initial_count = 1;
        each_loaded(extend_initial, &position);
    }
    return initial_count;
}

static int keep_first(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    executable = *info;
    return 1;
}

void loaded_init(void)
{
    dl_iterate_phdr(keep_first, NULL);
}

/* The lock of dlopen and dlclose is the first of two recursive ones that follow the number of
   namespaces. A child of fork gets it back unlocked. */
static pthread_mutex_t *find_load_lock(void)
{
    enum { MOST_NAMESPACES = 16 };
    size_t size = 0;
    uint64_t *words = loader_variable(summons.loader, "_rtld_global", &size);

    for (size_t i = 1; i * sizeof *words + 2 * sizeof(pthread_mutex_t) <= size; i++) {
        pthread_mutex_t *locks = (pthread_mutex_t *)&words[i];
        if (words[i - 1] - 1 < MOST_NAMESPACES &&
            locks[0].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
            locks[1].__data.__kind == PTHREAD_MUTEX_RECURSIVE)
            return locks;
    }
    return NULL;
}

/* Only its lowest word is taken, so that it fails also where this very thread holds the lock. */
static bool try_to_take(pthread_mutex_t *lock)
{
    enum { ATTEMPTS = 20, PAUSE_NS = 50000 };

    for (unsigned i = 0; i < ATTEMPTS; i++, sleep_ns(PAUSE_NS)) {
        int free = 0;
        if (COMPARE_AND_SWAP(lock->__data.__lock, free, 1))
            return true;
    }
    return false;
}

bool loaded_begin_bypass(void)
{
    bypass.first = first_link_map(summons.loader);
    bypass.last = NULL;
    if (!bypass.first)
        return executable.dlpi_phdr != NULL;
    if (!image_of_link_map(bypass.first).headers)
        return false;
    pthread_mutex_t *lock = may_call(SYS_futex) ? find_load_lock() : NULL;
    bypass.lock = lock && try_to_take(lock) ? lock : NULL;
    if (bypass.lock)
        return true;
    const struct link_map *last = bypass.first;
    for (size_t left = count_initial_objects(); --left > 0;)
        last = last->l_next;
    bypass.last = last;
    return true;
}

void loaded_end_bypass(void)
{
    if (bypass.lock && __atomic_exchange_n(&bypass.lock->__data.__lock, 0, __ATOMIC_RELEASE) > 1)
        SYSCALL(futex, &bypass.lock->__data.__lock, FUTEX_WAKE_PRIVATE, 1);
    bypass.lock = NULL;
}
