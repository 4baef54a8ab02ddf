#include "system.h"

#include "footprint.h"
#include "hash.h"

#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

/* After mlockall a new mapping is locked, and so comes out of the program's allowance. One that is
   unlocked while it is small stays so as it grows. */
static long map_unlocked(int fd, uint64_t offset, size_t size, int protection, int flags)
{
    long seed = SYSCALL(mmap, NULL, 1, protection, flags, fd, offset);
    if (seed < 0)
        return seed;
    SYSCALL(munlock, seed, 1);
    long start = SYSCALL(mremap, seed, 1, size, MREMAP_MAYMOVE);
    if (start < 0)
        SYSCALL(munmap, seed, 1);
    return start;
}

void *map_file(int fd, uint64_t offset, size_t size, int protection, int flags)
{
    /* Shared memory that has no file can't grow. */
    bool can_grow = fd >= 0 || (flags & MAP_PRIVATE);
    long start = footprint_would_be_locked() && can_grow && may_call(SYS_mremap)
                     ? map_unlocked(fd, offset, size, protection, flags)
                     : SYSCALL(mmap, NULL, size, protection, flags, fd, offset);
    if (start < 0)
        return NULL;
    footprint_add((uint64_t)start, size);
    return (void *)start;
}

void *map_memory(size_t size)
{
    return map_file(-1, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
}

void unmap(const void *start, size_t size)
{
    footprint_remove((uintptr_t)start, size);
    SYSCALL(munmap, start, size);
}

bool move_mapping(void *from, size_t size, void *to)
{
    if (SYSCALL(mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) < 0) {
        unmap(from, size);
        return false;
    }
    footprint_remove((uintptr_t)from, size);
    return true;
}

bool map_over(void *start, size_t size, int fd, uint64_t offset)
{
    const int protection = PROT_READ | PROT_WRITE;

    if (!footprint_would_be_locked())
        return SYSCALL(mmap, start, size, protection, MAP_SHARED | MAP_FIXED, fd, offset) >= 0;
    void *unlocked = map_file(fd, offset, size, protection, MAP_SHARED);
    return unlocked && move_mapping(unlocked, size, start);
}

/* A requeue of no waiters only compares the word. */
long compare_word(uint64_t word, uint32_t value)
{
    return SYSCALL(futex, word, FUTEX_CMP_REQUEUE | FUTEX_PRIVATE_FLAG, 0, 0, word, value);
}

static long try_to_read(uint64_t address)
{
    long result = compare_word(address - address % sizeof(uint32_t), 0);
    return result == -EAGAIN ? 0 : result;
}

bool is_readable(uint64_t address)
{
    return try_to_read(address) == 0;
}

bool seems_readable(uint64_t address)
{
    return address && try_to_read(address) != -EFAULT;
}

/* Has the kernel add 0 to the word. */
bool is_writable(uint64_t address)
{
    uint64_t word = address - address % sizeof(uint32_t);
    return SYSCALL(futex, word, FUTEX_WAKE_OP | FUTEX_PRIVATE_FLAG, 0, 0, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

/* The kernel refuses to invalidate such pages, and otherwise does nothing. */
bool has_locked_pages(uint64_t start, size_t size)
{
    return SYSCALL(msync, start, size, MS_INVALIDATE) == -EBUSY;
}

int open_at(int directory, const char *name, int flags)
{
    if (!may_call(SYS_close))
        return -EPERM;
    return (int)SYSCALL(openat, directory, name, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
}

void close_file(int fd)
{
    if (fd >= 0)
        SYSCALL(close, fd);
}

int status_at(int directory, const char *name, struct stat *status)
{
    *status = (struct stat){0};
    return (int)SYSCALL(newfstatat, directory, name, status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

bool is_open_file(int fd, const struct stat *status)
{
    struct stat opened;
    return status_at(fd, "", &opened) == 0 && opened.st_dev == status->st_dev &&
           opened.st_ino == status->st_ino;
}

int read_exactly(int fd, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        long got = SYSCALL(pread64, fd, (char *)buffer + done, size - done, offset + done);
        if (got == 0)
            return -ENODATA;
        if (got < 0 && got != -EINTR)
            return (int)got;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

void sleep_ns(uint64_t nanoseconds)
{
    struct timespec pause = as_timespec(nanoseconds);
    SYSCALL(ppoll, NULL, 0, &pause, NULL);
}

int lock_file(int fd, int operation, unsigned patience_ms)
{
    uint64_t waited_ns = 0;
    for (long pause_ns = 100000;; pause_ns = (long)min_of(2 * (uint64_t)pause_ns, 5000000)) {
        int result = (int)SYSCALL(flock, fd, operation | LOCK_NB);
        if (result != -EWOULDBLOCK || waited_ns >= patience_ms * UINT64_C(1000000))
            return result;
        sleep_ns((uint64_t)pause_ns);
        waited_ns += (uint64_t)pause_ns;
    }
}

uint64_t resource_limit(int resource)
{
    struct rlimit limit = {0};
    SYSCALL(prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

uint64_t file_size_limit(void)
{
    return resource_limit(RLIMIT_FSIZE);
}

uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSCALL(clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t unique_id(void)
{
    uint64_t id = 0;
    if (SYSCALL(getrandom, &id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = hash_word(hash_word(clock_ns(CLOCK_REALTIME), (uintptr_t)&id),
                       (uint64_t)SYSCALL(gettid, 0));
    return id ? id : 1;
}
