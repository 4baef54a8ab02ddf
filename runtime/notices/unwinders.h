/* Shows other unwinders the unwind data of the code that the loader does not know: stubs, and a
   guest. Exceptions, cancellation and backtrace all ask in one of these two ways. */
#ifndef ARCTALLY_RUNTIME_NOTICES_UNWINDERS_H
#define ARCTALLY_RUNTIME_NOTICES_UNWINDERS_H

#include "notice.h"

extern const struct notice find_object_notice, list_objects_notice;

#endif
