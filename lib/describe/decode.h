/* The calls, linker's stubs and pads in this processor's code. */
#ifndef ARCTALLY_LIB_DESCRIBE_DECODE_H
#define ARCTALLY_LIB_DESCRIBE_DECODE_H

#include "lib/profile/identity.h"

#if defined(__x86_64__)
#include "x86_64.h"
#else
#include "aarch64.h"
#endif

struct call_target {
    enum { TARGET_NONE, TARGET_CODE, TARGET_SLOT } kind;
    uint64_t address; /* of the code, or of the word that points at it */
};

/* Where the call or jump at `address` goes. */
struct call_target decode_call(const struct module_image *image, uint64_t address);
/* Whether the call or jump at `address` goes through a register, and is as long as a direct one. */
bool is_long_call(const struct module_image *image, uint64_t address);
/* Whether the call or jump at `address` names its target, and could reach any other. */
bool has_full_reach(const struct module_image *image, uint64_t address);
/* The GOT slot that a PLT stub at `address` jumps through, or 0. */
uint64_t decode_stub(const struct module_image *image, uint64_t address);
/* How many instructions a call runs in such a stub, once it is bound. */
unsigned stub_instructions(const struct module_image *image, uint64_t address);
/* Whether the instruction is one of those, or one of a veneer's. */
bool is_in_linker_stub(const struct module_image *image, uint64_t address);

/* Where a pad may lead. One that leads elsewhere is the program's own patch. */
struct pad_targets {
    uint64_t door, stubs, stubs_size;
};

/* Takes the pad at `address` one step toward a call of the door, or toward doing nothing. Threads
   may run through it while a step is written. Returns false once it is there, or if a breakpoint or
   a patch has taken its place. */
bool step_pad(unsigned char code[PAD_SIZE], uint64_t address, struct pad_targets targets,
              bool arms);
enum { MOST_PAD_STEPS = 3 };

/* Whether it does nothing, or calls `door`. */
bool is_dormant_pad(const unsigned char code[PAD_SIZE], uint64_t address, uint64_t door);

#endif
