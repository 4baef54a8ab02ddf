// A hook needs the address of the thread's counters, its *block*, in a scratch register that
// compiled code seldom touches. This finds the cheapest places to load it anew. It is trusted
// across a call only where GCC's own -fipa-ra would trust it, since people patch, debug and stub
// functions. So a coroutine that resumes on another thread, and a forked child, load their own. Nor
// is it trusted at a function's symbol.
#ifndef ARCTALLY_PLUGIN_EMIT_BLOCK_REGISTER_H
#define ARCTALLY_PLUGIN_EMIT_BLOCK_REGISTER_H

#include "plugin/arch.h"

// The places in blocks mode's code that concern the register.
struct BlockPlaces {
    std::set<const rtx_insn *> users; // hooks that need it
    std::set<const rtx_insn *> rooms; // instructions that a load may follow
};

struct BlockPlan {
    struct Load {
        arch::Load form;
        Counter group;
    };

    // Counted calls and blocks' hooks that need a load ahead of them.
    std::map<const rtx_insn *, arch::Load> loads_before;
    // In these two, null stands for the function's entry.
    std::map<const rtx_insn *, Load> loads_after;
    std::map<const rtx_insn *, Counter> counters;

    // Hooks that share a load need counters of one group. Any other hook gets new ones here.
    Counter counters_of(const rtx_insn *insn, Unit &unit) const;
};

// For the current function, before its hooks go in. Remembers for its callers what it does with
// the register, so it has to be called only for functions whose calls are counted. `uncounted` is a
// call that needs no hook, or null.
BlockPlan plan_block_loads(const Plan &plan, Unit &unit, const BlockPlaces &places,
                           const rtx_insn *uncounted);

#endif
