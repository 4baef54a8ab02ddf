/* Those requests of include/arctally.h that neither start nor stop anything: on, off, reset, dump,
 * snapshot, query and status. Results are that header's codes. */
#ifndef ARCTALLY_RUNTIME_REQUESTS_H
#define ARCTALLY_RUNTIME_REQUESTS_H

#define ARCTALLY_TYPES_ONLY_
#include "arctally.h"

#include <stdbool.h>

int serve_while_started(int request, const char *text, void *result);
int serve_status(struct arctally_status *status);

/* Serves moncontrol, which may not change errno. */
void pause_or_resume(int mode);

bool is_started(void);

/* The code for an error or 0. It sets errno if there was an error. */
int outcome(int error);

#endif
