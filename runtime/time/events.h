/* A perf event that sends a thread the sampling signal more often than the kernel's tick allows a
   timer to. It fires only outside the kernel, so it interrupts no system call. Its descriptor is
   closed at once, and one mapped page keeps it alive. It stops by itself after a set number of
   signals. */
#ifndef ARCTALLY_RUNTIME_EVENTS_H
#define ARCTALLY_RUNTIME_EVENTS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* One thread's. Starts zeroed. */
struct event {
    void *page; /* or NULL; a child of fork does not get the mapping */
    uint32_t pid, process;
    uint32_t stage; /* how many it has had */
    bool is_over;   /* it gets no other */
    uint64_t period_ns;
    /* For the handler. */
    uint64_t kernel_ns; /* time that its samples have not seen */
    uint32_t silent_ticks;
};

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
   would kill the program. So that has a handler too. These two go around the program's calls about
   it. */
bool events_yield_fallback(void);
void events_reclaim_fallback(void);

#endif
