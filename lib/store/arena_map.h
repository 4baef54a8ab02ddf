/* How the arena's file is mapped, in extents that double, and how its pages get disk space. */
#ifndef ARCTALLY_LIB_STORE_ARENA_MAP_H
#define ARCTALLY_LIB_STORE_ARENA_MAP_H

#include "lib/base/guest.h"

enum {
    EXTENTS = 24,
    SMALLEST_PAGE = 4 << 10,
    /* From this size on, a chunk's disk space is reserved without touching its pages, so that only
       those in use take memory. */
    LARGE_CHUNK = 128 << 10,
};

struct arena_map {
    char *extents[EXTENTS];
    uint64_t first_extent;
    uint64_t headroom;     /* the file's length at first */
    uint64_t reserved_end; /* up to here, what is not in use yet is mapped and has its space */
    uint64_t page_size;    /* 0 in the command, which takes no counters */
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

static inline unsigned extent_of(uint64_t offset)
{
    uint64_t first = arena_map.first_extent;

    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it is set before there is an offset
    return offset < first ? 0 : 63 - (unsigned)__builtin_clzll(offset / first + 1);
}

/* NULL if that extent is not mapped. */
static inline char *address_of(uint64_t offset)
{
    unsigned extent = extent_of(offset);
    char *start = extent < EXTENTS ? LOAD(arena_map.extents[extent]) : NULL;
    return start ? start + (offset - extent_start(extent)) : NULL;
}

/* Signals must be blocked for as long as this is open: a handler could fork or jump away. */
int reopen_file(void);

/* `fd` may be the error of reopen_file. */
int map_extent(int fd, unsigned extent);

/* Plain memory if `fd` is negative. NULL on failure. */
char *map_shared(int fd, uint64_t offset, uint64_t size);

/* Makes sure that touching the range can't fail for want of disk space. */
bool arena_back(uint64_t offset, uint64_t size);
/* The same for a range that the file or the mappings may not reach yet. Returns an error or 0. */
int arena_make_room(uint64_t offset, uint64_t size);

#endif
