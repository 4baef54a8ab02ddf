/* Has the program's calls of some C library functions give notice, whether its code is plain or
   instrumented. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_WATCH_H
#define ARCTALLY_RUNTIME_WATCH_H

#include <link.h>

/* For the namespace of `member`, or with NULL the program's own. Only the first call for each
   does anything. */
void watch_c_library(const struct link_map *member);

/* What getauxval is to say for ARCTALLY_KEY_OF_SERVE and ARCTALLY_KEY_OF_ATTACH. */
void watch_offer_entries(uint64_t serve, uint64_t attach);

#endif
