#include "arena_file.h"

#include "arena_map.h"
#include "directory.h"
#include "lib/base/output.h"
#include "lib/layout/heap.h"
#include "liveness.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

enum {
    LARGEST_PAGE = 64 << 10,
    /* After chroot or setuid the file can't grow, so it starts this long. Only what is in use is
       mapped, since the program may limit its address space or lock its memory. */
    HEADROOM = 4 << 20,
    HEADROOM_BLOCKS = 16,
    LEAST_FIRST_EXTENT = 128 << 10,
    MOST_BACKED_AT_FIRST = 128 << 10,
};

/* It gets its name only once it is locked and has a header. */
struct new_file {
    int directory, fd;
    uint64_t id;
    char *path;
    char temporary[TEMPORARY_NAME_SIZE];
    struct stat status;
    bool is_given; /* whoever has opened it names it */
};

/* A file system that copies on write needs new room whenever a page is changed again, and raises
   SIGBUS if there is none. This can be turned off only while the file is empty. */
static void write_in_place(int fd)
{
    int flags = 0;

    if (SYSCALL(ioctl, fd, FS_IOC_GETFLAGS, &flags) != 0)
        return;
    /* btrfs refuses to drop an inherited flag for compression in the same step. */
    flags &= ~(FS_COMPR_FL | FS_NOCOMP_FL);
    SYSCALL(ioctl, fd, FS_IOC_SETFLAGS, &flags);
    flags |= FS_NOCOW_FL;
    SYSCALL(ioctl, fd, FS_IOC_SETFLAGS, &flags);
}

static bool is_known_to_write_in_place(int fd)
{
    struct statfs status = {0};

    SYSCALL(fstatfs, fd, &status);
    uint32_t kind = (uint32_t)status.f_type;
    return kind == EXT4_SUPER_MAGIC || kind == XFS_SUPER_MAGIC || kind == TMPFS_MAGIC;
}

static int begin_file(struct new_file *file, int directory, const char *directory_path,
                      uint64_t size)
{
    char name[ARENA_NAME_SIZE];
    size_t path_size = strlen(directory_path) + 1 + sizeof name;

    *file = (struct new_file){directory, -1, unique_id(), take_memory(path_size), "", {0}, false};
    if (!file->path || size > file_size_limit())
        return file->path ? -EFBIG : -ENOMEM;
    arena_file_name(file->id, name);
    format_text(file->path, path_size, "%s/%s", directory_path, name);
    file->fd = create_temporary(directory, file->temporary);
    if (file->fd < 0)
        return file->fd;
    lock_file(file->fd, LOCK_EX, 0);
    if (!is_known_to_write_in_place(file->fd))
        write_in_place(file->fd);
    int error = (int)SYSCALL(ftruncate, file->fd, size);
    return error ? error : status_at(file->fd, "", &file->status);
}

/* Its path is empty, so that it is never opened again. */
static int take_file(struct new_file *file, int fd, uint64_t size)
{
    static char no_path[1];

    *file = (struct new_file){.fd = fd, .id = unique_id(), .path = no_path, .is_given = true};
    lock_file(fd, LOCK_EX, 0);
    int error = status_at(fd, "", &file->status);
    return error ? error : (uint64_t)file->status.st_size < size ? -EFBIG : 0;
}

int arena_offer_file(int directory, char name[TEMPORARY_NAME_SIZE])
{
    enum { ROOM = 1 << 30 };
    int fd = create_temporary(directory, name);

    if (fd >= 0 && !is_known_to_write_in_place(fd))
        write_in_place(fd);
    if (fd >= 0)
        SYSCALL(ftruncate, fd, min_of(ROOM, file_size_limit()));
    return fd;
}

static int name_file(const struct new_file *file)
{
    if (file->is_given)
        return 0;
    return (int)SYSCALL(renameat, file->directory, file->temporary, file->directory,
                        base_name(file->path));
}

