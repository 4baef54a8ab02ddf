/* Reads a process's list of mappings from /proc, without stdio. */
#ifndef ARCTALLY_LIB_BASE_MAPS_H
#define ARCTALLY_LIB_BASE_MAPS_H

#include <stdbool.h>
#include <stdint.h>

struct mapped_range {
    uint64_t start, end;
    bool is_writable;
    const char *path; /* empty unless it is a file's */
};

/* `process` is an ID, or "self". Calls `visit` until that returns true. Returns 1 if it did, 0 if
   not, -ENODATA if there are no mappings, or another error. */
int maps_visit(const char *process, bool (*visit)(const struct mapped_range *range, void *data),
               void *data);

#endif
