#include "arena.h"

#include "arena_map.h"

#include <string.h>
#include <sys/mman.h>

struct arena_header *arena;

static bool make_room(uint64_t offset, uint64_t size)
{
    int error = arena_make_room(offset, size);
    if (error)
        STORE(arena->store_error, (uint32_t)-error);
    return !error;
}

/* The first offset from `offset` on at which a chunk's payload would be aligned. */
static uint64_t chunk_start(uint64_t offset, uint64_t alignment)
{
    return round_up(offset + sizeof(struct arena_chunk), alignment) - sizeof(struct arena_chunk);
}

arena_ref arena_take(enum chunk_type type, uint32_t lane, uint64_t detail, uint64_t size)
{
    uint64_t whole = sizeof(struct arena_chunk) + round_up(size, ARENA_ALIGNMENT);
    uint64_t used = LOAD(arena->used);
    uint64_t start = 0;
    /* arena_punch_block maps pages of one large block over those of another. */
    uint64_t alignment = type == CHUNK_COUNTERS && size >= LARGE_CHUNK
                             ? max_of(arena_map.page_size, SMALLEST_PAGE)
                             : ARENA_ALIGNMENT;

    do {
        if (used & ARENA_SHRINKING)
            return 0;
        unsigned extent = extent_of(start = chunk_start(used, alignment));
        while (extent < EXTENTS && start + whole + ARENA_ALIGNMENT > extent_start(extent + 1))
            start = chunk_start(extent_start(++extent), alignment);
        /* The page of the last chunk has its space already. But if another process took that chunk,
         * this one may not have mapped it. */
        bool is_ready = start + whole <= LOAD(arena_map.reserved_end) ||
                        ((start + whole - 1) / SMALLEST_PAGE == (used - 1) / SMALLEST_PAGE &&
                         address_of(start));
        if (extent >= EXTENTS || (!is_ready && !make_room(start, whole)))
            return 0;
    } while (!COMPARE_AND_SWAP(arena->used, used, start + whole));

    struct arena_chunk *chunk = (struct arena_chunk *)address_of(start);
    chunk->size = whole - sizeof *chunk;
    chunk->type = type;
    chunk->lane = lane;
    chunk->detail = detail;
    STORE(chunk->seal, CHUNK_SEAL ^ start);
    return start + sizeof *chunk;
}

void arena_reserve(bool is_frugal)
{
    uint64_t used = arena_used();
    uint64_t wanted = used + arena_map.headroom / (is_frugal ? 8 : 1);

    arena_map_all();
    for (uint64_t at = max_of(used, LOAD(arena_map.reserved_end)); at < wanted;) {
        uint64_t end = min_of(wanted, extent_start(extent_of(at) + 1));
        if (extent_of(at) >= EXTENTS || arena_make_room(at, end - at) != 0)
            return;
        STORE(arena_map.reserved_end, at = end);
    }
}

bool arena_can_spare(uint64_t size)
{
    const uint64_t share_of_reserve = 4;
    uint64_t end = LOAD(arena_map.reserved_end), used = arena_used();

    return used >= end ||
           end - used >= size + arena_map.headroom - arena_map.headroom / share_of_reserve;
}

arena_ref arena_take_memory(uint64_t size)
{
    struct arena_chunk *chunk = take_memory(sizeof *chunk + size);
    if (!chunk)
        return 0;
    chunk->size = size;
    return ARENA_REF_MEMORY | (uintptr_t)(chunk + 1);
}

bool arena_map_all(void)
{
    unsigned last = extent_of(arena_used() - 1);
    int error = 0;

    for (unsigned extent = 1; extent <= last && extent < EXTENTS && !error; extent++) {
        if (LOAD(arena_map.extents[extent]))
            continue;
        uint64_t mask = block_signals();
        int fd = reopen_file();
        error = map_extent(fd, extent);
        close_file(fd);
        restore_signals(mask);
    }
    return !error;
}

void *arena_at(arena_ref ref)
{
    if (!ref || (ref & ARENA_REF_MEMORY))
        return (void *)(ref & ~ARENA_REF_MEMORY);
    char *address = address_of(ref);
    return address || !arena_map_all() ? address : address_of(ref);
}

struct arena_chunk *arena_checked_chunk(arena_ref ref, uint64_t *size)
{
    uint64_t used = arena_used();
    uint64_t start = ref - sizeof(struct arena_chunk);

    if (ref % ARENA_ALIGNMENT != 0 || ref <= sizeof *arena || ref > used)
        return NULL;
    struct arena_chunk *chunk = arena_at(start);
    if (!chunk || LOAD(chunk->seal) != (CHUNK_SEAL ^ start))
        return NULL;
    *size = LOAD(chunk->size);
    return *size <= used - ref && extent_of(ref + *size) == extent_of(start) ? chunk : NULL;
}

struct arena_chunk *arena_chunk_at(arena_ref ref, uint64_t least_size)
{
    uint64_t size = 0;
    struct arena_chunk *chunk = arena_checked_chunk(ref, &size);
    return size >= least_size ? chunk : NULL;
}

struct arena_lane *arena_lane_at(arena_ref ref)
{
    struct arena_chunk *chunk = arena_chunk_at(ref, sizeof(struct arena_lane));
    return chunk && chunk->type == CHUNK_LANE ? (struct arena_lane *)(chunk + 1) : NULL;
}

uint64_t arena_payload_size(const void *payload)
{
    return ((const struct arena_chunk *)payload - 1)->size;
}

void arena_push(arena_ref *list, arena_ref item)
{
    arena_ref *next = arena_at(item);
    arena_ref head = LOAD(*list);
    do
        *next = head;
    while (!COMPARE_AND_SWAP(*list, head, item));
}

void arena_shrink(void)
{
    uint64_t mask = block_signals();
    uint64_t used = LOAD(arena->used);
    uint64_t length = round_up(used + ARENA_ALIGNMENT, SMALLEST_PAGE);
    int fd = reopen_file();

    if (fd >= 0 && length <= file_size_limit() &&
        COMPARE_AND_SWAP(arena->used, used, used | ARENA_SHRINKING)) {
        STORE(arena_map.reserved_end, 0);
        SYSCALL(ftruncate, fd, length);
        /* A new value, so that whoever backed a chunk before the truncation has to start again. */
        STORE(arena->used, used + ARENA_ALIGNMENT);
    }
    close_file(fd);
    restore_signals(mask);
}

struct bytes arena_copy(struct zone *zone)
{
    uint64_t used = arena_used();
    char *copy = zone_take(zone, used, 1);

    for (unsigned extent = 0; copy && extent_start(extent) < used; extent++) {
        uint64_t start = extent_start(extent);
        uint64_t size = min_of(used, extent_start(extent + 1)) - start;
        if (!arena_at(start + 1) || !arena_back(start, size))
            return (struct bytes){0};
        memcpy(copy + start, address_of(start), size);
    }
    return (struct bytes){copy, used};
}

void arena_drop_pages(void)
{
    for (unsigned extent = 0; extent < EXTENTS; extent++)
        if (LOAD(arena_map.extents[extent]))
            SYSCALL(madvise, arena_map.extents[extent], extent_size(extent), MADV_DONTNEED);
}
