/* What the observer needs of a process's arena: whose a wait is in the profile's terms, and where a
   running thread holds a lock. It reads the file, which may shrink or be damaged at any time. */
#ifndef ARCTALLY_TOOL_OBSERVE_ARENA_PEEK_H
#define ARCTALLY_TOOL_OBSERVE_ARENA_PEEK_H

#include "wait_record.h"

/* Opens the arena that the process maps, if that is another, and reads its header. */
void peek_at_arena(struct process *process, int directory, const struct subjects *subjects,
                   bool seeks_lanes);
/* Gives the thread its lane's identity, region and switch. */
void peek_at_lane(struct thread *thread, struct wait_record *record);
/* Gives it its lane's name if that has changed, which works after its end too. */
void peek_at_name(struct thread *thread, struct wait_record *record);

/* Where the thread's counters of a module are in the arena, or 0. */
arena_ref peek_at_counters(struct thread *thread, const struct module_id *id);

/* Asks the process to show where that lock's holders are. Returns false until one has. */
bool peek_at_held_stack(struct process *process, uint64_t owner_word, struct blocked_stack *stack);

#endif
