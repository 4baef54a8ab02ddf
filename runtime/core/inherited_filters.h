/* A seccomp filter outlasts exec, and can't be read back. So the programs that this one starts are
   told of its filters through the environment. */
#ifndef ARCTALLY_RUNTIME_INHERITED_FILTERS_H
#define ARCTALLY_RUNTIME_INHERITED_FILTERS_H

#include <stdbool.h>

/* Has to come before the runtime's first system call. Only the first call does anything. */
void inherit_filters(void);

/* Without `may_add`, it only brings a variable that is there up to date. */
void bequeath_filters(bool may_add);

/* An environment that the program has made itself, or a copy that also tells of its filters. */
char *const *with_filters(char *const *environment);

#endif
