/* Carries profiling on in a forked child, as another process of the same arena. */
#ifndef ARCTALLY_RUNTIME_FORK_H
#define ARCTALLY_RUNTIME_FORK_H

#include <stdbool.h>

/* Registers the handlers that libc's fork runs. */
void fork_init(void);

/* For the other ways to fork, which run no handlers. Returns false if the fork is one that has been
   announced already. Otherwise one of the other two has to follow. */
bool fork_announce(void);
void fork_continue_in_parent(bool has_failed);
/* `is_cramped` if the child is on a new stack, which may be a tiny one. */
void fork_continue_in_child(bool is_cramped);

#endif
