/* What the keeper and the runtime tell each other, in the runtime's memory. The keeper writes there
   through /proc/PID/mem, which can tear anything longer than a byte. So a byte comes last. */
#ifndef ARCTALLY_LIB_LAYOUT_SUMMONS_H
#define ARCTALLY_LIB_LAYOUT_SUMMONS_H

#include "abi.h"

#include <linux/filter.h>
#include <stdbool.h>
#include <time.h>

#define SUMMONS_NAME "__arctally_summons"
#define SUMMONS_ENTRY_NAME "__arctally_answer_door"

enum { SUMMONS_VERSION = 2, SUMMONS_FILTERS = 64, SUMMONS_FILTER_STEPS = 2 * BPF_MAXINSNS };

/* This ends the ARCTALLY_DIR that a process passes on which was woken from outside. Nobody who
   reads its children's standard error has asked for a profile, so they keep quiet. */
#define QUIET_MARK "//."

/* The seccomp filters of one thread. */
struct filter_set {
    uint32_t count;
    uint16_t lengths[SUMMONS_FILTERS];
    struct sock_filter steps[SUMMONS_FILTER_STEPS];
};

/* How to wake. */
struct wish {
    uint32_t pid; /* as the process knows it; a fork that has a copy of this is not meant */
    bool starts_off;
    bool passes_directory;  /* on to the programs that it starts */
    bool doubts_threads;    /* one may have other filters than these, until it is admitted */
    bool are_threads_alike; /* in their number of filters */
    /* The profile. Where the process can't write there, it asks for an open file instead. */
    uint64_t device, inode;
    char directory[4096];
    char environment[16384]; /* entries that each end in a NUL, up to an empty one */
};

struct summons {
    uint64_t entry; /* the door calls this, with itself, the registers, and whether it admitted */
    uint32_t version;

    /* The runtime writes these. */
    bool is_locked; /* the runtime's lock: no code is being rewritten unless this is set */
    bool is_attached, is_started;
    bool is_arena_given;
    bool awaits_name; /* for that file, which the keeper gives, and then clears this */
    uint32_t pid;     /* of the process that the runtime takes itself to be in, or 0 */
    uint32_t server;  /* the process in which a thread is serving a request, or 0 */
    int32_t socket;   /* 1 + a descriptor into which the keeper is to send a new file, or 0 */
    int32_t error;    /* the answer: 0, or a negative errno value */
    uint8_t answered; /* the request's serial */

    /* The keeper writes these. A request is pending while its serial is not the one answered. */
    uint8_t serial;
    bool is_for_sleep;
    bool is_dismissed; /* it has left its profile, though it may not have run since */
    bool is_guest;     /* the keeper has put the runtime here, and the loader does not know of it */
    uint64_t loader;   /* the address of the dynamic loader's ELF header, or 0 */
    char runtime_path[256];
    /* A thread that is in doubt knocks here. `admitted` is one more if its filters are others. */
    struct arctally_door door;
    struct wish wish;
    struct filter_set filters;
};

static inline uint32_t lease_time(struct timespec time)
{
    return (uint32_t)time.tv_sec * ARCTALLY_LEASE_TICKS_PER_SECOND +
           ((uint32_t)time.tv_nsec >> ARCTALLY_LEASE_SHIFT);
}

static inline bool is_leased(const struct arctally_door *door, struct timespec now)
{
    return __atomic_load_n(&door->lease_end, __ATOMIC_RELAXED) - lease_time(now) <=
           ARCTALLY_LEASE + 1;
}

#endif
