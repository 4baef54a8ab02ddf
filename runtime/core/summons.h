/* This process's side of waking from outside. */
#ifndef ARCTALLY_RUNTIME_SUMMONS_H
#define ARCTALLY_RUNTIME_SUMMONS_H

#include "lib/layout/summons.h"

extern struct summons summons;

/* Whether the calling thread is serving a request. It has come from any function's entry, so it may
   hold any lock of the program's or of libc's, or be in a signal handler. */
bool is_serving(void);
void begin_serving(void);
void end_serving(void);

/* Waits for another thread to end that. */
void await_server(void);

/* Whether this is a copy of a process that was woken from outside, made by a fork that gave no
   notice or came in the middle of a request. Such a one leaves the runtime alone. */
bool is_stray_copy(void);

/* Takes in the filters that the keeper has read, and trusts the calling thread to have no other. */
void adopt_filters(void);
/* Has the keeper look at the calling thread's filters, if they are in doubt. */
void ask_for_trust(void);

#endif
