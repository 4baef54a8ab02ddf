/* The start of profiling in a process, after exec and after fork. */
#ifndef ARCTALLY_RUNTIME_PROCESS_H
#define ARCTALLY_RUNTIME_PROCESS_H

#include "lib/store/switches.h"
#include "runtime/loader/objects.h"

struct process {
    uint32_t number; /* within the arena; 0 until profiling has started */
    uint32_t pid;
    uint32_t pid_namespace; /* pids can be compared only where this is equal */
    struct object *executable;
    struct arena_lane *first_lane; /* its state is the process's */
    arena_ref region;              /* the main thread's, which others follow */
    bool has_arena_file;
};

extern struct process process;

/* Starts on the first call. Returns whether this process is being profiled. */
bool process_start(const void *first_module, bool at_start_up);

/* False in a child of vfork or of a raw clone. */
bool is_own_process(void);

/* Around a fork that may run no handlers. */
void process_before_fork(void);
void process_after_fork(void);

/* Says whether the process has ended by its own will, though not by exit; a failed exec undoes it.
 */
void process_set_left(bool has_left);
/* At exit. Returns whether it is the arena's last. */
bool process_exit(void);

enum switch_state process_state(void);
/* For this process's lanes, unless the order selects by its number in another way. */
int process_obey(struct order order);
/* Gives a lane that this process has just acquired its state. */
void process_enrol(struct arena_lane *lane);

/* Whether `directory` is the one that the run began in. */
bool is_profile_directory(int directory);
/* Takes this process to the run in `directory`, which is at `path`, and leaves its counts so far
   behind. It must be stopped, with the gate closed. */
int process_move(int directory, const char *path);

/* Fails unless the path still leads to the directory that the run began in. */
int open_profile_directory(void);

/* Writes a line to stderr; but after start-up only if that is a terminal, since descriptor 2 may
   have become someone's data. Signals must be blocked. */
void say(bool at_start_up, const char *first, const char *second);

#endif
