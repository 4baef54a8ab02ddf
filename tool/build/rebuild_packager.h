/* What a package format has to supply for a rebuild. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_PACKAGER_H
#define ARCTALLY_TOOL_BUILD_REBUILD_PACKAGER_H

#include "rebuild_job.h"

/* The steps that differ between Debian and RPM. One that fails says why in the job's `failure`. */
struct packager {
    /* Copies the source to the work folder, and sets the job's `recipe`. */
    bool (*copy_source)(struct rebuild *);
    /* Adds the suffix to the copy's version, and sets the outcome's `version`. */
    bool (*add_suffix)(struct rebuild *);
    /* Sets `missing` to a text that lists the missing build dependencies, or to NULL if none is. */
    bool (*find_missing)(struct rebuild *, const char **missing);
    bool (*install_missing)(struct rebuild *);
    /* Adds to two LISTs of const char *: the command, and the changes to its environment. */
    bool (*plan_build)(struct rebuild *, struct table *words, struct table *environment);
    bool (*unpack)(struct rebuild *, const char *package, const char *folder);
    const char *built_packages; /* a pattern for glob, under `work` */
};

#endif
