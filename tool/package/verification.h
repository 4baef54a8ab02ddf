/* Decides whether rebuilt packages can take the place of the plain ones. */
#ifndef ARCTALLY_TOOL_PACKAGE_VERIFICATION_H
#define ARCTALLY_TOOL_PACKAGE_VERIFICATION_H

#include "inventory.h"

/* Looks the source up in the archive, and takes stock of its packages there. `expected` stays empty
   if there are none to be had. */
bool survey_archive(struct rebuild *job, struct inventory *expected);

/* Whether the archive shows that a rebuild would give no compiled code. */
bool has_no_code(const struct rebuild *job, const struct inventory *expected);

/* Checks that the packages are instrumented, and notes in the outcome how they differ from
   `expected`. Losses do not make it return false, but if any is refused, the job's `failure` is
   ready for the caller, and says whose fault it is. */
bool verify_packages(struct rebuild *job, const struct table *packages,
                     const struct inventory *expected);

#endif
