/* Looks at what a rebuilt package holds. */
#ifndef ARCTALLY_TOOL_PACKAGE_CONTENTS_H
#define ARCTALLY_TOOL_PACKAGE_CONTENTS_H

#include "job.h"

#include <libelf.h>

/* What is known of a program, a library or a static archive. */
struct contents {
    bool has_code, has_records, has_origins, is_dormant;
};

/* Takes in an ELF file, or a member of an archive. */
void read_object(Elf *elf, bool is_member, struct contents *contents);
/* Counts the file in the outcome, if it has code. Says why it can't be profiled, or that it would
   pass arctally's flags on to other builds; or returns NULL. */
const char *file_fault(Elf *file, const struct contents *contents, struct outcome *outcome);

#endif
