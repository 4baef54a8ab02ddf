// Tells the runtime when instrumented code changes the handling of signals, or starts or leaves a
// process in a way that the C library would not announce. The runtime can't replace these
// functions, since it may be loaded after the C library.
#ifndef ARCTALLY_PLUGIN_SELECT_NOTICES_H
#define ARCTALLY_PLUGIN_SELECT_NOTICES_H

#include "plugin/gcc.h"

// Puts calls of __arctally_notice around the function's calls of those. Returns whether there were
// any; the virtual operands then have to be updated.
bool add_notices(function *fun);

#endif
