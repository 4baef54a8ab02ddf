/* Runs a package's build, with arctally or plain. */
#ifndef ARCTALLY_TOOL_PACKAGE_BUILDER_H
#define ARCTALLY_TOOL_PACKAGE_BUILDER_H

#include "job.h"

/* The words that put a command under `arctally build`, as a LIST of const char *. */
struct table instrumenting_words(const struct rebuild *job);
/* Changes that remove those of the user's settings which must not steer what the build runs. */
struct table quiet_environment(void);

/* Runs `command` in the copy of the source. `settings` are changes to its environment, or NULL. */
bool build_here(struct rebuild *job, const char *const *command, const char *const *settings);

/* Builds another copy without arctally, and sets `packages` to a LIST of their paths. The job's
   `failure` stays as it is. */
enum plain_result { PLAIN_PASSES, PLAIN_FAILS, PLAIN_UNKNOWN };
enum plain_result build_plain(struct rebuild *job, struct table *packages);

/* Adds to the job's failure what the plain build has shown. */
void assign_fault(struct rebuild *job, bool is_ours, const char *evidence);

/* Whether the job's last failure came from a full disk. */
bool is_disk_full(const struct rebuild *job);

#endif
