#include "sampler_memory.h"

#include "runtime/core/thread.h"

#include <sys/mman.h>

struct sampler_memory *map_sampler_memory(void)
{
    size_t stack_size = signal_stack_size();
    size_t size = stack_size + sizeof(struct sampler_memory);
    char *start = map_file(-1, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
    if (!start)
        return NULL;
    SYSCALL(madvise, start, size, MADV_NOHUGEPAGE);
    struct sampler_memory *memory = (void *)(start + stack_size);
    memory->signal_stack = (stack_t){.ss_sp = start, .ss_size = stack_size};
    return memory;
}

void unmap_sampler_memory(struct sampler_memory *memory)
{
    unmap(memory->signal_stack.ss_sp, memory->signal_stack.ss_size + sizeof *memory);
}

void empty_sampler_memory(struct sampler_memory *memory)
{
    stack_t kept = memory->signal_stack;
    SYSCALL(madvise, memory, sizeof *memory, MADV_DONTNEED);
    memory->signal_stack = kept;
}

void shorten_signal_stack(struct sampler_memory *memory)
{
    stack_t whole = memory->signal_stack;
    size_t excess = whole.ss_size - FRUGAL_SIGNAL_STACK;

    if (!excess)
        return;
    memory->signal_stack =
        (stack_t){.ss_sp = (char *)whole.ss_sp + excess, .ss_size = FRUGAL_SIGNAL_STACK};
    unmap(whole.ss_sp, excess);
}

void fit_own_stack(void)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    stack_t current = {0};

    if (memory && SYSCALL(sigaltstack, NULL, &current) == 0)
        signal_stack_fit(&current, memory->signal_stack);
}

void call_with_room(void (*function)(void *), void *argument)
{
    uint64_t mask = block_signals();
    /* The lane is asked, since it learns first that the memory is gone. */
    struct sampler_memory *memory = thread.lane ? (void *)thread.lane->sampler_memory : NULL;

    if (memory && are_signals_blocked(mask))
        call_on_stack(function, argument, memory->work_stack + sizeof memory->work_stack);
    else
        function(argument);
    restore_signals(mask);
}
