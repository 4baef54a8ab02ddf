/* The archive's own build of a source, which a rebuild has to match. */
#ifndef ARCTALLY_TOOL_PACKAGE_ARCHIVE_H
#define ARCTALLY_TOOL_PACKAGE_ARCHIVE_H

#include "job.h"

struct archive_package {
    const char *name, *architecture, *version, *multi_arch;
};

/* Fills in the job's `debian.archive` with the packages that were built from the same version of
   its source, for any architecture that the machine uses. It stays empty if apt knows none. */
void archive_look_up(struct rebuild *job);

/* NULL if the archive has no such package. */
const struct archive_package *archive_find(const struct rebuild *job, const char *name,
                                           const char *architecture);

/* The paths of those that the rebuild should also give, downloaded into `folder`. The list is empty
   if any can't be had. */
struct table archive_counterparts(struct rebuild *job, const char *folder);

/* Returns the path of the package, downloaded into a new `folder`, or NULL. */
const char *archive_download(struct rebuild *job, const struct archive_package *package,
                             const char *folder);

/* The output of `apt-cache ACTION NAME...`, or NULL. */
const char *archive_query(struct rebuild *job, const char *action, const char *const *names);

/* Whether the version is that of a rebuild. */
bool is_rebuilt_version(const struct rebuild_options *options, const char *version);

#endif
