/* Who this process is, and how the arena counts it. */
#ifndef ARCTALLY_RUNTIME_PROCESS_H
#define ARCTALLY_RUNTIME_PROCESS_H

#include "lib/store/arena.h"
#include "summons.h"

/* The number of a child that is asleep. */
#define NO_PROCESS UINT32_MAX

struct process {
    uint32_t number;        /* within the arena; 0 until profiling has started */
    uint32_t pid;           /* 0 if a sandbox won't say */
    uint32_t pid_namespace; /* pids can be compared only where this is equal */
    struct object *executable;
    arena_ref region; /* the main thread's, which others follow */
    bool has_arena_file;
    bool is_summoned; /* into its present run; the keeper then accounts for time without samples */
    bool is_asleep;   /* after `ctl sleep`: the gate is closed, and no timer runs */
    bool counts_heap;
    bool lacks_fork_handlers; /* it was started where they could not be registered */
};

extern struct process process __attribute__((visibility("hidden")));

/* False in a child of vfork, and in one whose fork gave no notice. */
bool is_own_process(void);

static inline bool is_own_profiled_process(void)
{
    return process.number && !summons.is_dismissed && is_own_process();
}

/* Sets `pid` to the calling process's. */
void process_learn_id(void);
/* Gives the calling process its number in the arena. */
void process_join_arena(void);
/* The same in a new child. */
void process_join_as_child(void);

/* Records that the process is about to call _exit or exec, or that such a call has failed. */
void process_set_left(bool is_leaving);
/* Says that its end may come with no notice, and is then no sign of a crash. */
void process_set_unwatched(bool is_so);
/* Whether all of the arena's other processes have recorded their end. */
bool is_last_process(void);
/* Records a normal exit. Returns whether this is the last of the arena's processes. */
bool process_exit(void);

#endif
