/* Rebuilds through rpmbuild. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_RPM_H
#define ARCTALLY_TOOL_BUILD_REBUILD_RPM_H

#include "rebuild_packager.h"

extern const struct packager rpm_packager;

#endif
