#include "source_cache.h"

#include "source_map_parts.h"
#include "tool/util/memory.h"

#include <stdlib.h>

struct source_cache *source_cache_new(void)
{
    struct source_cache *cache = allocate(1, sizeof *cache);

    cache->modules = KEYED_TABLE(&cache->zone, struct module_source, map);
    return cache;
}

void source_cache_free(struct source_cache *cache)
{
    if (!cache)
        return;
    EACH (struct module_source, module, &cache->modules) {
        dwarf_reader_free(module->reader);
        binary_close(&module->binary);
    }
    zone_release(&cache->zone);
    free(cache);
}

struct module_source *source_cache_module(struct source_cache *cache, const struct module_id *id)
{
    struct module_source *module = record_for(&cache->modules, id);

    if (!module->map)
        module->map = source_map_new(&cache->zone, id);
    return module;
}

/* The file is tried on a map of its own first, so that a damaged one adds nothing. */
bool source_cache_parse(struct source_cache *cache, struct bytes file, struct failure *failure)
{
    struct zone scratch = {0};
    struct source_map *trial = source_map_new(&scratch, &(struct module_id){0});
    bool is_sound =
        source_map_parse(trial, file, &scratch, failure) &&
        source_map_parse(source_cache_module(cache, &trial->id)->map, file, &scratch, failure);

    zone_release(&scratch);
    return is_sound;
}

static bool knows_all(const struct source_map *map, const struct table *addresses)
{
    EACH (const uint64_t, address, addresses)
        if (!source_map_knows(map, *address))
            return false;
    return true;
}

static bool open_binary(struct module_source *module, const char *path)
{
    struct failure ignored;

    if (!module->has_tried_binary &&
        binary_open(&module->binary, module->chosen_binary ? module->chosen_binary : path,
                    &module->id, &ignored)) {
        module->reader = dwarf_reader_new(&module->binary);
        if (!module->reader)
            binary_close(&module->binary);
    }
    module->has_tried_binary = true;
    return module->reader != NULL;
}

bool source_may_have_lines(struct module_source *module, const char *path)
{
    return source_map_has_lines(module->map) || open_binary(module, path);
}

void source_cache_resolve(struct source_cache *cache, struct module_source *module,
                          const char *path, const struct table *addresses)
{
    struct failure failure;

    if (knows_all(module->map, addresses) || !open_binary(module, path))
        return;
    if (!source_map_resolve(module->map, module->reader, addresses, &failure) && !module->fault)
        module->fault = copy_in(&cache->zone, failure.message);
    module->has_grown = true;
}
