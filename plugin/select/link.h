// What the hooks may take for granted about the program that they will run in.
#ifndef ARCTALLY_PLUGIN_SELECT_LINK_H
#define ARCTALLY_PLUGIN_SELECT_LINK_H

#include "plugin/unit.h"

// It is known only if the same command links. An object that was compiled for an executable may
// still go into a shared library, and the plain one would often link there.
Link link_of_this_command();

// Whether the function could be the first to run in a static program that starts without the C
// library, and so has no thread pointer.
bool may_run_first(tree decl);

#endif
