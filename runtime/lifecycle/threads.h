/* The hooks' slow paths. A thread starts to be profiled in them: it gets a lane, counters and a
 * timer. */
#ifndef ARCTALLY_RUNTIME_THREADS_H
#define ARCTALLY_RUNTIME_THREADS_H

#include "runtime/count/graph_chain.h"

/* Returns the thread's delta in that segment, or 0 if it has to count in the common block. */
int64_t thread_enter(size_t segment);
/* enter_trampoline calls this for a module that is attached. Returns the thread's delta. */
int64_t thread_enter_module(const struct arctally_module *module);
/* Clears the module's own copy of the delta, which is no real one while the runtime loads. */
void thread_forget_local_delta(const struct arctally_module *module);
/* The trampolines call this when a probe has missed. */
void count_indirect_call(uint64_t site, uint64_t target);

/* Blocks signals, enters the gate, and gets the thread a lane if it can. Returns false if there is
   nothing to do, and then needs no end. */
bool thread_begin_work(uint64_t *mask);
void thread_end_work(uint64_t mask);

/* The calling thread's lane, acquired if need be; or NULL. */
struct arena_lane *thread_lane(void);

/* Takes counters in every segment, for a thread that is already past its entry hooks. */
void thread_enter_all(void);

void thread_add_arc(struct indirect_call call, uint64_t count);

/* A forked child goes on in mid-function, past the entry hooks, so it takes its counters at once.
   It always takes a lane, which tells others its process ID. Signals must be blocked. */
void thread_continue_in_child(void);

#endif
