#include "target_cache.h"

#include "lib/store/arena_holes.h"
#include "modules.h"
#include "runtime/core/thread.h"
#include "runtime/loader/rebinding.h"

/* The thread's two counters for a site that caches a target, or NULL. */
static uint64_t *target_cache(uint64_t address)
{
    const struct object *object = object_at(address);
    const struct attachment *attachment = object ? LOAD(object->attachment) : NULL;
    const struct module_site *site =
        attachment ? site_at(attachment->description, address - object->image.bias) : NULL;
    if (!site || site->kind != SITE_CACHED)
        return NULL;
    const struct arena_instance *instance = attachment->instance;
    arena_ref block = thread.lane->counters[instance->segment];
    /* In a block with holes, the two words may lie in pages of different blocks. */
    if (!block || (block & ARENA_REF_MEMORY) || arena_has_holes(block))
        return NULL;
    return (uint64_t *)((char *)arena_at(block) + instance->offset) + site->counter;
}

void offer_target(uint64_t site, uint64_t target)
{
    uint64_t *cache = target_cache(site);
    struct object *object = cache && !*cache ? object_at(target) : NULL;
    uint64_t empty = 0;
    if (object && object->is_permanent && object_mapping(object) && !is_unforwarded(target))
        COMPARE_AND_SWAP(*cache, empty, target);
}
