#include "arena.h"

#include "profile/directory.h"
#include "profile/output.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    EXTENTS = 24,
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
    /* After chroot or setuid the file can't grow, so it starts with room for this much. */
    HEADROOM = 4 << 20,
    HEADROOM_BLOCKS = 16,
    /* From this size on, reserving disk space beats touching every page. */
    LARGE_CHUNK = 1 << 20,
};

struct arena_header *arena;

static char *extents[EXTENTS];
static uint64_t first_extent; /* extent k is first_extent << k bytes long */
static char *file_path;       /* NULL if the arena is in plain memory */
static struct stat file_status;

static uint64_t extent_start(unsigned extent)
{
    return first_extent * ((UINT64_C(1) << extent) - 1);
}

static unsigned extent_of(uint64_t offset)
{
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it is set before there is an offset
    return offset < first_extent ? 0 : 63 - (unsigned)__builtin_clzll(offset / first_extent + 1);
}

/* Signals must be blocked for as long as this is open: a handler could fork or jump away. */
static int reopen_file(void)
{
    struct stat status;
    int fd = file_path ? open_at(AT_FDCWD, file_path, O_RDWR | O_NOFOLLOW) : -ENOMEM;
    if (fd < 0 || (status_at(fd, "", &status) == 0 && status.st_ino == file_status.st_ino &&
                   status.st_dev == file_status.st_dev))
        return fd;
    close_file(fd);
    return -ENOENT;
}

static char *map_shared(int fd, uint64_t offset, uint64_t size)
{
    char *start = map_file(fd, offset, size, PROT_READ | PROT_WRITE,
                           fd < 0 ? MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED);
    if (start) /* reading ahead would fill the page cache with the headroom */
        SYSCALL(madvise, start, size, MADV_RANDOM);
    return start;
}

