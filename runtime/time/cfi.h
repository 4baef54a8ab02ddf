/* Finds, in a loaded module's .eh_frame, how to get from one instruction's frame to its caller's.
   Reads nothing outside the module's segments, whatever the data says. */
#ifndef ARCTALLY_RUNTIME_CFI_H
#define ARCTALLY_RUNTIME_CFI_H

#include "cursor.h"
#include "runtime/arch/arch.h"

enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET, /* from the canonical frame address (CFA) */
    RULE_IS_OFFSET,
    RULE_IN_REGISTER,
    RULE_AT_EXPRESSION, /* `value` is for cfi_expression */
    RULE_IS_EXPRESSION,
};

struct rule {
    int32_t value;
    uint8_t kind;
};

struct frame_rules {
    struct rule cfa; /* RULE_IS_OFFSET from `cfa_register`, or RULE_IS_EXPRESSION */
    uint8_t cfa_register;
    uint8_t return_register;
    bool is_signal_frame;
    struct rule registers[REGISTER_COUNT];
};

enum { REMEMBERED_STATES = 4 };

/* Room that the caller supplies, so that little stack is needed. */
struct cfi_scratch {
    struct frame_rules initial;
    struct frame_rules remembered[REMEMBERED_STATES];
};

/* `pc` is a run-time address. */
bool cfi_find_rules(const struct module_image *image, uint64_t pc, struct frame_rules *rules,
                    struct cfi_scratch *scratch);

struct cursor cfi_expression(const struct module_image *image, struct rule rule);

#endif
