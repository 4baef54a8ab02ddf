// The COMDAT group that makes an instrumented object self-sufficient: the module's descriptor, the
// slow-path stubs, and a constructor that finds the runtime.
#ifndef ARCTALLY_PLUGIN_EMIT_BOOTSTRAP_H
#define ARCTALLY_PLUGIN_EMIT_BOOTSTRAP_H

#include "plugin/unit.h"

std::string bootstrap(const Unit &unit);

#endif