static int map_extent(int fd, unsigned extent)
{
    char *none = NULL;
    if (LOAD(extents[extent]))
        return 0;
    char *start = map_shared(fd, extent_start(extent), first_extent << extent);
    if (start && !COMPARE_AND_SWAP(extents[extent], none, start))
        unmap(start, first_extent << extent);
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

static char *address_of(uint64_t offset)
{
    unsigned extent = extent_of(offset);
    char *start = extent < EXTENTS ? LOAD(extents[extent]) : NULL;
    return start ? start + (offset - extent_start(extent)) : NULL;
}

/* Has the kernel add 0 to a word: where a store would raise SIGBUS, this fails. */
static bool is_writable(uintptr_t word)
{
    return SYSCALL(futex, word, FUTEX_WAKE_OP | FUTEX_PRIVATE_FLAG, 0, 0, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) != -EFAULT;
}

/* Makes sure that touching the range can't fail for want of disk space. */
static bool back(uint64_t offset, uint64_t size)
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

static bool make_room(uint64_t offset, uint64_t size)
{
    if (size < LARGE_CHUNK && back(offset, size))
        return true;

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

    if (is_reserved || back(offset, size))
        return true;
    STORE(arena->store_error, (uint32_t)(error ? -error : ENOSPC));
    return false;
}

arena_ref arena_take(enum chunk_type type, uint32_t lane, uint64_t index, uint64_t size)
{
    uint64_t whole = sizeof(struct arena_chunk) + round_up(size, ARENA_ALIGNMENT);
    uint64_t used = LOAD(arena->used);
    uint64_t start = 0;

    do {
        if (used & ARENA_SHRINKING)
            return 0;
        unsigned extent = extent_of(start = used);
        while (extent < EXTENTS && start + whole + ARENA_ALIGNMENT > extent_start(extent + 1))
            start = extent_start(++extent);
        if (extent >= EXTENTS || !make_room(start, whole))
            return 0;
    } while (!COMPARE_AND_SWAP(arena->used, used, start + whole));

    struct arena_chunk *chunk = (struct arena_chunk *)address_of(start);
    chunk->size = whole - sizeof *chunk;
    chunk->type = type;
    chunk->lane = lane;
    chunk->index = index;
    STORE(chunk->seal, CHUNK_SEAL ^ start);
    return start + sizeof *chunk;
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
    unsigned last = extent_of((LOAD(arena->used) & ~ARENA_SHRINKING) - 1);
    int error = 0;

    for (unsigned extent = 1; extent <= last && extent < EXTENTS && !error; extent++) {
        if (LOAD(extents[extent]))
            continue;
        uint64_t mask = block_signals();
        int fd = reopen_file();
        error = fd < 0 ? fd : map_extent(fd, extent);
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
        SYSCALL(ftruncate, fd, length);
        /* A new value, so that whoever backed a chunk before the cut has to start again. */
        STORE(arena->used, used + ARENA_ALIGNMENT);
    }
    close_file(fd);
    restore_signals(mask);
}

struct bytes arena_copy(struct region *region)
{
    uint64_t used = LOAD(arena->used) & ~ARENA_SHRINKING;
    char *copy = region_take(region, used, 1);

    for (unsigned extent = 0; copy && extent_start(extent) < used; extent++) {
        uint64_t start = extent_start(extent);
        uint64_t size = min_of(used, extent_start(extent + 1)) - start;
        if (!arena_at(start + 1) || !back(start, size))
            return (struct bytes){0};
        memcpy(copy + start, address_of(start), size);
    }
    return (struct bytes){copy, used};
}

static bool map_first_extent(int fd, uint64_t size, uint64_t least)
{
    first_extent = size;
    extents[0] = map_shared(fd, 0, size);
    if (extents[0] && back(0, min_of(least, LARGE_CHUNK)))
        return true;
    if (extents[0])
        unmap(extents[0], size);
    extents[0] = NULL;
    return false;
}

static void write_header(uint64_t id)
{
    struct utsname names = {0};
    SYSCALL(uname, &names);

    arena = (struct arena_header *)extents[0];
    arena->prefix = make_prefix(FILE_ARENA);
    arena->id = id;
    arena->used = sizeof *arena;
    arena->started_ns = clock_ns(CLOCK_REALTIME);
    memcpy(arena->host, names.nodename, min_of(sizeof arena->host, sizeof names.nodename));
}

/* The file gets its name only once it is locked and has a header. */
static int create_file(int directory, const char *directory_path, uint64_t size, uint64_t least)
{
    char temporary[TEMPORARY_NAME_SIZE];
    char name[ARENA_NAME_SIZE];
    size_t path_size = strlen(directory_path) + 1 + sizeof name;
    char *path = take_memory(path_size);
    uint64_t id = unique_id();

    if (size > file_size_limit())
        size = file_size_limit() / SMALLEST_PAGE * SMALLEST_PAGE;
    if (size < least || !path)
        return path ? -EFBIG : -ENOMEM;
    int fd = create_temporary(directory, temporary);
    if (fd < 0)
        return fd;

    lock_file(fd, LOCK_EX, 0);
    int error = (int)SYSCALL(ftruncate, fd, size);
    if (!error)
        error = status_at(fd, "", &file_status);
    if (!error && !map_first_extent(fd, size, least))
        error = -ENOSPC;
    close_file(fd);
    if (!error) {
        write_header(id);
        arena_file_name(id, name);
        error = (int)SYSCALL(renameat, directory, temporary, directory, name);
    }
    if (error) {
        SYSCALL(unlinkat, directory, temporary, 0);
        return error;
    }
    format_text(path, path_size, "%s/%s", directory_path, name);
    file_path = path;
    return 0;
}

int arena_create(int directory, const char *directory_path, uint64_t block_size)
{
    struct rlimit address_space = {.rlim_cur = RLIM_INFINITY};
    SYSCALL(prlimit64, 0, RLIMIT_AS, NULL, &address_space);

    /* The common block, one thread's, and the first records. */
    uint64_t least = 2 * block_size + 3 * (uint64_t)SMALLEST_PAGE;
    uint64_t wanted = min_of(HEADROOM + HEADROOM_BLOCKS * block_size, address_space.rlim_cur / 64);
    uint64_t size = round_up(max_of(wanted, 2 * least), LARGEST_PAGE);

    int error = directory < 0 ? directory : create_file(directory, directory_path, size, least);
    if (error && !arena && map_first_extent(-1, size, least))
        write_header(unique_id());
    return error;
}
