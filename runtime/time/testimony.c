#include "testimony.h"

#include "lib/base/hash.h"
#include "lib/store/arena_holes.h"
#include "runtime/count/modules.h"

/* NULL unless the code at that place counts. It is on the stack, and so stays loaded. */
static const struct attachment *attachment_at(struct witness_cache *cache, uint64_t place)
{
    uint32_t mapping = place_module(place);
    struct object **cached = &cache->objects[mapping % CACHED_OBJECTS];

    if (!*cached || (*cached)->mapping != mapping || !LOAD((*cached)->is_present)) {
        *cached = NULL;
        for (struct object *object = mapping ? all_objects() : NULL; object && !*cached;
             object = object->next)
            *cached = object->mapping == mapping && LOAD(object->is_present) ? object : NULL;
    }
    const struct attachment *attachment = *cached ? LOAD((*cached)->attachment) : NULL;
    return attachment && (attachment->is_woken || !attachment->description->pad_count) ? attachment
                                                                                       : NULL;
}

/* `function` is NULL for a site. */
static const struct witnesses *witnesses_at(struct witness_cache *cache,
                                            const struct description *description, uint64_t place,
                                            const struct module_function *function)
{
    struct cached_witnesses *cached = &cache->entries[hash_word(0, place) % CACHED_WITNESSES];

    if (cached->place != place || cached->description != description)
        *cached = (struct cached_witnesses){
            place, description,
            function ? witnesses_of_entry(description, function)
                     : witnesses_of_site(description, place_address(place))};
    return &cached->witnesses;
}

static uint64_t hear(const struct arena_lane *lane, const struct arena_instance *instance,
                     const struct witnesses *witnesses)
{
    arena_ref block = LOAD(lane->counters[instance->segment]);
    const char *counters = arena_has_holes(block) ? NULL : arena_at(block);
    uint64_t sum = 0;

    for (uint32_t i = 0; counters && i < witnesses->count; i++)
        sum += ((const uint64_t *)(counters + instance->offset))[witnesses->counters[i]];
    return testimony_of(witnesses, sum);
}

uint64_t testimony_of_thread(void *data, uint64_t site, uint64_t callee)
{
    struct witness_cache *cache = data;
    const struct attachment *module = attachment_at(cache, site);
    const struct witnesses *witnesses =
        module ? witnesses_at(cache, module->description, site, NULL) : NULL;

    if (witnesses && witnesses->count)
        return hear(cache->lane, module->instance, witnesses);
    module = attachment_at(cache, callee);
    const struct module_function *function =
        module ? function_containing(module->description, place_address(callee)) : NULL;
    if (!has_entry_witnesses(function))
        return 0;
    return hear(cache->lane, module->instance,
                witnesses_at(cache, module->description,
                             make_place(place_module(callee), function->address), function));
}
