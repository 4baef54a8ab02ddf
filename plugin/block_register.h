// A hook needs the address of the thread's counters, its *block*, in a scratch register that
// compiled code seldom touches. A unit's functions pass it along: one with no entry hook gets it
// from its caller's hook, and most hand it back. This finds the cheapest places to load it anew.
// It is never trusted across code that this unit does not hold, so a coroutine that resumes on
// another thread, and a forked child, load their own.
#ifndef ARCTALLY_PLUGIN_BLOCK_REGISTER_H
#define ARCTALLY_PLUGIN_BLOCK_REGISTER_H

#include "gcc.h"

// How often an instruction is expected to run for each `once` that its function does.
using Frequency = int64_t;
const Frequency once = 1000;

struct BlockPlan {
    // Counted calls and returns that need a load ahead of them, and calls that get one after.
    std::map<const rtx_insn *, Frequency> loads_before, loads_after;
};

// For the current function, before its hooks go in. Remembers for its callers what it does with
// the register, so it has to be called only for functions whose calls are counted.
BlockPlan plan_block_loads(tree decl, bool has_entry_hook, bool runs_before_start);

// The function that `call` goes to, if that may expect its block from its caller; else NULL_TREE.
tree callee_needing_block(rtx_insn *call);

#endif
