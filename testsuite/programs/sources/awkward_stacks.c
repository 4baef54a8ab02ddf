/* Spends its time where a stack is hard to walk. Each scene's own function should get the total. */
#include "scenes.h"
#include "spin.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

static volatile long sink;

KEEP static void spin(long milliseconds)
{
    SPIN(milliseconds);
}

KEEP static int slow_compare(const void *a, const void *b)
{
    spin(*(const long *)a);
    return sink > 0;
}

KEEP static void through_libc(long milliseconds)
{
    long pair[] = {milliseconds, milliseconds};
    qsort(pair, 2, sizeof *pair, slow_compare);
    sink = 0;
}

KEEP static void on_signal(int number)
{
    spin(sink);
    sink = 0;
}

KEEP static void through_signal(long milliseconds)
{
    sink = milliseconds;
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    sink = 0;
}

KEEP static void descend(long depth, long milliseconds)
{
    _Alignas(64) volatile char frame[depth % 100 + 1];
    frame[0] = 0;
    if (depth == 0)
        spin(milliseconds);
    else
        descend(depth - 1, milliseconds);
    sink = frame[0] != 0;
}

KEEP static void deep(long depth)
{
    descend(depth, 2000);
    sink = 0;
}

#ifdef __x86_64__
#define COUNT_DOWN "1: dec %rdi; jnz 1b; ret"
#define WILD_FRAME ".cfi_def_cfa %rdi, 8\n"
#else
#define COUNT_DOWN "1: subs x0, x0, 1; b.ne 1b; ret"
#define WILD_FRAME ".cfi_def_cfa x0, 16\n.cfi_offset x30, -8\n"
#endif
__asm__(
    ".text\n.p2align 4\n.type no_unwind_data, %function\nno_unwind_data:" COUNT_DOWN
    "\n.size no_unwind_data, .-no_unwind_data\n"
    ".type wrong_unwind_data, %function\nwrong_unwind_data: .cfi_startproc\n" WILD_FRAME COUNT_DOWN
    "\n.cfi_endproc\n.size wrong_unwind_data, .-wrong_unwind_data\n");
void no_unwind_data(long turns);
void wrong_unwind_data(long turns);

KEEP static void generated(long turns)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (const void *)no_unwind_data, 16);
    __builtin___clear_cache(code, code + 16);
    ((void (*)(long))code)(turns);
    sink = 0;
}

/* A signal frame would not fit, and would overwrite the guard below. */
KEEP static void on_tiny_stack(long milliseconds)
{
    static _Alignas(16) char memory[16384 + 1024];
    static const char guard[16384];
    ucontext_t caller;
    ucontext_t fiber;

    spin(1); /* binds clock_gettime, which takes stack too */
    getcontext(&fiber);
    fiber.uc_stack =
        (stack_t){.ss_sp = memory + sizeof guard, .ss_size = sizeof memory - sizeof guard};
    fiber.uc_link = &caller;
    makecontext(&fiber, (void (*)(void))spin, 1, milliseconds);
    swapcontext(&caller, &fiber);
    CHECK(memcmp(memory, guard, sizeof guard) == 0);
}

KEEP static void blocked(long milliseconds)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    spin(milliseconds);
    sigprocmask(SIG_SETMASK, &before, NULL);
    spin(milliseconds);
}

int main(int argc, char **argv)
{
    SCENE(through_libc);
    SCENE(through_signal);
    SCENE(deep);
    SCENE(no_unwind_data);
    SCENE(wrong_unwind_data);
    SCENE(generated);
    SCENE(on_tiny_stack);
    SCENE(blocked);
    return 0;
}
