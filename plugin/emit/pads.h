// Dormant code: places that the runtime can turn into branches, where other code has hooks.
#ifndef ARCTALLY_PLUGIN_EMIT_PADS_H
#define ARCTALLY_PLUGIN_EMIT_PADS_H

#include "plugin/select/select.h"

// Whether the current function gets pads. Code that runs before any constructor can't be woken in
// time, and a pad in each block would cost what a hook does.
bool takes_pads(const Plan &plan, const Unit &unit);

// Every dormant function has one, so that a thread comes by a pad even in a loop over static
// functions. Returns the last instruction that it has added.
rtx_insn *pad_entry(Function &function, rtx_insn *position, bool counts_entries);

// Adds a pad that only leads to the door, where a call might otherwise go uncounted before a thread
// gets there. A callee's pad can't tell who has jumped to it.
void pad_for_door(Function &function, rtx_insn *call);

// Completes `site`, which has its label, line and flags.
void pad_call(rtx_insn *call, Site &site);

#endif
