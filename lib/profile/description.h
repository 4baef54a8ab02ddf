/* A module's functions, call sites and imports: what turns its addresses and counters into names.
 */
#ifndef ARCTALLY_LIB_PROFILE_DESCRIPTION_H
#define ARCTALLY_LIB_PROFILE_DESCRIPTION_H

#include "lib/layout/abi.h"
#include "tables_file.h"

/* A checked view of a module file: every index and string offset in it is in range. */
struct description {
    struct bytes file;
    const struct module_info *info;
    const struct module_function *functions;
    const struct module_site *sites;
    const struct module_import *imports;
    const struct module_stub *stubs;
    const struct module_pad *pads;
    const struct arctally_flow *flows;
    const struct arctally_stretch_record *stretches;
    const uint32_t *options;
    const char *strings;
    size_t function_count, site_count, import_count, stub_count, pad_count, flow_count,
        stretch_count, option_count, strings_size;
};

/* `file` has to outlive the description. */
bool description_parse(struct zone *zone, struct description *description, struct bytes file,
                       struct failure *failure);

static inline bool is_instrumented(const struct module_function *range)
{
    return range && !(range->flags & (FUNCTION_PLAIN | ARCTALLY_OUTSIDE));
}

/* Those that the module has room for in its own image. */
static inline uint64_t own_counter_count(const struct module_info *info)
{
    return info->counter_count - info->pad_counter_count;
}

/* Each returns NULL if there is none. */
const struct module_function *function_containing(const struct description *, uint64_t address);
const struct module_site *site_at(const struct description *, uint64_t address);
const struct module_import *import_of_stub(const struct description *, uint64_t address);

enum { MODULE_ID_TEXT_SIZE = 2 * sizeof(struct module_id) + 1 };
enum { MODULE_FILE_NAME_SIZE = MODULE_ID_TEXT_SIZE + sizeof MODULE_SUFFIX };

void module_id_text(const struct module_id *id, char text[MODULE_ID_TEXT_SIZE]);
void module_file_name(const struct module_id *id, char name[MODULE_FILE_NAME_SIZE]);

/* Puts the module's file into a profile directory. The second leaves one that is there. */
int description_write(const struct description *description, int directory);
int description_store(const struct description *description, int directory);

#endif
