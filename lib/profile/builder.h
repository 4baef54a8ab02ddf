/* Puts a module's description together from its records and symbols. */
#ifndef ARCTALLY_LIB_PROFILE_BUILDER_H
#define ARCTALLY_LIB_PROFILE_BUILDER_H

#include "description.h"

#include <elf.h>

struct builder {
    struct zone *zone;
    struct module_info info;
    struct table functions; /* private to builder.c */
    struct table sites;     /* struct module_site */
    struct table imports;   /* struct module_import; to be kept sorted */
    struct table stubs;     /* struct module_stub */
    struct table pads;      /* struct module_pad */
    struct table flows;     /* struct arctally_flow */
    struct table stretches; /* struct arctally_stretch_record */
    struct table options;   /* uint32_t: strings */
    struct table strings;
    uint32_t last_file;
};

void builder_init(struct builder *builder, struct zone *zone, const struct module_id *id);

/* Ranges with one name and scope are one source function. Of the ranges at one address, the first
   instrumented one is kept, or else the best symbol. `function.name` and `.file` are filled in. */
void builder_add_function(struct builder *builder, struct module_function function,
                          const char *name, const char *file, uint64_t scope);

/* Takes each entry of a symbol table in turn, and keeps the functions. `unit` is state between the
   calls, and starts at 0. */
void builder_add_symbol(struct builder *builder, const Elf64_Sym *symbol, const char *name,
                        uint64_t *unit);

/* The module file, in `zone`; its data is NULL if memory ran out. */
struct bytes builder_finish(struct builder *builder, struct zone *zone);

#endif
