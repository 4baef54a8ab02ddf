// Where the computed gotos of a function can lead.
#ifndef ARCTALLY_PLUGIN_SELECT_GOTOS_H
#define ARCTALLY_PLUGIN_SELECT_GOTOS_H

#include "plugin/gcc.h"

// Whether it has some, and each is sure to go to one of its own labels. An interpreter with a JIT
// also goes to generated code, which comes back to a label with any value in any register.
bool do_gotos_stay_inside(function *fun);

#endif
