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

static char *add_block(struct region *region, size_t size)
{
    struct region_block *block = map_memory(sizeof *block + size);
    if (!block) {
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
        unmap(block, block->size);
    }
    *region = (struct region){0};
}
