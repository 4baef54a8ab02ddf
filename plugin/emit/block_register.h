// A hook needs the address of the thread's counters, its *block*, in a scratch register that
// compiled code seldom touches, and that most static functions hand back to their callers.
// This finds the cheapest places to load it anew. It is never trusted across code that this unit
// does not hold, so a coroutine that resumes on another thread, and a forked child, load their own.
// Nor is it trusted at a function's symbol, which a debugger may call.
#ifndef ARCTALLY_PLUGIN_EMIT_BLOCK_REGISTER_H
#define ARCTALLY_PLUGIN_EMIT_BLOCK_REGISTER_H

#include "plugin/gcc.h"

// How often an instruction is expected to run for each `once` that its function does.
using Frequency = int64_t;
const Frequency once = 1000;

struct BlockPlan {
    // Counted calls, blocks' hooks and returns that need a load ahead of them, and calls that get
    // one after.
    std::map<const rtx_insn *, Frequency> loads_before, loads_after;
    // For a function with no entry hook. Its calls to itself may go past that load.
    bool loads_at_entry = false;
    std::vector<rtx_insn *> calls_past_load;
};

// For the current function, before its hooks go in. Remembers for its callers what it does with
// the register, so it has to be called only for functions whose calls are counted. `users` are the
// hooks that are in the code already, and need the register.
BlockPlan plan_block_loads(tree decl, bool has_entry_hook, bool runs_before_start,
                           const std::set<const rtx_insn *> &users);

#endif
