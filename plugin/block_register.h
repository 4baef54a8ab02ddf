// A hook leaves the address of the thread's counters in a scratch register that compiled code
// seldom touches. This finds the calls that it still reaches, whose hook is then one increment.
// The address is never trusted across code that this unit does not hold, so a coroutine that
// resumes on another thread, and a forked child, load their own.
#ifndef ARCTALLY_PLUGIN_BLOCK_REGISTER_H
#define ARCTALLY_PLUGIN_BLOCK_REGISTER_H

#include "gcc.h"

// For the current function, before its hooks go in. Remembers for its callers what it leaves in
// the register, so it has to be called only for functions whose calls are counted.
std::set<const rtx_insn *> calls_with_block_loaded(tree decl, bool has_entry_hook);

#endif
