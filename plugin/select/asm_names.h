// An asm statement can call a static function by its symbol, unseen by the call graph.
#ifndef ARCTALLY_PLUGIN_SELECT_ASM_NAMES_H
#define ARCTALLY_PLUGIN_SELECT_ASM_NAMES_H

#include "plugin/gcc.h"

// To be called while all of the unit's functions have their bodies.
void mark_functions_named_in_asm();

bool is_named_in_asm(tree decl);
// For a function that the unit only declares.
bool may_be_defined_in_asm(tree decl);

#endif