static int end_file(const struct new_file *file, int error)
{
    close_file(file->fd);
    if (error && file->fd >= 0 && !file->is_given)
        SYSCALL(unlinkat, file->directory, file->temporary, 0);
    if (!error) {
        arena_map.file_status = file->status;
        arena_map.reserved_end = 0;
        arena_map.file_path = file->path;
        if (!file->is_given && is_locked(file->directory, base_name(file->path)))
            arena->home.flags |= HOME_KEEPS_LOCK;
    }
    return error;
}

static bool map_first_extent(int fd, uint64_t size, uint64_t least)
{
    arena_map.first_extent = size;
    arena_map.extents[0] = map_shared(fd, 0, size);
    if (arena_map.extents[0] && arena_back(0, min_of(least, MOST_BACKED_AT_FIRST)))
        return true;
    if (arena_map.extents[0])
        unmap(arena_map.extents[0], size);
    arena_map.extents[0] = NULL;
    return false;
}

static void write_header(uint64_t id)
{
    struct utsname names = {0};
    SYSCALL(uname, &names);

    arena = (struct arena_header *)arena_map.extents[0];
    arena->prefix = make_prefix(FILE_ARENA);
    arena->id = id;
    arena->used = sizeof *arena;
    arena->first_extent = arena_map.first_extent;
    arena->started_ns = clock_ns(CLOCK_REALTIME);
    memcpy(arena->host, names.nodename, min_of(sizeof arena->host, sizeof names.nodename));
}

static int create_file(int directory, const char *directory_path, uint64_t least)
{
    struct new_file file;
    uint64_t limit = file_size_limit() / SMALLEST_PAGE * SMALLEST_PAGE;
    uint64_t first_extent =
        min_of(round_up(max_of(LEAST_FIRST_EXTENT, 2 * least), LARGEST_PAGE), limit);

    if (limit < least)
        return -EFBIG;
    int error = begin_file(&file, directory, directory_path, min_of(arena_map.headroom, limit));
    if (!error && !map_first_extent(file.fd, first_extent, least))
        error = -ENOSPC;
    if (!error) {
        write_header(file.id);
        arena->home = own_home(file.fd);
        error = name_file(&file);
    }
    return end_file(&file, error);
}

int arena_create(int directory, const char *directory_path, uint64_t block_size)
{
    /* The common block, one thread's, and the first records. */
    uint64_t least = 2 * block_size + 3 * (uint64_t)SMALLEST_PAGE;

    arena_map.page_size = getauxval(AT_PAGESZ);
    arena_map.headroom = round_up(HEADROOM + HEADROOM_BLOCKS * block_size, LARGEST_PAGE);
    int error = directory < 0 ? directory : create_file(directory, directory_path, least);
    if (!error || arena)
        return error;

    /* Without a file, the first extent is the only one. */
    uint64_t size = max_of(min_of(arena_map.headroom, resource_limit(RLIMIT_AS) / 64), 2 * least);
    if (map_first_extent(-1, round_up(size, LARGEST_PAGE), least))
        write_header(unique_id());
    return error;
}

static bool map_for_command(int fd, bool for_writing, struct failure *failure)
{
    struct arena_header header;
    uint64_t size = 0;

    if (!read_file_start(fd, FILE_ARENA, &header, sizeof header, &size, failure))
        return false;
    if (header.prefix.version < 2)
        return fail(failure, "its program runs an older runtime, which can't be controlled");
    status_at(fd, "", &arena_map.file_status);
    if (header.first_extent - SMALLEST_PAGE > ARENA_SIZE_LIMIT ||
        header.first_extent % SMALLEST_PAGE != 0 || header.used < sizeof header ||
        (header.used & ~ARENA_SHRINKING) > (uint64_t)arena_map.file_status.st_size)
        return fail(failure, "damaged: its header is malformed");

    arena_map.first_extent = header.first_extent;
    for (unsigned extent = 0; extent < EXTENTS && extent_start(extent) < size; extent++) {
        arena_map.extents[extent] =
            map_file(fd, extent_start(extent), extent_size(extent),
                     PROT_READ | (for_writing ? PROT_WRITE : 0), MAP_SHARED);
        if (!arena_map.extents[extent])
            return fail(failure, "cannot map: %s", error_text(ENOMEM));
    }
    arena = (struct arena_header *)arena_map.extents[0];
    return true;
}

