/* Replaces the libc functions that a profiler might call. None may be called but by main. */
#include "keep.h"

#include <stddef.h>

static _Alignas(16) char heap[1 << 22];
static size_t used;

KEEP static void *take(size_t size)
{
    used += (size + 31) / 16 * 16;
    return heap + used - (size + 15) / 16 * 16;
}

static void *(*volatile const allocator)(size_t) = take;

KEEP void *malloc(size_t size)
{
    return allocator(size);
}
KEEP void *calloc(size_t count, size_t size)
{
    return allocator(count * size);
}
KEEP void free(void *block) {}

KEEP void *realloc(void *old, size_t size)
{
    volatile char *block = allocator(size);
    for (size_t i = 0; old && i < size; i++)
        block[i] = ((char *)old)[i];
    return (void *)block;
}

KEEP size_t strlen(const char *text)
{
    volatile size_t length = 0;
    while (text[length])
        length++;
    return length;
}

KEEP int open(const char *path, int flags, ...)
{
    return -1;
}
KEEP long write(int fd, const void *data, size_t size)
{
    return -1;
}
KEEP char *getenv(const char *name)
{
    return NULL;
}

int main(void)
{
    size_t before = used;
    for (int i = 0; i < 5; i++)
        free(malloc(strlen("abc")));
    return before != 0;
}
