/* Reads a process's list of mappings from /proc, without stdio. */
#ifndef ARCTALLY_LIB_BASE_MAPS_H
#define ARCTALLY_LIB_BASE_MAPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapped_range {
    uint64_t start, end, offset, inode;
    bool is_writable, is_executable, is_shared;
    const char *label; /* a path, a name such as [vdso], or empty */
    const char *path;  /* empty unless it is a file's */
};

/* The kernel adds a mark to the path of a file that was deleted or replaced. */
size_t length_without_deleted(const char *path);

/* `process` is an ID, "self" or "thread-self". Calls `visit` until that returns true. Returns 1 if
   it did, 0 if not, -ENODATA if there are no mappings, or another error. */
int maps_visit(const char *process, bool (*visit)(const struct mapped_range *range, void *data),
               void *data);

#endif
