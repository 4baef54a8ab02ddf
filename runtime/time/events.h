/* A perf event that sends a thread the sampling signal more often than the kernel's tick allows a
   timer to. It fires only outside the kernel, so it interrupts no system call. Its descriptor is
   closed at once, and one mapped page keeps it alive. It stops by itself after a set number of
   signals. */
#ifndef ARCTALLY_RUNTIME_EVENTS_H
#define ARCTALLY_RUNTIME_EVENTS_H

#include "sampler_memory.h"

/* For a new thread. */
void event_start_over(struct event *event);
/* Gives the calling thread its next event, if it is to have one. Signals must be blocked. */
void event_open(struct event *event);
/* Leaves the thread to its timer, and reports that. */
void event_give_up(struct event *event);
/* Any thread of the process may do this. */
void event_close(struct event *event);
void events_close_all(void);

static inline bool is_from_an_event(const siginfo_t *info)
{
    return info->si_code == POLL_IN || info->si_code == POLL_HUP;
}

/* If the user's queue of signals is full, the kernel sends SIGIO in place of an event's, which
   would kill the program. So that has a handler too. This gives it back, before the program first
   asks about it; the process then has no more events. */
void events_yield_fallback(void);
/* Only removes the handler, once no event is left. */
void events_remove_fallback(void);
/* Closes them all if the program has left that queue too little room. */
void events_heed_limit(void);

#endif
