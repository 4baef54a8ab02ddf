/* A rebuild takes its signals when it waits, and not in a handler, so that it can end its builds,
   tidy up and write its results first. */
#ifndef ARCTALLY_TOOL_PACKAGE_SIGNALS_H
#define ARCTALLY_TOOL_PACKAGE_SIGNALS_H

#include <stdint.h>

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

#endif
