/* Goes ahead of Duktape's source, whose sort would take its pivots by chance. */
#define DUK_COMPILING_DUKTAPE
#include "duk_config.h"

#define DUK_USE_GET_RANDOM_DOUBLE(data) 0.5
