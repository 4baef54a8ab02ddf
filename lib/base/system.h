/* System calls without libc's wrappers, which a program may replace, which set errno, and which act
   on cancellation. Throughout this library a failure is a negative errno value. */
#ifndef ARCTALLY_LIB_BASE_SYSTEM_H
#define ARCTALLY_LIB_BASE_SYSTEM_H

#include "basics.h"
#include "guard.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define SYSCALL(name, ...) SYSCALL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                              \
    guarded_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#define NS_PER_SECOND UINT64_C(1000000000)

static inline struct timespec as_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NS_PER_SECOND),
                             (long)(nanoseconds % NS_PER_SECOND)};
}

/* Zeroed private memory, or NULL. */
void *map_memory(size_t size);
/* NULL on failure. */
void *map_file(int fd, uint64_t offset, size_t size, int protection, int flags);
/* Puts a mapping of ours at `to`, in one step. It is unmapped if that fails. */
bool move_mapping(void *from, size_t size, void *to);
/* The same for a new, shared mapping of a file. */
bool map_over(void *start, size_t size, int fd, uint64_t offset);
void unmap(const void *start, size_t size);
/* 0 if the word at that address has the value; -EAGAIN if it has another, -EFAULT if it is gone. */
long compare_word(uint64_t word, uint32_t value);
/* Asks the kernel, so that a bad address is no fault. */
bool is_readable(uint64_t address);
/* The same for an address that is almost surely good, and is taken to be if a sandbox forbids the
   question. */
bool seems_readable(uint64_t address);
/* False where a store would raise SIGSEGV or SIGBUS. */
bool is_writable(uint64_t address);

/* Whether any page of the range is locked in memory. */
bool has_locked_pages(uint64_t start, size_t size);

/* Close-on-exec, and without waiting on a FIFO. */
int open_at(int directory, const char *name, int flags);
void close_file(int fd);
/* Of `name` itself if it is a symbolic link, or of `directory` if `name` is empty. */
int status_at(int directory, const char *name, struct stat *status);
/* Whether `fd` is the file that `status` was taken from. */
bool is_open_file(int fd, const struct stat *status);
/* -ENODATA if the file ends first. */
int read_exactly(int fd, void *buffer, size_t size, uint64_t offset);

/* Takes a flock, waiting no longer than `patience_ms`: its holder may be stopped. */
int lock_file(int fd, int operation, unsigned patience_ms);

/* The soft limit, or 0 if a sandbox keeps it from us. */
uint64_t resource_limit(int resource);
/* A file may not grow past this, on pain of SIGXFSZ. */
uint64_t file_size_limit(void);
/* 0 on failure. */
uint64_t clock_ns(clockid_t clock);
void sleep_ns(uint64_t nanoseconds);
/* Unique across hosts and containers; never 0. */
uint64_t unique_id(void);

#endif
