// A hook needs the address of the thread's counters, its *block*, in a scratch register that
// compiled code seldom touches. This finds the cheapest places to load it anew. It is trusted
// across a call only where GCC's own -fipa-ra would trust it, since people patch, debug and stub
// functions. So a coroutine that resumes on another thread, and a forked child, load their own. Nor
// is it trusted at a function's symbol.
#ifndef ARCTALLY_PLUGIN_EMIT_BLOCK_REGISTER_H
#define ARCTALLY_PLUGIN_EMIT_BLOCK_REGISTER_H

#include "frequency.h"

struct BlockPlan {
    // Counted calls and blocks' hooks that need a load ahead of them, and calls that get
    // one after.
    std::map<const rtx_insn *, Frequency> loads_before, loads_after;
    bool loads_at_entry = false; // in a function with no entry hook
};

// For the current function, before its hooks go in. Remembers for its callers what it does with
// the register, so it has to be called only for functions whose calls are counted. `users` are the
// hooks that are in the code already, and need the register. `uncounted` is a call that needs no
// hook, or null.
BlockPlan plan_block_loads(tree decl, bool has_entry_hook, bool runs_before_start,
                           const std::set<const rtx_insn *> &users, const rtx_insn *uncounted);

#endif
