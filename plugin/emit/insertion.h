// Putting hooks into the finished instruction stream.
#ifndef ARCTALLY_PLUGIN_EMIT_INSERTION_H
#define ARCTALLY_PLUGIN_EMIT_INSERTION_H

#include "plugin/gcc.h"

// The pattern of an asm statement.
rtx assembly(const std::string &text);

// The new instruction takes the source line of `insn`.
void insert_before(rtx_insn *insn, rtx pattern);
rtx_insn *insert_after(rtx_insn *insn, rtx pattern);

// Loads the target once, for the hook and the call alike: another thread may change the pointer.
// Returns false if the call leaves no register for that.
bool route_through_register(rtx_insn *call);

#endif
