// Makes moncontrol pause and resume arctally too. The runtime can't replace the function, since it
// may be loaded after the C library.
#ifndef ARCTALLY_PLUGIN_SELECT_MONCONTROL_H
#define ARCTALLY_PLUGIN_SELECT_MONCONTROL_H

#include "plugin/gcc.h"

// Sends the function's calls of it to __arctally_moncontrol. Returns whether there were any.
bool redirect_moncontrol(function *fun);

#endif
