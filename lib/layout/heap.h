/* What a process's heap holds, by a weighed sample of its blocks. These are levels and not counts,
   so no switch or reset changes them. Times count from 1970. */
#ifndef ARCTALLY_LIB_LAYOUT_HEAP_H
#define ARCTALLY_LIB_LAYOUT_HEAP_H

#include "arena.h"

enum { HEAP_SLOTS = 128 };

struct arena_heap {
    uint64_t is_current; /* 0 in a copy that a process has taken to another profile */
    uint64_t live, peak; /* without small changes that threads have yet to tell; `live` is signed */
    uint64_t peak_serial; /* counts the new peaks */
    uint64_t peak_ns;
    uint64_t started_ns, ended_ns; /* the second is 0 unless the process has said so */
    /* Slots of time, which are joined in pairs when they run out. */
    uint64_t slot_ns;
    struct heap_slot {
        uint64_t most; /* that was live in it, + 1; or 0 if nothing changed */
        uint64_t last;
    } slots[HEAP_SLOTS];
};

/* What one stack has allocated in one region, and is not yet freed. Any thread may lower it. */
struct arena_holding {
    arena_ref heap; /* written last */
    arena_ref region;
    uint64_t live;
    /* A new peak only changes the heap's serial. The next change here first saves `live`. */
    uint64_t at_peak, peak_serial;
    uint32_t frame; /* of the chunk's lane */
    uint32_t spare;
};

enum { BLOCK_IS_CHANGING = 1 };

/* A sampled block. */
struct arena_block {
    uint64_t address; /* inverted, or a leak checker would find it here; 0 if this is free */
    arena_ref holding;
    uint64_t bytes; /* those that it stands for */
    uint64_t born_ns;
    uint64_t size; /* its own */
};

#endif
