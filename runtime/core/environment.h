/* The environment, read and written without libc, whose setenv calls malloc. */
#ifndef ARCTALLY_RUNTIME_ENVIRONMENT_H
#define ARCTALLY_RUNTIME_ENVIRONMENT_H

#include <stdbool.h>

/* Its value, or NULL. A set-ID program has none: they are its caller's. */
const char *variable(const char *name);
const char *variable_in(char *const *entries, const char *name);

bool is_environment_empty(void);

/* `entry` is NAME=VALUE, and has to last. */
void export_variable(const char *name, const char *entry);
/* The same in a copy of `entries`; NULL if there is no memory. */
char **with_variable(char *const *entries, const char *name, const char *entry);

#endif