bool arena_join(const char *path, bool for_writing, struct failure *failure)
{
    int fd = open_at(AT_FDCWD, path, (for_writing ? O_RDWR : O_RDONLY) | O_NOFOLLOW);
    bool ok = fd >= 0 ? map_for_command(fd, for_writing, failure)
                      : fail(failure, "cannot open: %s", error_text(fd));
    failure->is_transient = fd == -ENOENT;
    close_file(fd);
    arena_map.file_path = path;
    if (!ok)
        arena_leave();
    return ok;
}

void arena_leave(void)
{
    for (unsigned extent = 0; extent < EXTENTS; extent++)
        if (arena_map.extents[extent])
            unmap(arena_map.extents[extent], extent_size(extent));
    arena_map = (struct arena_map){0};
    arena = NULL;
}

static void relink(arena_ref *list, struct arena_chunk *chunk, arena_ref ref)
{
    *(arena_ref *)(chunk + 1) = *list;
    *list = ref;
}

/* Returns whether the copy keeps the chunk. A lane comes before its own chunks. */
static bool keep_chunk(struct arena_header *header, struct arena_chunk *chunk, uint32_t number,
                       struct table *lanes)
{
    struct arena_lane *lane = (void *)(chunk + 1);
    struct arena_instance *instance = (void *)(chunk + 1);
    arena_ref ref = (arena_ref)((char *)(chunk + 1) - (char *)header);

    if (chunk->type == CHUNK_LANE) {
        if (lane->process != number || !table_intern(lanes, &lane->number))
            return false;
        lane->process = 1;
        header->threads += SYSCALL(tgkill, lane->pid, lane->tid, 0) != -ESRCH;
        relink(&header->lane_list, chunk, ref);
    } else if (chunk->type == CHUNK_MAPPING && ((struct arena_mapping *)(chunk + 1))->number) {
        relink(&header->mapping_list, chunk, ref);
    } else if (chunk->type == CHUNK_HEAP) {
        ((struct arena_heap *)(chunk + 1))->is_current = false;
    } else if (chunk->type == CHUNK_HEAP_BLOCKS) {
        return false;
    } else if (chunk->type == CHUNK_REGION) {
        relink(&header->region_list, chunk, ref);
    } else if (chunk->type == CHUNK_INSTANCE && instance->mapping) {
        instance->flags |= INSTANCE_DESCRIPTION_UNSAVED; /* it may be another process's module */
        relink(&header->instance_list, chunk, ref);
    }
    return !chunk->lane || table_find(lanes, &chunk->lane);
}

/* Other processes may have added to the arena while it was copied, so its lists are made anew. What
   is theirs is cleared, and cut off at the end, so that it does not pile up from move to move.
   Returns the size that is left. */
static size_t make_own(struct bytes copy, uint32_t number, struct zone *zone)
{
    struct arena_header *header = (void *)copy.data;
    struct table lanes = {.zone = zone, .record_size = sizeof number, .key_size = sizeof number};

    header->used = sizeof *header;
    header->started_ns = clock_ns(CLOCK_REALTIME);
    header->processes = 1;
    header->exited_processes = header->threads = header->store_error = 0;
    header->left_processes = header->unwatched_processes = 0;
    header->forks = header->order = 0;
    header->lane_list = header->mapping_list = header->instance_list = header->region_list = 0;
    header->flags &= ~(uint64_t)ARENA_CLASSIC_BESIDE;
    memset(header->losses, 0, sizeof header->losses);
    memset(header->more_losses, 0, sizeof header->more_losses);
    memset(header->watches, 0, sizeof header->watches);
    for (size_t i = 0; i < ARENA_SEGMENTS; i++)
        if (header->segments[i].common >= copy.size)
            header->segments[i] = (struct arena_segment){0};

    for (size_t at = sizeof *header; at < copy.size; at += sizeof(struct arena_chunk)) {
        struct arena_chunk *chunk = (void *)((char *)header + at);
        if (chunk->seal != (CHUNK_SEAL ^ at))
            continue;
        at += chunk->size;
        if (keep_chunk(header, chunk, number, &lanes)) {
            header->used = at + sizeof *chunk;
        } else {
            chunk->type = 0;
            memset(chunk + 1, 0, chunk->size);
        }
    }
    header->idle_lanes = (uint32_t)min_of(header->idle_lanes, lanes.count);
    return header->used;
}

