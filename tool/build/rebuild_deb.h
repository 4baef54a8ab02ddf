/* Rebuilds through dpkg-buildpackage. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_DEB_H
#define ARCTALLY_TOOL_BUILD_REBUILD_DEB_H

#include "rebuild_packager.h"

extern const struct packager debian_packager;

#endif
