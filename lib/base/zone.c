#include "zone.h"

#include "system.h"

#include <string.h>

struct zone_block {
    struct zone_block *next;
    size_t size;
};

#ifdef ARCTALLY_CHECKED_MEMORY
/* Every piece comes from the allocator, where a sanitizer can guard it. */
#include <stdlib.h>
enum { SHARED_BLOCK = 0, LARGE_PIECE = 0 };
#define map_memory(size) calloc(1, size)
#define unmap(start, size) free(start)
#else
enum { SHARED_BLOCK = 128 << 10, LARGE_PIECE = SHARED_BLOCK / 2 };
#endif

/* Short jobs follow one another, and mapping a block for each would take longer than they do. So a
   few that were little used are kept, zeroed. */
enum { SPARES = 3, SPARE_USE = 24 << 10 };
static struct zone_block *spares[SPARES];

static struct zone_block *take_spare(void)
{
    struct zone_block *block = NULL;
    for (size_t i = 0; !block && i < SPARES; i++)
        block = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQUIRE);
    return block;
}

void zone_release_spares(void)
{
    for (struct zone_block *block = NULL; (block = take_spare());)
        unmap(block, block->size);
}

static bool keep_as_spare(struct zone_block *block, const struct zone *zone)
{
    size_t used = SHARED_BLOCK - zone->room;

    if (block->size != sizeof *block + SHARED_BLOCK || used > SPARE_USE ||
        zone->next != (char *)(block + 1) + used)
        return false;
    memset(block + 1, 0, used);
    for (size_t i = 0; i < SPARES; i++) {
        struct zone_block *none = NULL;
        if (__atomic_compare_exchange_n(&spares[i], &none, block, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

static char *add_block(struct zone *zone, size_t size)
{
    struct zone_block *block = size == SHARED_BLOCK ? take_spare() : NULL;
    if (!block && !(block = map_memory(sizeof *block + size))) {
        zone->exhausted = true;
        return NULL;
    }
    *block = (struct zone_block){zone->blocks, sizeof *block + size};
    zone->blocks = block;
    return (char *)(block + 1);
}

void *zone_take(struct zone *zone, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2) {
        zone->exhausted = true;
        return NULL;
    }
    if (size >= LARGE_PIECE)
        return add_block(zone, size);

    size = round_up(size, 16);
    if (size > zone->room || !zone->next) {
        char *fresh = add_block(zone, SHARED_BLOCK);
        if (!fresh)
            return NULL;
        zone->next = fresh;
        zone->room = SHARED_BLOCK;
    }
    zone->next += size;
    zone->room -= size;
    return zone->next - size;
}

void *zone_take_filled(struct zone *zone, size_t size)
{
    void *piece = zone_take(zone, size, 1);

    if (piece && size >= LARGE_PIECE)
        SYSCALL(madvise, zone->blocks, zone->blocks->size, MADV_POPULATE_WRITE);
    return piece;
}

void zone_drop(struct zone *zone, void *piece, size_t size)
{
    if (!piece || size < LARGE_PIECE)
        return;
    for (struct zone_block **link = &zone->blocks; *link; link = &(*link)->next)
        if ((void *)(*link + 1) == piece) {
            struct zone_block *block = *link;
            *link = block->next;
            unmap(block, block->size);
            return;
        }
}

char *zone_copy_string(struct zone *zone, const char *text, size_t length)
{
    char *copy = zone_take(zone, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void zone_release(struct zone *zone)
{
    while (zone->blocks) {
        struct zone_block *block = zone->blocks;
        zone->blocks = block->next;
        if (!keep_as_spare(block, zone))
            unmap(block, block->size);
    }
    *zone = (struct zone){0};
}
