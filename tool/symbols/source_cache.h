/* The source maps of any number of modules, and the binaries that fill them. */
#ifndef ARCTALLY_SOURCE_CACHE_H
#define ARCTALLY_SOURCE_CACHE_H

#include "source_map.h"

struct module_source {
    struct module_id id;
    struct source_map *map;
    const char *chosen_binary; /* in place of the one that ran; or NULL */
    const char *fault;         /* what is wrong with its debug data, naming the file; or NULL */
    bool has_grown;            /* by reading the binary */

    struct binary binary;
    struct dwarf_reader *reader; /* NULL unless the binary is open */
    bool has_tried_binary;
};

struct source_cache {
    struct zone zone;
    struct table modules; /* struct module_source, by ID */
};

struct source_cache *source_cache_new(void);
/* Takes NULL. */
void source_cache_free(struct source_cache *cache);

/* It is added if it is new. The result lasts until the next module is added. */
struct module_source *source_cache_module(struct source_cache *cache, const struct module_id *id);
/* Adds what a stored file knows. The message does not name the file. */
bool source_cache_parse(struct source_cache *cache, struct bytes file, struct failure *failure);

/* Whether it has lines, or the binary at `path` may give some. */
bool source_may_have_lines(struct module_source *module, const char *path);
/* Looks up, in the binary at `path`, those of a LIST of uint64_t addresses that are not known. A
   binary that is gone, or of another build, adds nothing and is no fault. */
void source_cache_resolve(struct source_cache *cache, struct module_source *module,
                          const char *path, const struct table *addresses);

#endif
