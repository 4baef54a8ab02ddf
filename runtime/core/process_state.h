/* Whether this process is switched on, off or stopped. Its first lane holds that state, so that the
 * command can change it from outside. */
#ifndef ARCTALLY_RUNTIME_PROCESS_STATE_H
#define ARCTALLY_RUNTIME_PROCESS_STATE_H

#include "lib/store/arena.h"

enum switch_state process_state(void);

/* Sets the state that holds until the process has a lane, and gives it to the common blocks. */
void process_state_init(enum switch_state state);

/* Gives a lane that this process has just acquired the process's state and region. */
void process_enrol(struct arena_lane *lane);

/* Keeps a copy of the state for the child, since the parent may switch itself, or end, as soon as
 * fork returns. */
void process_state_before_fork(void);
void process_state_forget_parent(void);

/* For a process that was woken while all its threads were waiting, and so has no lane to keep its
   state in. Returns the state before. */
enum switch_state process_state_give(enum switch_state state);

#endif
