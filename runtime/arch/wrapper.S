/* One member of the static runtime's archive, for the watched function NAME. The linker takes it,
   and with it the C library's function, only where a plain link would take that function. */
#include "lib/layout/watched.h"
#include "runtime/arch/detours.h"

#if defined(__x86_64__)
#include <cet.h>
#define LANDING _CET_ENDBR
#define JUMP jmp
#else
#include "runtime/arch/aarch64/properties.inc"
#define LANDING hint 34
#define JUMP b
#endif

/* The first is weak, since the program may wrap the same function itself. The last word has a call
   of the wrapper counted as one of the function: see lib/describe/describe.c. */
	.macro wrapper name, replaced, original
	.weak \replaced
	.type \replaced, %function
	.globl __arctally_wrap_\name, \original
	.hidden __arctally_wrap_\name
	.section .arctally.wrappers, "ax", %progbits
	.balign 16
\replaced:
__arctally_wrap_\name:
	.cfi_startproc
	LANDING
	JUMP __arctally_detours + .Lnumber * DETOUR_SPACING
	.cfi_endproc
	.size \replaced, .-\replaced
	.org 12
	.long \original - __arctally_wrap_\name
	.endm

	.macro consider name, wanted
	.ifc \name,\wanted
	.ifc \name,clone
	wrapper clone, clone, __clone
	.else
	wrapper \name, __wrap_\name, __real_\name
	.endif
	.endif
	.set .Lnumber, .Lnumber + 1
	.endm

#define CONSIDER(name, kind) consider name, NAME;
	.set .Lnumber, 0
	WATCHED_IN_STATIC_LINK(CONSIDER)

	.section .note.GNU-stack, "", %progbits
