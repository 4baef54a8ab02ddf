/* In a static link the linker's --wrap leads each watched function's calls to its detour. These
   symbols are weak, since the program may wrap the same function itself. */
#ifdef ARCTALLY_STATIC
#include "lib/layout/watched.h"

	.macro wrap name
	.weak __wrap_\name
	.type __wrap_\name, %function
	.set __wrap_\name, detours + .Lnumber * DETOUR_SPACING
	.set .Lnumber, .Lnumber + 1
	.endm

#define WRAP(name, kind) wrap name;
	.set .Lnumber, 0
	WATCHED_IN_STATIC_LINK(WRAP)
#endif
