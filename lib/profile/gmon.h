/* GNU gprof's gmon.out, in the tagged layout for a 64-bit little-endian target. */
#ifndef ARCTALLY_LIB_PROFILE_GMON_H
#define ARCTALLY_LIB_PROFILE_GMON_H

#include "classic_view.h"
#include "lib/base/output.h"

/* One rate and one grid of ranges for every file, so that gprof can sum any of them. */
enum { GMON_RATE = 1000, GMON_RANGE_BINS = 128, GMON_RANGE_BYTES = GMON_RANGE_BINS * BIN_BYTES };
enum { GMON_HISTOGRAM = 0, GMON_ARC = 1 };

struct gmon_header {
    char magic[4];
    uint32_t version;
    char spare[12];
};

struct __attribute__((packed)) gmon_histogram {
    uint8_t tag;
    uint64_t low, high;
    uint32_t bin_count, rate;
    char unit[15];
    char unit_letter;
    uint16_t bins[GMON_RANGE_BINS];
};

struct __attribute__((packed)) gmon_arc {
    uint8_t tag;
    uint64_t from, to;
    uint32_t count;
};

void gmon_write(struct output *output, const struct classic_view *view);

#endif
