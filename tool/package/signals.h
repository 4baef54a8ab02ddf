/* A rebuild takes its signals when it waits, and not in a handler, so that it can end its builds,
   tidy up and write its results first. */
#ifndef ARCTALLY_TOOL_PACKAGE_SIGNALS_H
#define ARCTALLY_TOOL_PACKAGE_SIGNALS_H

#include <stdint.h>
#include <stdnoreturn.h>
#include <sys/types.h>

#define NO_DEADLINE UINT64_MAX

/* Blocks SIGCHLD and the signals that ask a program to end. */
void hold_signals(void);

/* The signal that has asked arctally to end, or 0. */
int interruption(void);
/* Returns the same, and lets steps run again until another comes. */
int take_interruption(void);

uint64_t monotonic_ms(void);
/* Returns when a child ends, a signal comes or monotonic_ms reaches the deadline. */
void await_event(uint64_t deadline_ms);

/* From now on, orphaned descendants become this process's children. It must have no children but
   those of its steps. */
void adopt_orphans(void);

/* Ends all that a step has started, even what has left its process group, as servers do. It asks
   the process group and all adopted processes to end, kills what is left after `grace_ms`, and
   waits for them. `leader` is a child that has not been waited for, or 0 if there is no group. */
void end_descendants(pid_t leader, uint64_t grace_ms);

#endif
