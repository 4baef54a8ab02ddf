/* System V's mon.out with 64-bit fields: the header, the counts, then 16-bit bins to the end. */
#ifndef ARCTALLY_LIB_PROFILE_MON_H
#define ARCTALLY_LIB_PROFILE_MON_H

#include "classic_view.h"
#include "lib/base/output.h"

enum { MON_RATE = 100 };

struct mon_header {
    uint64_t low, high;
    uint64_t count_records;
};

struct mon_count {
    uint64_t pc; /* one past the function's entry; 0 in the closing record */
    uint64_t calls;
};

void mon_write(struct output *output, const struct classic_view *view);

/* A checked view of a file. */
struct mon_file {
    const struct mon_header *header;
    const struct mon_count *counts;
    const uint16_t *bins;
    size_t bin_count;
    uint64_t bin_width; /* in bytes of code */
};

/* `file` has to be aligned to 8 bytes. */
bool mon_parse(struct mon_file *mon, struct bytes file, struct failure *failure);

#endif