/* Its data is NULL if memory has run out. */
static struct bytes own_copy(uint32_t number, struct zone *zone)
{
    struct bytes copy = arena_copy(zone);

    if (copy.data)
        copy.size = make_own(copy, number, zone);
    return zone->exhausted ? (struct bytes){0} : copy;
}

static int write_copy(int fd, struct bytes copy)
{
    for (size_t done = 0; done < copy.size;) {
        long written =
            SYSCALL(pwrite64, fd, (const char *)copy.data + done, copy.size - done, done);
        if (written <= 0)
            return written ? (int)written : -ENOSPC;
        done += (size_t)written;
    }
    return 0;
}

static unsigned mapped_extents(void)
{
    unsigned extents = EXTENTS;

    while (!arena_map.extents[extents - 1])
        extents--;
    return extents;
}

int arena_move(struct arena_place place, uint32_t number)
{
    struct zone zone = {0};
    struct bytes copy = own_copy(number, &zone);
    struct arena_header *header = (void *)copy.data;
    struct new_file file;
    unsigned extents = mapped_extents();
    uint64_t size = max_of(extent_start(extents), min_of(arena_map.headroom, file_size_limit()));

    int error = place.path ? begin_file(&file, place.fd, place.path, size)
                           : take_file(&file, place.fd, size);
    if (!error && header) {
        header->id = file.id;
        header->home = own_home(file.fd);
    }
    if (!error)
        error = !header                         ? -ENOMEM
                : copy.size > file_size_limit() ? -EFBIG
                                                : write_copy(file.fd, copy);
    zone_release(&zone);
    if (!error)
        error = name_file(&file);
    if (!error)
        FETCH_ADD(arena->exited_processes, 1);
    for (unsigned extent = 0; !error && extent < extents; extent++) {
        char *start = arena_map.extents[extent];
        if (start && !map_over(start, extent_size(extent), file.fd, extent_start(extent)))
            error = -ENOMEM;
        SYSCALL(madvise, start, start ? extent_size(extent) : 0, MADV_RANDOM);
    }
    return end_file(&file, error);
}

/* A page of zeros takes no memory until it is written. */
static void copy_what_is_set(char *to, const char *from, size_t size)
{
    static const char zeros[ARENA_ALIGNMENT];

    for (size_t at = 0; at < size; at += sizeof zeros)
        if (memcmp(from + at, zeros, sizeof zeros) != 0)
            memcpy(to + at, from + at, sizeof zeros);
}

int arena_withdraw(uint32_t number)
{
    struct zone zone = {0};
    struct bytes copy = own_copy(number, &zone);
    int error = copy.data ? 0 : -ENOMEM;

    for (unsigned extent = 0; !error && extent < EXTENTS; extent++) {
        char *start = arena_map.extents[extent];
        uint64_t offset = min_of(extent_start(extent), copy.size);
        char *fresh = start ? map_memory(extent_size(extent)) : NULL;
        if (fresh)
            copy_what_is_set(fresh, (const char *)copy.data + offset,
                             min_of(extent_size(extent), copy.size - offset));
        if (start && !(fresh && move_mapping(fresh, extent_size(extent), start)))
            error = -ENOMEM;
    }
    zone_release(&zone);
    if (!error) {
        arena_map.file_path = NULL;
        arena_map.reserved_end = 0;
    }
    return error;
}
