/* The code that woken places branch to. Each folder under arch/ implements this. */
#ifndef ARCTALLY_RUNTIME_ARCH_STUBS_H
#define ARCTALLY_RUNTIME_ARCH_STUBS_H

#include "arch.h"
#include "lib/layout/abi.h"

enum stub_kind {
    STUB_ENTRY,     /* for an entry pad */
    STUB_DIRECT,    /* for a call that names its callee */
    STUB_INDIRECT,  /* for the pad of a call through `target_register` */
    STUB_LONG_CALL, /* for such a call itself, where there is room for a direct one */
    STUB_PAD,       /* for the pad of any other call */
    STUB_NONE,      /* for a pad that only leads to the door, and has to be disarmed */
};

/* A counter is given by its offset in the thread's block. */
struct stub_plan {
    enum stub_kind kind;
    uint64_t address; /* of the pad, or of the call */
    uint32_t counter;
    unsigned target_register;
    bool keeps_scratch;
    /* If the callee has an entry pad, where it starts and that is, and what it would count. */
    uint64_t callee, callee_pad;
    uint32_t callee_counter;
    uint64_t callee_slot; /* if it is the callee only while this word points at it */
};

enum { LONGEST_PATCH = 6, LONGEST_STUB = 176, STUB_HEADER_SIZE = 64, LONGEST_STUB_RULES = 96 };

/* One instruction, and the one that replaces it. A debugger or a probe that is taken out puts back
   the first byte alone, perhaps from the file. So that byte is the same in both, or is a pad's. */
struct patch {
    uint64_t stub;
    int32_t distance; /* from the stub to the instruction */
    uint8_t kind, size;
    uint8_t expectation; /* where in the stub expect_entry writes, or 0 */
    unsigned char asleep[LONGEST_PATCH], awake[LONGEST_PATCH];
};

static inline uint64_t patch_address(const struct patch *patch)
{
    return patch->stub + (uint64_t)(int64_t)patch->distance;
}

struct stub_writer {
    unsigned char *start, *next;
    uint32_t segment;
    int64_t block_slot, table_slot; /* offsets from the thread pointer */
    /* DWARF's call frame instructions for all of the stubs, and the code that they have reached. */
    unsigned char *next_rule, *described;
};

/* The instructions that follow hold from the next byte of code on. */
static inline void put_rules(struct stub_writer *writer, const unsigned char *rules, size_t size)
{
    enum { ADVANCE_BY_FOUR_BYTES = 4 };
    uint32_t distance = (uint32_t)(writer->next - writer->described);

    *writer->next_rule++ = ADVANCE_BY_FOUR_BYTES;
    __builtin_memcpy(writer->next_rule, &distance, sizeof distance);
    __builtin_memcpy(writer->next_rule + sizeof distance, rules, size);
    writer->next_rule += sizeof distance + size;
    writer->described = writer->next;
}

#define PUT_RULES(writer, ...)                                                                     \
    put_rules(writer, (const unsigned char[]){__VA_ARGS__},                                        \
              sizeof(const unsigned char[]){__VA_ARGS__})

enum frame_instruction {
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_AT_OFFSET = 0x80, /* plus a register's number */
};

/* The common entry that those instructions belong to, from its version on. Its addresses are signed
   32-bit distances from themselves. */
enum { STUB_COMMON_ENTRY_SIZE = 16 };
extern const unsigned char stub_common_entry[STUB_COMMON_ENTRY_SIZE];

/* Writes what the stubs share, at `start`. */
void begin_stubs(struct stub_writer *writer);
/* Returns false if a call is not as the plugin left it, or the stub would be out of its reach.
   `code` is the module's loaded image, with no bias. */
bool write_stub(struct stub_writer *writer, const struct module_image *code,
                const struct stub_plan *plan, struct patch *patch);

/* A direct call's stub may count its callee's entry too, and go past the pad, for as long as nobody
   else has changed the callee's start. This tells the stub what `entry` has made of that pad. */
void expect_entry(const struct patch *call, const struct patch *entry);

/* Turns the registers of a thread in the patch's stub into those at an instruction of the program,
   where there is unwind data: the one that was replaced, or for a tail call its callee's first. */
void leave_stub(const struct patch *patch, struct registers *registers);

/* The protection that the loader gives the module's code. */
int code_protection(const struct module_image *image);

/* The slow paths of stubs, which go on to runtime/lifecycle/woken_calls.h. */
void block_trampoline(void);
void pad_trampoline(void);

#endif
