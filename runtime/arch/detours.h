/* The replacements for the C library's watched functions. Each saves its arguments in a struct
   detour, and passes that to detour_begin. Then it goes on to the function with a jump; or with a
   call, which detour_end follows. Each folder under arch/ implements this, in detours.S. */
#ifndef ARCTALLY_RUNTIME_ARCH_DETOURS_H
#define ARCTALLY_RUNTIME_ARCH_DETOURS_H

#define DETOUR_COUNT 240
#define DETOUR_SPACING 16

#define DETOUR_NUMBER 64
#define DETOUR_STACK 72
#define DETOUR_CALLER 80
#define DETOUR_FUNCTION 88
#define DETOUR_STACK_WORDS 96
#define DETOUR_RESULT 104
#define DETOUR_SIZE 144

#ifndef __ASSEMBLER__
#include "arch.h"

struct detour {
    uint64_t registers[8]; /* the first REGISTER_ARGUMENTS hold arguments */
    uint64_t number;
    uint64_t *stack;      /* the further arguments */
    uint64_t caller;      /* the return address */
    uint64_t function;    /* these two are for detour_begin to set */
    uint64_t stack_words; /* how many of the further arguments to pass on in a call */
    int64_t result;
    uint64_t kept[4]; /* from detour_begin to detour_end */
};

_Static_assert(offsetof(struct detour, number) == DETOUR_NUMBER &&
                   offsetof(struct detour, stack) == DETOUR_STACK &&
                   offsetof(struct detour, caller) == DETOUR_CALLER &&
                   offsetof(struct detour, function) == DETOUR_FUNCTION &&
                   offsetof(struct detour, stack_words) == DETOUR_STACK_WORDS &&
                   offsetof(struct detour, result) == DETOUR_RESULT &&
                   sizeof(struct detour) == DETOUR_SIZE,
               "the assembly's view");

/* Detour number n starts at n * DETOUR_SPACING. */
extern const char detours[];
/* Where a function that a detour has called returns to. */
extern const char detour_return[];

/* Returns whether detour_end has to follow. */
bool detour_begin(struct detour *detour);
void detour_end(struct detour *detour);
#endif

#endif
