/* The lengths of the instructions that compilers write, but for AVX and x87. */
#ifndef ARCTALLY_RUNTIME_X86_64_LENGTHS_H
#define ARCTALLY_RUNTIME_X86_64_LENGTHS_H

#include <stddef.h>

enum {
    ESCAPE = 0x0f,
    SHORT_IF = 0x70,
    LONG_IF = 0x80
}; /* the last two plus a condition; the last follows ESCAPE */

struct instruction {
    size_t size;     /* 0 if it is not known */
    size_t distance; /* the offset of a 32-bit distance from its end, or 0 */
};

struct instruction measure_instruction(const unsigned char *code);

#endif
