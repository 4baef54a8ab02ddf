/* Reads a file that has holes, at a cost that follows its data and not its length. */
#ifndef ARCTALLY_LIB_BASE_SPARSE_H
#define ARCTALLY_LIB_BASE_SPARSE_H

#include "span.h"
#include "table.h"

struct sparse_file {
    int fd;
    bool shows_holes; /* if false, all of the file is taken for data */
};

/* Also turns off reading ahead on `fd`, which would fill the page cache with the holes' zeros. */
struct sparse_file sparse_file_of(int fd);

/* The first part of `within` that may hold bytes other than zero. If there is none, an empty span
 * at the end of `within`. */
struct span next_data(struct sparse_file file, struct span within);

/* Reads the file's first `size` bytes into a zeroed buffer, and leaves the buffer untouched where
 * the file has holes. Appends what it has read to `filled`, a LIST of struct span. */
int read_sparse(int fd, void *buffer, uint64_t size, struct table *filled);

/* Whether any span of such a list overlaps `span`. */
bool spans_overlap(const struct table *filled, struct span span);

#endif
