#include "arena_parts.h"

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
