#include "region.h"

#include "system.h"

#include <string.h>

struct region_block {
    struct region_block *next;
    size_t size;
};

#ifdef ARCTALLY_CHECKED_MEMORY
/* Every piece comes from the allocator, where a sanitizer can guard it. */
#include <stdlib.h>
enum { SHARED_BLOCK = 0, LARGE_PIECE = 0 };
#define map_memory(size) calloc(1, size)
#define unmap(start, size) free(start)
#else
enum { SHARED_BLOCK = 256 << 10, LARGE_PIECE = SHARED_BLOCK / 4 };
#endif

/* Short jobs follow one another, and mapping a block for each would take longer than they do. So a
   few that were little used are kept, zeroed. */
enum { SPARES = 3, SPARE_USE = 24 << 10 };
static struct region_block *spares[SPARES];

static struct region_block *take_spare(void)
{
    struct region_block *block = NULL;
    for (size_t i = 0; !block && i < SPARES; i++)
        block = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQUIRE);
    return block;
}

static bool keep_as_spare(struct region_block *block, const struct region *region)
{
    size_t used = SHARED_BLOCK - region->room;

    if (block->size != sizeof *block + SHARED_BLOCK || used > SPARE_USE ||
        region->next != (char *)(block + 1) + used)
        return false;
    memset(block + 1, 0, used);
    for (size_t i = 0; i < SPARES; i++) {
        struct region_block *none = NULL;
        if (__atomic_compare_exchange_n(&spares[i], &none, block, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

static char *add_block(struct region *region, size_t size)
{
    struct region_block *block = size == SHARED_BLOCK ? take_spare() : NULL;
    if (!block && !(block = map_memory(sizeof *block + size))) {
        region->exhausted = true;
        return NULL;
    }
    *block = (struct region_block){region->blocks, sizeof *block + size};
    region->blocks = block;
    return (char *)(block + 1);
}

void *region_take(struct region *region, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2) {
        region->exhausted = true;
        return NULL;
    }
    if (size >= LARGE_PIECE)
        return add_block(region, size);

    size = round_up(size, 16);
    if (size > region->room || !region->next) {
        char *fresh = add_block(region, SHARED_BLOCK);
        if (!fresh)
            return NULL;
        region->next = fresh;
        region->room = SHARED_BLOCK;
    }
    region->next += size;
    region->room -= size;
    return region->next - size;
}

void region_drop(struct region *region, void *piece, size_t size)
{
    if (!piece || size < LARGE_PIECE)
        return;
    for (struct region_block **link = &region->blocks; *link; link = &(*link)->next)
        if ((void *)(*link + 1) == piece) {
            struct region_block *block = *link;
            *link = block->next;
            unmap(block, block->size);
            return;
        }
}

char *region_copy_string(struct region *region, const char *text, size_t length)
{
    char *copy = region_take(region, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void region_release(struct region *region)
{
    while (region->blocks) {
        struct region_block *block = region->blocks;
        region->blocks = block->next;
        if (!keep_as_spare(block, region))
            unmap(block, block->size);
    }
    *region = (struct region){0};
}
