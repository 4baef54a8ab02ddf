/* A guest leaves the program's environment as it is. The programs that it starts get a copy that
   also names the profile. */
#ifndef ARCTALLY_RUNTIME_LENT_ENVIRONMENT_H
#define ARCTALLY_RUNTIME_LENT_ENVIRONMENT_H

/* `entry` is ARCTALLY_DIR=PATH and has to last; or is NULL, to end this. */
void lend_variable(const char *entry);

/* That copy if `entries` are the program's environment, and else `entries`. */
char **with_lent_variable(char **entries);

/* For the time of a call that reads `environ` itself. */
void lend_environment(void);
void take_back_environment(void);

#endif
