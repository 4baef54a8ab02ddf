#include "plugin/arch.h"

namespace
{

// While the zero word has its top bit set, the hooks of modules that are not attached yet count
// nothing. That keeps the loader's calls into the program's malloc out of the profile.
const char code[] = R"(
	.macro arctally_address reg, symbol
	adrp \reg, \symbol
	add \reg, \reg, :lo12:\symbol
	.endm
	.macro arctally_import reg, symbol
	adrp \reg, :got:\symbol
	ldr \reg, [\reg, :got_lo12:\symbol]
	.endm

// x19: the runtime's attach function. w20: whether the program is starting up, which shows in how
// near the stack pointer is to argv. x21: what to say on failure. x22: &errno. w23: its value.
// x24: dlsym.
	.type __arctally_construct, %function
__arctally_construct:
	.cfi_startproc
	hint 34
	adrp x3, {runtime_data}	// another part's constructor may have attached the module
	ldr x3, [x3, :lo12:{runtime_data}]
	cbnz x3, .Larctally_return
	stp x29, x30, [sp, -64]!
	.cfi_def_cfa_offset 64
	.cfi_offset x29, -64
	.cfi_offset x30, -56
	mov x29, sp
	stp x19, x20, [sp, 16]
	stp x21, x22, [sp, 32]
	stp x23, x24, [sp, 48]
	.irp number, 19, 20, 21, 22, 23, 24
	.cfi_offset \number, (\number - 25) * 8
	.endr
	sub x1, x1, x29
	cmp x1, 768
	cset w20, lo
	arctally_address x0, .Larctally_return
	adrp x1, {indirect}
	str x0, [x1, :lo12:{indirect}]
	mrs x0, tpidr_el0
	mov x1, 1 << 63
	str x1, [x0, {zero_word}]
	arctally_address x0, .Larctally_spare
	arctally_import x2, .Larctally_errno
	cbz x2, 1f
	blr x2
1:	mov x22, x0
	ldr w23, [x22]
	mov x19, 0
	arctally_address x21, .Larctally_foreign
	arctally_import x2, .Larctally_glibc
	cbz x2, 4f
	arctally_address x21, .Larctally_set_id
	arctally_import x2, .Larctally_getauxval
	cbz x2, 2f
	mov x0, 23		// AT_SECURE
	blr x2
	cbnz x0, 4f
2:	arctally_import x19, .Larctally_attach
	cbnz x19, 4f
	arctally_address x21, .Larctally_static
	arctally_import x24, .Larctally_dlsym
	cbz x24, 4f
	mov x0, 0		// RTLD_DEFAULT
	arctally_address x1, .Larctally_loader_name
	blr x24
	cbz x0, 4f
	arctally_address x21, .Larctally_auditing
	arctally_import x3, .Larctally_auditor
	cbnz x3, 4f
	mov x3, x0
	arctally_address x21, .Larctally_missing
	mov x0, 0		// LM_ID_BASE, so that all namespaces share one runtime
	arctally_address x1, .Larctally_path
	mov w2, 0x102		// RTLD_NOW | RTLD_GLOBAL
	blr x3
	cbnz x0, 3f
	arctally_address x1, .Larctally_loader_name	// a look-up that succeeds clears dlerror
	blr x24
	b 4f
3:	arctally_address x1, .Larctally_attach_name
	blr x24
	mov x19, x0
4:	mrs x0, tpidr_el0
	str xzr, [x0, {zero_word}]
	cbz x19, 5f
	arctally_address x0, __arctally_descriptor
	mov w1, w20
	blr x19
	b 8f
5:	cbnz w20, 6f
	mov x8, 29		// ioctl(2, TCGETS): a terminal holds nobody's data
	mov x0, 2
	mov x1, 0x5401
	arctally_address x2, .Larctally_spare+8
	svc 0
	cbnz x0, 8f
6:	ldrb w0, [x21]
	cbz w0, 8f
	mov x2, 0
7:	add x2, x2, 1
	ldrb w0, [x21, x2]
	cbnz w0, 7b
	mov x8, 64		// write
	mov x0, 2
	mov x1, x21
	svc 0
8:	str w23, [x22]
	ldp x19, x20, [sp, 16]
	ldp x21, x22, [sp, 32]
	ldp x23, x24, [sp, 48]
	ldp x29, x30, [sp], 64
	.cfi_def_cfa_offset 0
	.irp number, 19, 20, 21, 22, 23, 24, 29, 30
	.cfi_restore \number
	.endr
	ret
	.cfi_endproc
	.size __arctally_construct, .-__arctally_construct

