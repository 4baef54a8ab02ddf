/* All that an observer, a keeper or a tracer has seen from outside, and the file that it keeps that
 * in. */
#ifndef ARCTALLY_TOOL_OBSERVE_WAIT_RECORD_H
#define ARCTALLY_TOOL_OBSERVE_WAIT_RECORD_H

#include "blocked_stack.h"
#include "lib/profile/call_tracker.h"
#include "subjects.h"

/* It must not move. The tally has the modules, causes and frames, but no time. */
struct wait_record {
    struct tally tally;
    uint64_t id, epoch;
    int directory;
    uint64_t now_ns;         /* since 1970; while it is 0, times get no stamps */
    struct call_shelf shelf; /* of the tally's long calls */
    struct table lives;      /* struct total_thread, which are filled in as more is known */
    struct table origins;    /* a life in a region */
    struct table regions, amounts, objects;
};

void wait_record_init(struct wait_record *record, uint64_t id, int directory);

uint32_t record_module(struct wait_record *record, const struct traced_module *module,
                       bool is_executable);
/* Each returns a row of the tally's frames. */
uint32_t record_stack(struct wait_record *record, const struct process *process,
                      const struct blocked_stack *stack, struct cause cause);
uint32_t record_stackless(struct wait_record *record, enum special_place place, struct cause cause);
/* For CPU time, and not a wait. `stack` is NULL if there is no sample. */
uint32_t record_running(struct wait_record *record, const struct process *process,
                        const struct blocked_stack *stack, uint32_t cpu);
/* The same stack under another cause. */
uint32_t record_again(struct wait_record *record, uint32_t frame, struct cause cause);
struct cause cause_of_frame(const struct wait_record *record, uint32_t frame);

uint32_t record_life(struct wait_record *record, const struct thread *thread);
uint32_t record_region(struct wait_record *record, const char *path);
/* The thread's life, in the region that it is in. */
uint32_t record_origin(struct wait_record *record, const struct thread *thread);
void record_time(struct wait_record *record, uint32_t origin, uint32_t frame, uint64_t nanoseconds,
                 uint64_t samples);
/* One look at all threads, `nanoseconds` after the last. */
void record_look(struct wait_record *record, uint32_t origin, uint64_t nanoseconds);
/* Forgets all time if the profile has been reset, and returns whether it has. */
bool follow_reset(struct wait_record *record);

/* Returns an error, or 0. */
int wait_record_save(struct wait_record *record, const char *suffix);

#endif
