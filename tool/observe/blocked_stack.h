/* Walks the stack of another process's thread. Of one that is blocked, the kernel gives only the
   stack pointer and the program counter, so a frame that needs another register is found by a
   search. */
#ifndef ARCTALLY_TOOL_OBSERVE_BLOCKED_STACK_H
#define ARCTALLY_TOOL_OBSERVE_BLOCKED_STACK_H

#include "tool/record/remote_frames.h"

enum { BLOCKED_STACK_DEPTH = 512 };

/* As in the runtime, rounds of a recursion are left out. One that is still too deep keeps both its
   ends, with PLACE_CUT_OFF for an address between them. */
struct blocked_stack {
    size_t depth;
    bool is_whole;
    uint64_t
        addresses[BLOCKED_STACK_DEPTH]; /* within each frame's instruction; the innermost first */
};

enum thread_state {
    IS_BLOCKED,
    IS_SAMPLED,
    /* At a system call. The stack ends at a signal's frame, since the interrupted code did not lead
       to what the handler does. */
    IS_TRACED,
};

struct walk_start {
    enum thread_state state;
    pid_t tid;
    const struct code_map *map;
    struct remote_registers registers;
    uint64_t program_counter;
    struct bytes copy; /* if it is sampled, the top of its stack at that time */
};

/* Keeps only so many frames at each end, unless that drops none. */
void drop_middle_frames(struct blocked_stack *stack, size_t inner, size_t outer);
void walk_stack(struct blocked_stack *stack, const struct walk_start *start);

#endif
