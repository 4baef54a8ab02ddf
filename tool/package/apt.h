/* Reads the machine's own repositories, without root or deb-src lines, through lists that are
   private to this run. */
#ifndef ARCTALLY_TOOL_PACKAGE_APT_H
#define ARCTALLY_TOOL_PACKAGE_APT_H

#include "job.h"

/* That of the repository of rebuilt packages. */
#define REPOSITORY_ORIGIN "arctally"

/* Downloads the lists, unless that has been tried. Workers that start later share them. If it
   fails, apt_fetch says why. */
void apt_prepare(struct rebuild *run);

/* Downloads the job's source into its work folder, and returns the .dsc file, or NULL.
   `chosen` is SOURCE=VERSION, or NULL to ask for what the user has named. */
const char *apt_fetch(struct rebuild *job, const char *chosen);

/* A command that sees the archive's binary packages: through the private lists, or for
   a local source through the machine's, so that it needs no network. */
const char *const *apt_command(const struct rebuild *job, const char *program,
                               const char *const *arguments);

/* The path that apt's configuration has under `key`, or NULL on failure. */
const char *apt_configured_path(struct rebuild *job, const char *key);

/* Writes the machine's preferences to `path`, after a ban on rebuilt packages and after `pins`. */
bool apt_write_preferences(struct rebuild *job, const char *path, const char *pins);

/* The code name of the machine's release, or NULL. */
const char *release_name(void);

/* Removes the lists. */
void apt_forget(void);

#endif
