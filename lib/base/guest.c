#include "guest.h"

#include "text.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

enum { BLOCK_SIZE = 64 << 10, ALIGNMENT = 64 };

/* Each block starts with the number of its bytes that are taken. */
static uint64_t *current_block;

/* Returns the block that is current afterwards, or NULL. */
static uint64_t *replace_block(uint64_t *block)
{
    uint64_t *fresh = map_memory(BLOCK_SIZE);
    if (!fresh)
        return NULL;
    *fresh = ALIGNMENT;
    if (COMPARE_AND_SWAP(current_block, block, fresh))
        return fresh;
    unmap(fresh, BLOCK_SIZE);
    return block;
}

void *take_memory(size_t size)
{
    size = round_up(size, ALIGNMENT);
    if (size > BLOCK_SIZE / 4)
        return map_memory(size);

    uint64_t *block = LOAD(current_block);
    do {
        uint64_t offset = block ? FETCH_ADD(*block, size) : BLOCK_SIZE;
        if (offset + size <= BLOCK_SIZE)
            return (char *)block + offset;
    } while ((block = replace_block(block)));
    return NULL;
}

void reserve_memory(void)
{
    uint64_t *block = LOAD(current_block);
    if (!block || LOAD(*block) > BLOCK_SIZE / 2)
        replace_block(block);
}

const char *absolute_path(const char *path)
{
    size_t size = strlen(path) + 2;
    char *whole = take_memory(path[0] == '/' ? size : PATH_MAX + size);

    if (!whole || (path[0] != '/' && (SYSCALL(getcwd, whole, PATH_MAX) <= 0 || whole[0] != '/')))
        return NULL;
    size_t length = strlen(whole);
    format_text(whole + length, size, "%s%s", length > 1 ? "/" : "",
                has_prefix(path, "./") ? path + 2 : path);
    return whole;
}

uint64_t block_signals(void)
{
    /* A seccomp filter that traps has to be able to deliver its signal. */
    return guarded_block(~signal_bit(SIGSYS));
}

void restore_signals(uint64_t mask)
{
    guarded_unblock(mask);
}
