#include "arena_parts.h"

#include "lib/base/system.h"

#include <string.h>

const void *payload(struct reader *reader, const struct arena_chunk *chunk, enum chunk_type type,
                    size_t size)
{
    if (chunk->type != type)
        return NULL;
    if (chunk->size >= size)
        return chunk + 1;
    note_damage(reader, "a chunk is too short");
    return NULL;
}

const struct mapping *mapping_numbered(struct reader *reader, uint64_t number)
{
    const struct mapping *mapping = table_find(&reader->mappings, &number);
    if (number && !mapping)
        note_damage(reader, "it refers to a module that it does not list");
    return mapping && mapping->module ? mapping : NULL;
}

uint64_t stored_place(struct reader *reader, uint64_t place)
{
    if (!place_module(place))
        return place ? place : PLACE_UNKNOWN;
    const struct mapping *mapping = mapping_numbered(reader, place_module(place));
    return mapping ? make_place(mapping->module, place) : PLACE_UNKNOWN;
}

/* A map from before the run is that of another process with the same ID. A file's time comes from
   a coarse clock, and some file systems round it down to the second. */
static bool is_map_of_run(const struct reader *reader, const char *path)
{
    struct stat status;

    return status_at(AT_FDCWD, path, &status) == 0 && S_ISREG(status.st_mode) &&
           (uint64_t)status.st_mtime + 1 >= reader->header->started_ns / NS_PER_SECOND;
}

static bool has_stored_names(const struct tally *tally, const struct module_id *id)
{
    char name[MODULE_FILE_NAME_SIZE];
    struct stat status;

    module_file_name(id, name);
    return status_at(tally->directory, name, &status) == 0;
}

static uint32_t add_generated_module(struct reader *reader, uint32_t pid)
{
    const uint64_t process[] = {reader->header->id, pid};
    struct module_id id = {.size = sizeof process, .is_hash = HASH_OF_PROCESS};
    char path[32];

    memcpy(id.bytes, process, sizeof process);
    format_text(path, sizeof path, "/tmp/perf-%lu.map", (uint64_t)pid);
    if (!has_stored_names(reader->tally, &id) && !is_map_of_run(reader, path))
        return 0;
    return tally_add_module(reader->tally, &id, path, MODULE_GENERATED);
}

uint64_t generated_place(struct reader *reader, uint32_t pid, uint64_t address)
{
    struct generator *generator = table_intern(&reader->generators, &pid);

    if (generator && !generator->was_sought) {
        generator->module = add_generated_module(reader, pid);
        generator->was_sought = true;
    }
    return generator && generator->module ? make_place(generator->module, address) : PLACE_UNKNOWN;
}

const struct arena_chunk *chunk_at(struct reader *reader, arena_ref ref)
{
    uint64_t address = (uintptr_t)reader->header + ref - sizeof(struct arena_chunk);
    const struct arena_chunk *const *found =
        find_exactly(reader->chunks.records, reader->chunks.count, sizeof address, address);
    if (!found)
        note_damage(reader, "it refers to a chunk that it does not hold");
    return found ? *found : NULL;
}

arena_ref ref_of(const struct reader *reader, const struct arena_chunk *chunk)
{
    return (arena_ref)((const char *)(chunk + 1) - (const char *)reader->header);
}
