#include "trails.h"

#include "lib/base/hash.h"
#include "runtime/core/thread.h"
#include "runtime/loader/objects.h"

#include <string.h>
#include <sys/auxv.h>

/* Many stacks of one depth reach malloc from one site, such as that in operator new. */
enum { SETS = 64, WAYS = 16, FURTHEST_SLOT = 1 << 20, MOST_VISITORS = 4 };

/* A library on the stack that may be unloaded, and another loaded in its place. */
struct visitor {
    uint64_t address;
    const struct object *object;
};

struct trail {
    struct trail_start start;
    const void *thread_pointer; /* a lane passes from thread to thread */
    uint32_t frame, length;
    struct visitor visitors[MOST_VISITORS]; /* the unused have no object */
    uint32_t offsets[NOTED_SLOTS];          /* from the base */
    uint32_t words[NOTED_SLOTS];            /* the lower halves of what was there */
};

struct trails {
    uint8_t next_ways[SETS];
    struct trail sets[SETS][WAYS];
};

static size_t set_of(struct trail_start start)
{
    return hash_word(start.site, start.base) % SETS;
}

/* A thread's own stack ends just below its control block, or the kernel's gifts to the program.
   Unlike a fiber's, it stays mapped. */
static bool is_top_of_own_stack(uint64_t address)
{
    enum { NEAR = 64 << 10 };
    uint64_t top = thread.lane->tid == thread.lane->pid ? getauxval(AT_RANDOM)
                                                        : (uintptr_t)__builtin_thread_pointer();

    return top - address < NEAR;
}

/* Returns false if there are too many. */
static bool note_visitor(struct visitor *visitors, uint64_t return_address)
{
    const uint64_t address = place_address(return_address) - 1;
    const struct object *object = object_at(address);

    for (size_t i = 0; object && !object->is_permanent && i < MOST_VISITORS; i++)
        if (!visitors[i].object || visitors[i].object == object) {
            visitors[i] = (struct visitor){address, object};
            return true;
        }
    return !object || object->is_permanent;
}

static bool have_visitors_stayed(const struct visitor *visitors)
{
    for (size_t i = 0; i < MOST_VISITORS && visitors[i].object; i++)
        if (object_at(visitors[i].address) != visitors[i].object)
            return false;
    return true;
}

/* Only a whole walk on that stack is kept. */
void trails_add(struct trails **trails, struct trail_start start, const struct unwinder *walked,
                uint32_t frame)
{
    uint32_t length = walked->slot_count;
    struct visitor visitors[MOST_VISITORS] = {0};

    if (!length || length > NOTED_SLOTS || !is_top_of_own_stack(walked->slots[length - 1]) ||
        !note_visitor(visitors, start.site))
        return;
    for (size_t i = 0; i < length; i++)
        if (walked->slots[i] - start.base >= FURTHEST_SLOT ||
            walked->slots[i] > walked->slots[length - 1] ||
            !note_visitor(visitors, *(const uint64_t *)walked->slots[i]))
            return;
    if (!*trails && !(*trails = map_memory(sizeof **trails)))
        return;
    struct trail *trail =
        &(*trails)->sets[set_of(start)][(*trails)->next_ways[set_of(start)]++ % WAYS];
    trail->start = start;
    trail->thread_pointer = __builtin_thread_pointer();
    trail->frame = frame;
    trail->length = length;
    memcpy(trail->visitors, visitors, sizeof visitors);
    for (size_t i = 0; i < length; i++) {
        trail->offsets[i] = (uint32_t)(walked->slots[i] - start.base);
        trail->words[i] = *(const uint32_t *)walked->slots[i];
    }
}

uint32_t trails_find(const struct trails *trails, struct trail_start start)
{
    const struct trail *set = trails ? trails->sets[set_of(start)] : NULL;

    for (const struct trail *trail = set; set && trail < set + WAYS && trail->length; trail++) {
        size_t same = 0;
        if (trail->start.site != start.site || trail->start.base != start.base ||
            trail->start.function != start.function ||
            trail->thread_pointer != __builtin_thread_pointer())
            continue;
        while (same < trail->length &&
               *(const uint32_t *)(start.base + trail->offsets[same]) == trail->words[same])
            same++;
        if (same == trail->length && have_visitors_stayed(trail->visitors))
            return trail->frame;
    }
    return 0;
}
