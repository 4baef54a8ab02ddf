#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

static _Alignas(16) char arena[32 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

/* Runs with the allocator's lock held. Each block is preceded by its size. */
__attribute__((noipa)) static void *carve(size_t size)
{
    if (size > sizeof arena || used + size + 32 > sizeof arena)
        return 0;
    char *block = arena + used + 16;
    ((size_t *)block)[-1] = size;
    used += 16 + ((size + 15) & ~(size_t)15);
    return block;
}

__attribute__((noipa)) void *malloc(size_t size)
{
    if (pthread_mutex_lock(&lock))
        _exit(9); /* re-entered on the same thread */
    void *block = carve(size);
    pthread_mutex_unlock(&lock);
    return block;
}

__attribute__((noipa)) void free(void *block) {}

__attribute__((noipa)) void *calloc(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? 0 : malloc(bytes);
}

__attribute__((noipa)) void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    if (block && old) {
        size_t had = ((size_t *)old)[-1];
        memcpy(block, old, had < size ? had : size);
    }
    return block;
}

__attribute__((noipa)) int make_node(void)
{
    return malloc(24) != 0;
}

__attribute__((noipa)) void *fill(void *arg)
{
    long n = 0;
    for (int i = 0; i < 1000; i++)
        n += make_node();
    return (void *)n;
}

int main(void)
{
    pthread_t t;
    void *made;

    if (fill(0) != (void *)1000 || pthread_create(&t, 0, fill, 0))
        return 1;
    pthread_join(t, &made);
    return made != (void *)1000;
}
