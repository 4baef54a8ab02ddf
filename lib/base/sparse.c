#include "sparse.h"

#include "system.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

/* SEEK_DATA has to find pages that were written through a mapping and are not on the disk yet.
 * These file systems look for them; a network or FUSE one might not. */
static bool shows_holes(int fd)
{
    struct statfs status = {0};

    SYSCALL(fstatfs, fd, &status);
    uint32_t kind = (uint32_t)status.f_type;
    return kind == EXT4_SUPER_MAGIC || kind == XFS_SUPER_MAGIC || kind == BTRFS_SUPER_MAGIC ||
           kind == TMPFS_MAGIC || kind == OVERLAYFS_SUPER_MAGIC;
}

struct sparse_file sparse_file_of(int fd)
{
    struct sparse_file file = {fd, shows_holes(fd)};
    if (file.shows_holes)
        SYSCALL(fadvise64, fd, 0, 0, POSIX_FADV_RANDOM);
    return file;
}

struct span next_data(struct sparse_file file, struct span within)
{
    long start = file.shows_holes ? SYSCALL(lseek, file.fd, within.start, SEEK_DATA) : -EINVAL;

    if (start == -ENXIO || start >= (long)within.end)
        return (struct span){within.end, within.end};
    if (start < 0)
        return within;
    long end = SYSCALL(lseek, file.fd, start, SEEK_HOLE);
    return (struct span){(uint64_t)start,
                         end > start ? min_of((uint64_t)end, within.end) : within.end};
}

int read_sparse(int fd, void *buffer, uint64_t size, struct table *filled)
{
    enum { WORTH_SEEKING = 256 << 10 };
    struct sparse_file file =
        size < WORTH_SEEKING ? (struct sparse_file){fd, false} : sparse_file_of(fd);

    for (struct span data = {0}; data.end < size;) {
        data = next_data(file, (struct span){data.end, size});
        int error =
            read_exactly(fd, (char *)buffer + data.start, data.end - data.start, data.start);
        if (error)
            return error;
        if (data.start < data.end && !table_append(filled, &data, 1))
            return -ENOMEM;
    }
    return 0;
}

bool spans_overlap(const struct table *filled, struct span span)
{
    const struct span *last =
        find_at_or_before(filled->records, filled->count, sizeof span, span.end - 1);
    return span.start < span.end && last && last->end > span.start;
}
