/* Rebuilds through rpmbuild. */
#ifndef ARCTALLY_TOOL_PACKAGE_RPM_H
#define ARCTALLY_TOOL_PACKAGE_RPM_H

#include "packager.h"

extern const struct packager rpm_packager;

#endif
