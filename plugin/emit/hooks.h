// The RTL pass: puts the hooks that the plan asks for into the finished instruction stream.
#ifndef ARCTALLY_PLUGIN_EMIT_HOOKS_H
#define ARCTALLY_PLUGIN_EMIT_HOOKS_H

#include "plugin/select/select.h"
#include "plugin/unit.h"

opt_pass *make_hooks_pass(Plan &plan, Unit &unit);
// One goes before the pass that writes the assembly, and one after it.
opt_pass *make_listing_pass(Unit &unit, bool is_after);

// The code that the unit's hooks share, for its end.
std::string shared_hook_code(Unit &unit);

#endif
