/* The environment, read and written without libc, whose setenv calls malloc. */
#ifndef ARCTALLY_RUNTIME_ENVIRONMENT_H
#define ARCTALLY_RUNTIME_ENVIRONMENT_H

/* Its value, or NULL. */
const char *variable(const char *name);

/* `entry` is NAME=VALUE, and has to last. */
void export_variable(const char *name, const char *entry);

#endif
