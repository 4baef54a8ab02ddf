#include "arena_map.h"

#include "lib/base/footprint.h"
#include "lib/layout/format.h"

#include <sys/mman.h>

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

/* Maps an extent with no descriptor, as a second and longer view of an earlier extent's last page.
   That still works after chroot or setuid. */
static char *map_onward(unsigned extent)
{
    unsigned earlier = extent - 1;
    while (!LOAD(arena_map.extents[earlier]))
        earlier--;
    uint64_t from = extent_start(earlier + 1) - arena_map.page_size;
    uint64_t lead = extent_start(extent) - from;
    long view = SYSCALL(mremap, address_of(from), 0, lead + extent_size(extent), MREMAP_MAYMOVE);
    if (view < 0)
        return NULL;
    SYSCALL(munmap, view, lead);
    footprint_add((uint64_t)view + lead, extent_size(extent));
    return (char *)view + lead;
}

int map_extent(int fd, unsigned extent)
{
    char *none = NULL;
    if (LOAD(arena_map.extents[extent]))
        return 0;
    char *start = fd >= 0 ? map_shared(fd, extent_start(extent), extent_size(extent))
                  : arena_map.file_path && arena_map.page_size ? map_onward(extent)
                                                               : NULL;
    if (start && !COMPARE_AND_SWAP(arena_map.extents[extent], none, start))
        unmap(start, extent_size(extent));
    return start ? 0 : fd < 0 ? fd : -ENOMEM;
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

bool arena_back(uint64_t offset, uint64_t size)
{
    uintptr_t start = (uintptr_t)address_of(offset);
    if (!start)
        return false;
    uintptr_t end = start + size;
    start -= start % SMALLEST_PAGE;
    long error = SYSCALL(madvise, start, end - start, MADV_POPULATE_WRITE);
    /* Kernels before 5.14 lack this advice, and a sandbox may forbid it. */
    bool is_untried = error == -EINVAL || error == -EPERM;
    for (uintptr_t page = start; is_untried && page < end; page += SMALLEST_PAGE)
        if (!is_writable(page))
            return false;
    /* Emulators ignore it. */
    return is_untried || (error == 0 && (!may_call(SYS_futex) || is_writable(end - 1)));
}

int arena_make_room(uint64_t offset, uint64_t size)
{
    if (size < LARGE_CHUNK && arena_back(offset, size))
        return 0;

    uint64_t mask = block_signals();
    unsigned extent = extent_of(offset);
    int fd = reopen_file();
    int error = fd < 0 ? fd : grow_file(fd, extent);
    int mapping_error = map_extent(fd, extent);
    error = error ? error : mapping_error;
    bool is_reserved =
        !error && size >= LARGE_CHUNK && SYSCALL(fallocate, fd, 0, offset, size) == 0;
    close_file(fd);
    restore_signals(mask);

    if (is_reserved || arena_back(offset, size))
        return 0;
    return error ? error : -ENOSPC;
}
