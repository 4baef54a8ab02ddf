/* What a way of building packages has to supply for a rebuild. */
#ifndef ARCTALLY_TOOL_PACKAGE_PACKAGER_H
#define ARCTALLY_TOOL_PACKAGE_PACKAGER_H

#include "job.h"

/* The steps that differ between Debian, sbuild and RPM. One that fails says why in the job's
   `failure`. */
struct packager {
    /* Copies the source to the work folder, and sets the job's `recipe`. */
    bool (*copy_source)(struct rebuild *);
    /* Adds the suffix to the copy's version, and sets the outcome's `version`. */
    bool (*add_suffix)(struct rebuild *);
    /* Sets `missing` to a text that lists the missing build dependencies, or to NULL if none is.
       These two are NULL if the build sees to its own. */
    bool (*find_missing)(struct rebuild *, const char **missing);
    bool (*install_missing)(struct rebuild *);
    bool (*build)(struct rebuild *);
    bool (*unpack)(struct rebuild *, const char *package, const char *folder);
    const char *built_packages; /* a pattern for glob, under `work` */
};

/* These go through dpkg-buildpackage, rpmbuild and sbuild. */
extern const struct packager debian_packager, rpm_packager, sbuild_packager;

/* The parts that builds through sbuild share. */
#define DEBIAN_PACKAGES "*.{deb,ddeb,udeb}"
bool debian_copy_source(struct rebuild *job);
bool debian_add_suffix(struct rebuild *job);
bool debian_unpack(struct rebuild *job, const char *package, const char *folder);

/* The build profiles in force, as a LIST of const char *. */
struct table build_profiles(const struct rebuild *job);
/* The changes to the environment that carry the build's options and profiles. */
const char *const *build_settings(const struct rebuild *job);

#endif
