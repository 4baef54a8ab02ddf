/* What a set of Debian packages offers and needs, as facts that can be compared. */
#ifndef ARCTALLY_TOOL_PACKAGE_INVENTORY_H
#define ARCTALLY_TOOL_PACKAGE_INVENTORY_H

#include "job.h"

enum fact_kind { FACT_PACKAGE, FACT_FILE, FACT_SYMBOL, FACT_NEEDED, FACT_RELATION };

/* All before `detail` says which fact it is. Texts that don't apply are "". */
struct fact {
    const char *package;
    enum fact_kind kind;
    const char *place; /* the file that has the symbol or needs the library; a relation's field */
    const char *name;
    const char *version; /* of a symbol */
    const char *detail;  /* a file's mode, owner and target; a relation in full */
    bool is_weak;        /* a symbol that a compiler may emit or not, as it likes */
};

struct inventory {
    struct table facts; /* struct fact */
    bool has_code;
};

struct inventory empty_inventory(void);
/* Adds the facts of a package that has been unpacked in `folder`. Debug packages and those for the
   installer add none, since the archive's lists do not have them. Unless `outcome` is NULL, it
   gets the number of binaries, and a remark for each file that has a fault. */
bool inventory_add(struct rebuild *job, struct inventory *inventory, const char *package,
                   const char *folder, struct outcome *outcome);
/* Sorts the facts. Call it after the last package, and before inventory_find. */
void inventory_close(struct inventory *inventory);
/* The inventory's fact that is the same one as `wanted`, or NULL. */
const struct fact *inventory_find(const struct inventory *inventory, const struct fact *wanted);

#endif
