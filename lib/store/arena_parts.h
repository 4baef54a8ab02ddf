/* The chunks, modules and lanes that a reader has found in an arena, and checked look-ups in them.
 */
#ifndef ARCTALLY_LIB_STORE_ARENA_PARTS_H
#define ARCTALLY_LIB_STORE_ARENA_PARTS_H

#include "lib/base/sparse.h"
#include "lib/layout/arena.h"
#include "lib/profile/tally.h"

struct mapping {
    uint64_t number;
    uint64_t bias, start, end;
    uint32_t module;
};

struct instance {
    const struct arena_instance *record;
    const struct description *description;
    uint32_t module;
    const struct span *batches; /* arena_counts.c fills this in when it first needs it */
};

struct lane {
    uint64_t number;
    struct total_thread thread;
    arena_ref region;
    bool is_wanted;
};

/* Where a stub of one module leads. */
struct forward {
    uint64_t stub;
    uint64_t place;
};

/* A process that ran code from no module. */
struct generator {
    uint32_t pid;
    uint32_t module; /* 0 if it has left no names for that code */
    bool was_sought;
};

struct reader {
    struct tally *tally;
    struct zone scratch;
    const struct arena_header *header;
    const struct table *filled; /* struct span: the arena is zero outside these */
    bool is_live, is_switched_on;
    const char *damage;
    char host[sizeof((struct arena_header *)0)->host + 1];
    uint32_t executable;
    struct table chunks, mappings, instances, lanes, forwards, generators, iterated_regions;
};

static inline void note_damage(struct reader *reader, const char *what)
{
    if (!reader->is_live && !reader->damage)
        reader->damage = what;
}

static inline const struct arena_binding *bindings_of(const struct arena_instance *record)
{
    return (const void *)(record + 1);
}

/* The payload, if the chunk is of this type and holds at least `size` bytes. */
const void *payload(struct reader *reader, const struct arena_chunk *chunk, enum chunk_type type,
                    size_t size);
/* NULL unless `ref` is the payload of a whole chunk. */
const struct arena_chunk *chunk_at(struct reader *reader, arena_ref ref);
arena_ref ref_of(const struct reader *reader, const struct arena_chunk *chunk);
/* NULL if there is none. */
const struct mapping *mapping_numbered(struct reader *reader, uint64_t number);
/* From a mapping's number to a module's. */
uint64_t stored_place(struct reader *reader, uint64_t place);
/* The place of an address that lies in no module, in the process `pid`. */
uint64_t generated_place(struct reader *reader, uint32_t pid, uint64_t address);

#endif
