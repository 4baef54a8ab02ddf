#include "sampler_memory.h"

#include "runtime/core/thread.h"

#include <sys/mman.h>

static uint64_t mapped_bytes;

struct sampler_memory *map_sampler_memory(void)
{
    enum { SHARE_OF_ALLOWANCE = 32 };
    size_t stack_size = signal_stack_size();
    size_t size = stack_size + sizeof(struct sampler_memory);
    uint64_t allowance = memory_allowance();

    /* A thread goes without time before the program goes without memory. */
    if (LOAD(mapped_bytes) && allowance &&
        LOAD(mapped_bytes) + size > allowance / SHARE_OF_ALLOWANCE)
        return NULL;
    char *start = map_file(-1, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
    if (!start)
        return NULL;
    FETCH_ADD(mapped_bytes, size);
    SYSCALL(madvise, start, size, MADV_NOHUGEPAGE);
    struct sampler_memory *memory = (void *)(start + stack_size);
    memory->signal_stack = (stack_t){.ss_sp = start, .ss_size = stack_size};
    return memory;
}

static void give_back(void *start, size_t size)
{
    unmap(start, size);
    FETCH_ADD(mapped_bytes, -size);
}

void unmap_sampler_memory(struct sampler_memory *memory)
{
    give_back(memory->signal_stack.ss_sp, memory->signal_stack.ss_size + sizeof *memory);
}

void empty_sampler_memory(struct sampler_memory *memory)
{
    stack_t kept = memory->signal_stack;
    SYSCALL(madvise, memory, sizeof *memory, MADV_DONTNEED);
    memory->signal_stack = kept;
}

void shorten_signal_stack(struct sampler_memory *memory, size_t size)
{
    stack_t whole = memory->signal_stack;

    if (whole.ss_size <= size)
        return;
    memory->signal_stack =
        (stack_t){.ss_sp = (char *)whole.ss_sp + whole.ss_size - size, .ss_size = size};
    give_back(whole.ss_sp, whole.ss_size - size);
}

void fit_own_stack(bool was_noticed)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    stack_t current = {0};

    if (memory && SYSCALL(sigaltstack, NULL, &current) == 0)
        signal_stack_fit(&current, memory->signal_stack, was_noticed);
}

void call_with_room(void (*function)(void *), void *argument, bool is_cramped)
{
    uint64_t mask = block_signals();
    /* The lane is asked, since it learns first that the memory is gone. */
    struct sampler_memory *memory = thread.lane ? (void *)thread.lane->sampler_memory : NULL;

    if (memory && are_signals_blocked(mask) && (is_cramped || is_on_small_stack()))
        call_on_stack(function, argument, memory->work_stack + sizeof memory->work_stack);
    else
        function(argument);
    restore_signals(mask);
}
