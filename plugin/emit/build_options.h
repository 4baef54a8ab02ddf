// What a unit was built with, so that a comparison of two profiles can say when that differs.
#ifndef ARCTALLY_PLUGIN_EMIT_BUILD_OPTIONS_H
#define ARCTALLY_PLUGIN_EMIT_BUILD_OPTIONS_H

#include "plugin/arguments.h"

// The unit's part of ARCTALLY_OPTIONS_SECTION.
std::string build_options(Mode mode);

#endif
