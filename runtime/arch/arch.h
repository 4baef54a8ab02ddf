/* What differs between processors. Each folder under arch/ implements this. */
#ifndef ARCTALLY_RUNTIME_ARCH_H
#define ARCTALLY_RUNTIME_ARCH_H

#include "lib/describe/decode.h"

#include <signal.h>

/* target.h defines the DWARF numbers REGISTER_COUNT, STACK_POINTER and RETURN_REGISTER;
   REGISTER_ARGUMENTS and PUSHED_BY_CALL; PROTECTION_GRAIN, the least memory that can be made
   unreadable; keep_registers, for a walk from where it is inlined; the places of what the door
   saves, and of the spare words in glibc's struct pthread; add_unsplit, an addition that a signal
   can't come in the middle of; subtract_to_below_zero; and struct kept_by_strlen, with its
   functions. */
#if defined(__x86_64__)
#include "x86_64/target.h"
#else
#include "aarch64/target.h"
#endif

/* Must be called before any other function here. */
void arch_init(void);

/* What struct arctally_module's `enter` and `indirect` point at. They save the registers that
   instrumented code still needs, and go on to the slow paths in runtime/lifecycle/threads.h. Only
   instrumented code calls them. */
void enter_trampoline(void);
void indirect_trampoline(void);
/* What `system_call` points at. It passes the number and the arguments of the call that is about to
   be made to the second, and keeps every register. */
void system_call_trampoline(void);
void notice_own_instruction(const uint64_t *words);

/* The runtime leaves the vector registers alone; this calls code that might not. */
long call_saving_vectors(const void *function, uint64_t first, void *second);

/* If `code` is the trampoline that GCC makes for a pointer to a nested function, that function;
   otherwise 0. */
enum { TRAMPOLINE_SIZE = 32 };
uint64_t decode_trampoline(const unsigned char code[TRAMPOLINE_SIZE]);

/* The layout of rt_sigaction's argument. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

void complete_action(struct kernel_action *action);

struct registers {
    uint64_t pc;
    uint64_t values[REGISTER_COUNT]; /* by DWARF number */
};

void registers_from_context(struct registers *registers, const ucontext_t *context);

/* The length of an SVE vector in words, or 0. Unwind data names it as this register. */
enum { VECTOR_GRANULES = 46 };
uint64_t vector_granules(const ucontext_t *context);

/* Whether the code, which is `size` bytes long, may make a system call that installs a seccomp
   filter with an instruction of its own. The function at `exempt` is known to. */
bool may_install_filter(const unsigned char *code, size_t size, uint64_t exempt);

/* What the kernel puts on a stack to deliver a signal, at most. */
size_t signal_frame_size(void);

/* Calls `function` with the stack pointer at `top`. */
void call_on_stack(void (*function)(void *), void *argument, void *top);

/* If `code` is that of a signal's return path that has no unwind data, where the interrupted
   context is; otherwise 0. */
uint64_t signal_context_address(uint64_t code, uint64_t stack_pointer);

#endif
