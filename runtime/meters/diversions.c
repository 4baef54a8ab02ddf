#include "diversions.h"

#include "allocators.h"
#include "runtime/arch/prologues.h"
#include "runtime/core/summons.h"
#include "runtime/count/modules.h"
#include "runtime/loader/code_pages.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

static struct {
    struct zone zone;
    struct object *object;
    struct table patches;
    struct table landings; /* uint64_t: where the jumps that had no choice lead */
    bool is_ready, is_on;
} diverted;

static uint64_t page_of(uint64_t address)
{
    return address / whole_pages(1) * whole_pages(1);
}

static bool has_landing(uint64_t start, uint64_t end)
{
    EACH (const uint64_t, landing, &diverted.landings)
        if (*landing<end && * landing + FAR_JUMP_SIZE> start)
            return true;
    return false;
}

/* It keeps clear of where the main thread's stack may grow. */
static bool map_page(uint64_t page)
{
    uint64_t size = whole_pages(1);

    if (getauxval(AT_RANDOM) - page < UINT64_C(1) << 30)
        return false;
    long mapped =
        SYSCALL(mmap, page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped >= 0 && (uint64_t)mapped != page)
        SYSCALL(munmap, mapped, size);
    return (uint64_t)mapped == page;
}

static unsigned char *claim(struct span starts, void *unused)
{
    enum { TRIES = 64 };
    uint64_t step = max_of((starts.end - starts.start) / TRIES, FAR_JUMP_SIZE);

    (void)unused;
    for (uint64_t at = starts.start; at < starts.end; at += step) {
        uint64_t page = page_of(at);
        if (page_of(at + FAR_JUMP_SIZE - 1) == page && !has_landing(at, at + FAR_JUMP_SIZE) &&
            (has_landing(page, page + whole_pages(1)) || map_page(page)))
            return table_append(&diverted.landings, &at, 1) ? (unsigned char *)at : NULL;
    }
    return NULL;
}

static bool has_hooks(uint64_t address)
{
    const struct attachment *attachment = diverted.object->attachment;
    const struct module_function *function =
        attachment
            ? function_containing(attachment->description, address - diverted.object->image.bias)
            : NULL;
    return function && !(function->flags & FUNCTION_PLAIN);
}

/* With glibc's allocator the others come to these in any case, and so does the program's own
   operator new. */
static bool is_to_be_diverted(const char *name, uint64_t address, bool is_glibc)
{
    bool is_basic = name[0] != '_' && !has_prefix(name, "str") && strcmp(name, "reallocarray") != 0;

    for (size_t i = 0; i < allocator_functions.count; i++)
        if (allocator_functions.list[i].original == address)
            return false;
    return address && (is_basic || (!is_glibc && !has_hooks(address)));
}

static bool plan_patches(unsigned char *room, bool is_glibc, code_finder *find, const void *data)
{
    /* The thread that serves a request may have been interrupted anywhere. */
    bool may_be_inside = !__libc_single_threaded || is_serving();

    for (size_t i = 0; i < allocator_functions.count; i++) {
        struct rebinding *function = &allocator_functions.list[i];
        struct diversion diversion = {find(function->name, data), function->replacement,
                                      room + i * MOVED_PROLOGUE_SIZE, may_be_inside ? claim : NULL,
                                      NULL};
        struct patch patch;
        if (!is_to_be_diverted(function->name, diversion.function.start, is_glibc))
            continue;
        function->original = diversion.function.start;
        function->way_in = move_prologue(&diversion, &patch);
        if (!function->way_in || has_hooks(function->original) ||
            !table_append(&diverted.patches, &patch, 1))
            return false;
    }
    table_sort(&diverted.patches);
    EACH (const uint64_t, landing, &diverted.landings)
        if (!make_executable((void *)page_of(*landing), whole_pages(1)))
            return false;
    return true;
}

bool divert_allocator(struct object *object, bool is_glibc, code_finder *find, const void *data)
{
    size_t size = whole_pages(allocator_functions.count * MOVED_PROLOGUE_SIZE);
    bool is_known = is_glibc || find("mallctl", data).start || find("tc_malloc", data).start ||
                    find("mi_malloc", data).start;
    unsigned char *room = object && is_known && find("malloc", data).start
                              ? map_near(object->start, object->end, size)
                              : NULL;

    diverted.object = object;
    diverted.patches = LIST(&diverted.zone, struct patch);
    diverted.landings = LIST(&diverted.zone, uint64_t);
    diverted.is_ready =
        room && plan_patches(room, is_glibc, find, data) && make_executable(room, size);
    return switch_diversions(true);
}

bool has_diversions(void)
{
    return diverted.is_ready;
}

bool switch_diversions(bool is_on)
{
    if (diverted.is_ready && diverted.is_on != is_on &&
        rewrite_code(diverted.object, &diverted.patches, 0, is_on) == 0)
        diverted.is_on = is_on;
    return diverted.is_on;
}
