/* How the arena's file is mapped: what arena.c and arena_file.c share. */
#ifndef ARCTALLY_LIB_STORE_ARENA_MAP_H
#define ARCTALLY_LIB_STORE_ARENA_MAP_H

#include "arena.h"

enum {
    EXTENTS = 24,
    SMALLEST_PAGE = 4 << 10,
    /* From this size on, reserving disk space beats touching every page. */
    LARGE_CHUNK = 1 << 20,
};

struct arena_map {
    char *extents[EXTENTS];
    uint64_t first_extent;
    const char *file_path; /* NULL if the arena is in plain memory */
    struct stat file_status;
};

extern struct arena_map arena_map;

static inline uint64_t extent_size(unsigned extent)
{
    return arena_map.first_extent << extent;
}

static inline uint64_t extent_start(unsigned extent)
{
    return extent_size(extent) - arena_map.first_extent;
}

/* Plain memory if `fd` is negative. NULL on failure. */
char *map_shared(int fd, uint64_t offset, uint64_t size);

/* Makes sure that touching the range can't fail for want of disk space. */
bool arena_back(uint64_t offset, uint64_t size);

#endif
