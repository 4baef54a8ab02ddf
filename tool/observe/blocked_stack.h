/* Walks the stack of a thread that is blocked. The kernel gives only its stack pointer and its
   program counter, so a frame that needs another register is found by a search. */
#ifndef ARCTALLY_TOOL_OBSERVE_BLOCKED_STACK_H
#define ARCTALLY_TOOL_OBSERVE_BLOCKED_STACK_H

#include "tool/record/trace_modules.h"

enum { BLOCKED_STACK_DEPTH = 512 };

struct blocked_stack {
    size_t depth;
    bool is_whole;
    uint64_t
        addresses[BLOCKED_STACK_DEPTH]; /* within each frame's instruction; the innermost first */
};

void walk_blocked_stack(struct blocked_stack *stack, pid_t tid, const struct code_map *map,
                        uint64_t stack_pointer, uint64_t program_counter);

#endif
