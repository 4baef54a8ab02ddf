// Which source function a compiled function stands for.
#ifndef ARCTALLY_PLUGIN_IDENTITY_H
#define ARCTALLY_PLUGIN_IDENTITY_H

#include "unit.h"

// Fills in only the names and flags, which a declaration has too.
Function name_function(tree decl);

// Fills in the names, source position, scope, flags and thunks of `decl`.
Function identify_function(tree decl);

// The COMDAT group whose counters the function uses; empty for the unit's own.
std::string counter_group(tree decl);

// The line in the current function's own source that `insn` comes from, also through inlining.
unsigned line_in_function(const rtx_insn *insn);

uint64_t hash_text(const std::string &text);

#endif
