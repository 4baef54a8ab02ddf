#include "instances.h"

#include "lib/base/hash.h"
#include "lib/store/switches.h"
#include "runtime/core/thread.h"
#include "runtime/loader/dynamic.h"

enum { SMALLEST_SEGMENT = 1024 };

struct bindings {
    struct table list; /* struct arena_binding */
    uint64_t identity;
    const struct prediction *targets; /* one for each, or NULL */
};

struct importer {
    const struct object *object;
    const struct description *description;
    struct prediction *targets;
};

static uint8_t *guesses_of(struct arena_instance *instance)
{
    return (uint8_t *)((struct arena_binding *)(instance + 1) + instance->binding_count);
}

static void add_binding(uint64_t address, uint64_t target, void *data)
{
    struct bindings *bindings = data;
    struct object *object = target ? loaded_object_at(target) : NULL;
    uint32_t mapping = object ? object_mapping(object) : 0;
    struct arena_binding binding = {address, PLACE_UNKNOWN};

    if (mapping) {
        binding.place = make_place(mapping, target - object->image.bias);
        bindings->identity = hash_bytes(hash_word(bindings->identity, place_address(binding.place)),
                                        object_id(object), sizeof object->id);
    }
    table_append(&bindings->list, &binding, 1);
}

static uint64_t slot_value(const struct object *object, const struct module_import *import)
{
    const uint64_t *slot = image_bytes(&object->image, import->slot, sizeof *slot);
    return slot ? before_rebinding(__atomic_load_n(slot, __ATOMIC_RELAXED)) : 0;
}

/* A lazy slot points into the module's own PLT until its first call. */
static bool is_bound(const struct object *object, const struct description *description,
                     uint64_t value)
{
    return value - object->start >= object->end - object->start ||
           function_containing(description, value - object->image.bias);
}

/* Segments grow geometrically, so a few thread-local slots serve any number of modules. */
static bool reserve_counters(struct arena_instance *instance)
{
    uint64_t size = instance->counter_count * sizeof(uint64_t);
    uint32_t growth = (uint32_t)(ARENA_SEGMENTS / thread_segment_count());

    for (uint32_t index = 0; index < thread_segment_count(); index++) {
        struct arena_segment *segment = &arena->segments[index];
        arena_ref none = 0;
        if (!LOAD(segment->common)) {
            uint64_t least = (uint64_t)SMALLEST_SEGMENT << (index ? index * growth + 2 : 0);
            arena_ref fresh = arena_take(CHUNK_COUNTERS, 0, index, max_of(size, least));
            if (fresh)
                switch_add_chunk(&arena->common, fresh);
            COMPARE_AND_SWAP(segment->common, none, fresh);
        }
        const void *common = arena_at(LOAD(segment->common));
        if (!common)
            return false;
        for (uint64_t used = LOAD(segment->used); used + size <= arena_payload_size(common);)
            if (COMPARE_AND_SWAP(segment->used, used, used + size)) {
                instance->segment = index;
                instance->offset = used;
                return true;
            }
    }
    return false;
}

static struct arena_instance *add_instance(struct object *object, const struct bindings *bindings,
                                           uint64_t counter_count, uint32_t flags)
{
    size_t size = bindings->list.count * sizeof(struct arena_binding);
    uint32_t mapping = object_mapping(object);
    if (!mapping || bindings->list.zone->exhausted)
        return NULL;
    arena_ref ref = arena_take(CHUNK_INSTANCE, 0, 0,
                               sizeof(struct arena_instance) + size + bindings->list.count);
    struct arena_instance *instance = arena_at(ref);
    if (!instance)
        return NULL;

    instance->flags = flags | INSTANCE_MARKS_GUESSES;
    instance->identity = bindings->identity;
    instance->binding_count = bindings->list.count;
    instance->counter_count = counter_count;
    if (size)
        memcpy(instance + 1, bindings->list.records, size);
    for (size_t i = 0; bindings->targets && i < bindings->list.count; i++)
        guesses_of(instance)[i] = bindings->targets[i].is_guess;
    if (counter_count && !reserve_counters(instance))
        return NULL;
    STORE(instance->mapping, mapping);
    arena_push(&arena->instance_list, ref);
    return instance;
}

static struct prediction *target_if_unbound(uint64_t slot, void *data)
{
    const struct importer *importer = data;
    const struct description *d = importer->description;
    const struct module_import *import =
        find_exactly(d->imports, d->import_count, sizeof *import, slot);
    struct prediction *target = import ? &importer->targets[import - d->imports] : NULL;

    return target && !is_bound(importer->object, d, target->address) ? target : NULL;
}

struct arena_instance *instance_for(struct object *object, const struct description *description,
                                    uint32_t flags)
{
    struct zone scratch = {0};
    struct prediction *targets =
        zone_take(&scratch, description->import_count + 1, sizeof *targets);
    struct importer importer = {object, description, targets};
    struct bindings bindings = {LIST(&scratch, struct arena_binding),
                                hash_bytes(0, object_id(object), sizeof object->id), targets};
    if (!targets)
        return NULL;

    /* A process can die before a lazy slot is read again, so its target is worked out now. */
    for (size_t i = 0; i < description->import_count; i++)
        targets[i].address = slot_value(object, &description->imports[i]);
    each_lazy_slot(&object->image, object->link_map, object->is_permanent,
                   &(struct slot_visitor){target_if_unbound, &importer});
    for (size_t i = 0; i < description->import_count; i++)
        add_binding(description->imports[i].slot, targets[i].address, &bindings);

    struct arena_instance *instance = arena_at(LOAD(arena->instance_list));
    while (instance && instance->identity != bindings.identity)
        instance = arena_at(instance->next);
    if (!instance || !arena_at(arena->segments[instance->segment].common))
        instance = add_instance(object, &bindings, description->info->counter_count, flags);
    zone_release(&scratch);
    return instance;
}

void instance_refresh(struct arena_instance *instance, struct object *object,
                      const struct description *description)
{
    struct arena_binding *bindings = (struct arena_binding *)(instance + 1);

    for (size_t i = 0; i < description->import_count; i++) {
        uint64_t value = slot_value(object, &description->imports[i]);
        uint64_t place =
            value && is_bound(object, description, value) ? place_of_address(value) : PLACE_UNKNOWN;
        if (place != PLACE_UNKNOWN && place != bindings[i].place)
            STORE(bindings[i].place, place);
        if (place != PLACE_UNKNOWN && guesses_of(instance)[i])
            guesses_of(instance)[i] = false;
    }
}

void record_canonical_stubs(struct object *executable)
{
    struct zone scratch = {0};
    struct bindings bindings = {LIST(&scratch, struct arena_binding), 0, NULL};

    each_canonical_stub(&executable->image, add_binding, &bindings);
    table_sort(&bindings.list);
    if (bindings.list.count > 0)
        add_instance(executable, &bindings, 0, 0);
    zone_release(&scratch);
}

void record_forwards(struct rebinding_set *set)
{
    struct zone scratch = {0};
    struct bindings bindings = {LIST(&scratch, struct arena_binding), 0, NULL};
    struct object *runtime = object_at(set->list[0].replacement);

    for (size_t i = 0; runtime && i < set->count; i++)
        if (set->list[i].original)
            add_binding(set->list[i].replacement - runtime->image.bias, set->list[i].original,
                        &bindings);
    table_sort(&bindings.list);
    STORE(set->is_forwarded, bindings.list.count && add_instance(runtime, &bindings, 0, 0));
    zone_release(&scratch);
}
