/* Adds what blocks mode records of a function to its module's description. */
#ifndef ARCTALLY_LIB_DESCRIBE_DESCRIBE_BLOCKS_H
#define ARCTALLY_LIB_DESCRIBE_DESCRIBE_BLOCKS_H

#include "lib/profile/builder.h"
#include "lib/profile/identity.h"

/* What a record's addresses are offsets from. */
struct origin {
    uint64_t code, cold_code, counters;
};

/* `record` is an arctally_blocks_record with all that follows it. Returns false if it is malformed,
   and then adds nothing. */
bool describe_blocks(struct builder *builder, struct bytes record, struct origin function);

/* Gives each call the instructions of the PLT stub that it goes through. The stubs are sorted. */
void add_stub_instructions(struct builder *builder, const struct module_image *image);

#endif
