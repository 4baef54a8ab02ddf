/* Fibers on small stacks move from thread to thread in mid-function, while other threads run the
 * same code.
 * flags -pthread
 * calls fiber 4
 * arc fiber step 8000000
 * arc <outside> carry 80
 */
#include "keep.h"

#include <pthread.h>
#include <ucontext.h>

enum { FIBERS = 4, HOPS = 20, STEPS = 100000 };

static struct fiber {
    ucontext_t own, carrier;
    long steps;
    _Alignas(16) char stack[4096];
} fibers[FIBERS];

__attribute__((noinline)) static long step(long x)
{
    __asm__ volatile("");
    return x + 1;
}

KEEP static void fiber(int number)
{
    struct fiber *self = &fibers[number];
    for (;;) {
        for (int i = 0; i < STEPS; i++)
            self->steps = step(self->steps);
        swapcontext(&self->own, &self->carrier);
    }
}

KEEP static void *carry(void *argument)
{
    struct fiber *self = argument;
    swapcontext(&self->carrier, &self->own);
    return 0;
}

int main(void)
{
    pthread_t threads[FIBERS];

    for (int i = 0; i < FIBERS; i++) {
        getcontext(&fibers[i].own);
        fibers[i].own.uc_stack =
            (stack_t){.ss_sp = fibers[i].stack, .ss_size = sizeof fibers[i].stack};
        makecontext(&fibers[i].own, (void (*)(void))fiber, 1, i);
    }
    for (int hop = 0; hop < HOPS; hop++) {
        for (int i = 0; i < FIBERS; i++)
            pthread_create(&threads[i], 0, carry, &fibers[i]);
        for (int i = 0; i < FIBERS; i++)
            pthread_join(threads[i], 0);
    }
    return fibers[0].steps != (long)HOPS * STEPS;
}
