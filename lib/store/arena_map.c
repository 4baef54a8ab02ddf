#include "arena_map.h"

#include "lib/layout/format.h"

#include <linux/futex.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

struct arena_map arena_map;

int reopen_file(void)
{
    int fd =
        arena_map.file_path ? open_at(AT_FDCWD, arena_map.file_path, O_RDWR | O_NOFOLLOW) : -ENOMEM;
    if (fd < 0 || is_open_file(fd, &arena_map.file_status))
        return fd;
    close_file(fd);
    return -ENOENT;
}

char *map_shared(int fd, uint64_t offset, uint64_t size)
{
    char *start = map_file(fd, offset, size, PROT_READ | PROT_WRITE,
                           fd < 0 ? MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED);
    if (start) /* reading ahead would fill the page cache with the headroom */
        SYSCALL(madvise, start, size, MADV_RANDOM);
    return start;
}

int map_extent(int fd, unsigned extent)
{
    char *none = NULL;
    if (LOAD(arena_map.extents[extent]))
        return 0;
    char *start = map_shared(fd, extent_start(extent), extent_size(extent));
    if (start && !COMPARE_AND_SWAP(arena_map.extents[extent], none, start))
        unmap(start, extent_size(extent));
    return start ? 0 : -ENOMEM;
}

/* Writing the extent's last byte, which no chunk uses, can't shorten the file as ftruncate could.
 */
static int grow_file(int fd, unsigned extent)
{
    uint64_t end = extent_start(extent + 1);
    if (end > file_size_limit() || end > ARENA_SIZE_LIMIT)
        return -EFBIG;
    long written = SYSCALL(pwrite64, fd, "", 1, end - 1);
    return written < 0 ? (int)written : 0;
}

/* Has the kernel add 0 to a word: where a store would raise SIGBUS, this fails. */
static bool is_writable(uintptr_t word)
{
    return SYSCALL(futex, word, FUTEX_WAKE_OP | FUTEX_PRIVATE_FLAG, 0, 0, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) != -EFAULT;
}

bool arena_back(uint64_t offset, uint64_t size)
{
    uintptr_t start = (uintptr_t)address_of(offset);
    if (!start)
        return false;
    uintptr_t end = start + size;
    start -= start % SMALLEST_PAGE;
    long error = SYSCALL(madvise, start, end - start, MADV_POPULATE_WRITE);
    /* Kernels before 5.14 lack this advice, and emulators ignore it. */
    for (uintptr_t page = start; error == -EINVAL && page < end; page += SMALLEST_PAGE)
        if (!is_writable(page))
            return false;
    return (error == 0 || error == -EINVAL) && is_writable(end - sizeof(uint32_t));
}

int arena_make_room(uint64_t offset, uint64_t size)
{
    if (size < LARGE_CHUNK && arena_back(offset, size))
        return 0;

    uint64_t mask = block_signals();
    unsigned extent = extent_of(offset);
    int fd = reopen_file();
    int error = fd < 0 ? fd : grow_file(fd, extent);
    if (!error)
        error = map_extent(fd, extent);
    bool is_reserved =
        !error && size >= LARGE_CHUNK && SYSCALL(fallocate, fd, 0, offset, size) == 0;
    close_file(fd);
    restore_signals(mask);

    if (is_reserved || arena_back(offset, size))
        return 0;
    return error ? error : -ENOSPC;
}
