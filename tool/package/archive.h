/* The archive's own build of a source, which a rebuild has to match. */
#ifndef ARCTALLY_TOOL_PACKAGE_ARCHIVE_H
#define ARCTALLY_TOOL_PACKAGE_ARCHIVE_H

#include "job.h"

struct archive_package {
    const char *name, *architecture, *version, *multi_arch;
};

/* Fills in the job's `debian.archive` with the packages that were built from the same version of
   its source, for any architecture that the machine uses. It stays empty if apt knows none.
   Also sets `debian.binary_upload`, for which the installed packages count too. */
void archive_look_up(struct rebuild *job);

/* Whether apt lists a stable release, and neither a later one nor any origin but Debian. */
bool archive_is_debian_stable(struct rebuild *job);

/* NULL if the archive has no such package. */
const struct archive_package *archive_find(const struct rebuild *job, const char *name,
                                           const char *architecture);

/* The paths of those that the rebuild should also give under these build `profiles`, downloaded
   into `folder`. The list is empty if any can't be had. */
struct table archive_counterparts(struct rebuild *job, const struct table *profiles,
                                  const char *folder);

/* Returns the path of the package, downloaded into a new `folder`, or NULL. */
const char *archive_download(struct rebuild *job, const struct archive_package *package,
                             const char *folder);

/* The output of `apt-cache ACTION NAME...`, or NULL. */
const char *archive_query(struct rebuild *job, const char *action, const char *const *names);

/* Chooses the version of a source to rebuild. `apt-get source` would take the highest, even a
   backport that apt would never install. Returns SOURCE=VERSION for the packages that the machine
   would have after `apt upgrade`, or for those that apt would install. Returns NULL if the user has
   named a version, or apt knows no binary package to go by. */
const char *candidate_source(struct rebuild *job);

#endif
