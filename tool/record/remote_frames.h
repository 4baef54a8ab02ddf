/* Steps from frame to frame on another process's stack. libdw interprets the unwind data of an
   address once. After that, a frame costs a look-up. */
#ifndef ARCTALLY_TOOL_RECORD_REMOTE_FRAMES_H
#define ARCTALLY_TOOL_RECORD_REMOTE_FRAMES_H

#include "trace_modules.h"
#include "tracee.h"

enum { FRAME_ADDRESS = DWARF_REGISTERS, STACK_BLOCK_SIZE = 4096 };

/* A register or FRAME_ADDRESS, plus an offset, and then read from memory `loads` times. */
struct rule {
    int32_t offset;
    uint8_t base, loads;
};

enum frame_kind { FRAME_NEW, FRAME_ORDINARY, FRAME_OUTERMOST, FRAME_UNREADABLE };

struct frame {
    const struct traced_module *module;
    uint64_t address;
    enum frame_kind kind;
    bool is_signal;
    int return_register;
    struct rule rules[DWARF_REGISTERS + 1];
};

struct remote_registers {
    uint64_t values[DWARF_REGISTERS + 1];
    uint64_t known; /* a bit for each */
};

/* Set `block_address` to 0 whenever the stack may have changed. */
struct remote_stack {
    pid_t tid;
    /* What is read in place of the thread's memory, unless it is NULL. */
    const unsigned char *copy;
    uint64_t copy_address, copy_size;
    uint64_t block_address;
    uint64_t block[STACK_BLOCK_SIZE / sizeof(uint64_t)];
};

static inline bool is_known_register(const struct remote_registers *registers, int number)
{
    return registers->known >> number & 1;
}

static inline void set_register(struct remote_registers *registers, int number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* These take a link-time address, and the result lasts until the next call. The second is for a
   thread's own position in a system call. */
const struct frame *frame_at(const struct traced_module *module, uint64_t address);
const struct frame *frame_at_system_call(const struct traced_module *module, uint64_t address);

bool read_stack_word(struct remote_stack *stack, uint64_t address, uint64_t *word);
/* Turns the registers into the caller's. Returns false if its return address can't be found. */
bool step_to_caller(struct remote_stack *stack, const struct frame *frame,
                    struct remote_registers *registers);

#endif
