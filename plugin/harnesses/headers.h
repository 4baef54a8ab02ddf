// Brings in arctally's header for a benchmark harness, right after the harness's own.
#ifndef ARCTALLY_PLUGIN_HARNESSES_HEADERS_H
#define ARCTALLY_PLUGIN_HARNESSES_HEADERS_H

#include "plugin/gcc.h"

// Call it before the unit is parsed. `folder` holds arctally's headers.
void follow_harness_headers(const std::string &folder);

#endif