	.type __arctally_destruct, %function
__arctally_destruct:
	.cfi_startproc
	hint 34
	adrp x16, {detach}
	ldr x16, [x16, :lo12:{detach}]
	cbz x16, 1f
	arctally_address x0, __arctally_descriptor
	br x16
1:
.Larctally_return:
	hint 34
	ret
	.cfi_endproc
	.size __arctally_destruct, .-__arctally_destruct
)";

const char dormant_start[] = R"(
// In: x2, the environment.
	.type __arctally_doze, %function
__arctally_doze:
	.cfi_startproc
	hint 34
	arctally_import x3, .Larctally_glibc
	cbz x3, 6f
	arctally_address x3, .Larctally_door
	arctally_import x4, .Larctally_debug
	cbz x4, 1f
	ldr x4, [x4, 32]	// r_ldbase
	str x4, [x3, {door_board}]
1:	dmb ish
	str x3, [x3, {door_self}]
6:	adrp x3, {runtime_data}
	ldr x3, [x3, :lo12:{runtime_data}]
	cbnz x3, 4f
	mrs x3, tpidr_el0
	arctally_address x4, .Larctally_first_thread
	str x3, [x4]
	arctally_address x3, __arctally_nod
	arctally_address x4, {enter}
	str x3, [x4]
	arctally_import x3, .Larctally_attach
	cbnz x3, __arctally_construct
	arctally_address x3, .Larctally_return
	adrp x4, {indirect}
	str x3, [x4, :lo12:{indirect}]
	cbz x2, 5f
1:	ldr x3, [x2], 8
	cbz x3, 5f
	arctally_address x4, .Larctally_wake_variable
2:	ldrb w5, [x4], 1
	ldrb w6, [x3], 1
	cbz w5, 3f
	cmp w5, w6
	b.eq 2b
	b 1b
3:	cbnz w6, __arctally_construct
5:	arctally_import x2, .Larctally_getauxval
	arctally_import x3, .Larctally_errno
	cbz x2, 4f
	cbz x3, 4f
	stp x2, x30, [sp, -32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x30, -24
	blr x3
	ldr w1, [x0]
	stp x0, x1, [sp, 16]
	movz x0, {key_of_attach} & 0xffff
	movk x0, {key_of_attach} >> 16, lsl 16
	ldr x2, [sp]
	blr x2
	ldp x2, x1, [sp, 16]
	str w1, [x2]
	ldp x2, x30, [sp], 32
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	cbz x0, 4f
	mov x16, x0
	arctally_address x0, __arctally_descriptor
	mov w1, 0
	br x16
4:	ret
	.cfi_endproc
	.size __arctally_doze, .-__arctally_doze

// In: x16, the descriptor. Out: x16, a delta of zero. Preserves all but x17.
	.type __arctally_nod, %function
__arctally_nod:
	.cfi_startproc
	hint 34
	ldr x16, [x16, {at_counter_slot}]
	lsr x16, x16, 61
	cmp x16, {unattached} >> 61
	b.ne 3f
	mrs x16, tpidr_el0
	adrp x17, .Larctally_first_thread
	ldr x17, [x17, :lo12:.Larctally_first_thread]
	cmp x16, x17
	b.ne 1f
	arctally_address x17, .Larctally_entries
	ldr x16, [x17]
	add x16, x16, 1
	str x16, [x17]
	cmp x16, {entries_before_sleep}
	b.lo 3f
1:	stp x0, x1, [sp, -16]!
	.cfi_adjust_cfa_offset 16
	arctally_address x17, {counter_slot}
	movz x0, {asleep} & 0xffff
	movk x0, ({asleep} | {unattached}) >> 48, lsl 48
	ldxr x16, [x17]
	tst x16, {unattached}	// unless the runtime has just attached
	b.eq 2f
	stxr w1, x0, [x17]	// if this fails, the next entry tries again
2:	ldp x0, x1, [sp], 16
	.cfi_adjust_cfa_offset -16
3:	mov x16, 0
	ret
	.cfi_endproc
	.size __arctally_nod, .-__arctally_nod
)";

} // namespace

std::string arch::bootstrap_code()
{
    return expand(code, {{"zero_word", std::to_string(zero_word_offset())},
                         {"unattached", std::to_string(ARCTALLY_UNATTACHED_AARCH64)}});
}

std::string arch::dormant_code()
{
    return expand(dormant_start, {{"unattached", std::to_string(ARCTALLY_UNATTACHED_AARCH64)},
                                  {"asleep", std::to_string(ARCTALLY_ASLEEP_AARCH64)}});
}

std::string arch::moncontrol_code()
{
    return expand(R"(	hint 34
	stp x0, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	adrp x1, {runtime_data}
	ldr x1, [x1, :lo12:{runtime_data}]
	cbz x1, 1f
	ldr x1, [x1, {moncontrol}]
	cbz x1, 1f
	blr x1
1:	ldp x0, x30, [sp], 16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	b moncontrol
)");
}
