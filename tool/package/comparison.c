#include "comparison.h"

#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <fnmatch.h>
#include <string.h>

const char *describe_fact(const struct fact *fact)
{
    switch (fact->kind) {
    case FACT_PACKAGE:
        return format_string("%s (a package)", fact->name);
    case FACT_FILE:
        return format_string("%s (a %s of %s)", fact->name,
                             fact->detail[0] == 'd' ? "folder" : "file", fact->package);
    case FACT_SYMBOL:
        return format_string("%s (a symbol of %s%s%s)", fact->name, fact->place,
                             fact->version[0] ? ", version " : "", fact->version);
    case FACT_NEEDED:
        return format_string("%s (a DT_NEEDED of %s)", fact->name, fact->place);
    default:
        return format_string("%s (in %s of %s)", fact->detail, fact->place, fact->package);
    }
}

/* Whether the inventory has the package and the file to which the fact belongs. */
static bool has_holder(const struct inventory *inventory, const struct fact *fact)
{
    struct fact package = {fact->package, FACT_PACKAGE, "", fact->package, "", "", false};
    struct fact file = {fact->package, FACT_FILE, "", fact->place, "", "", false};

    if (fact->kind == FACT_SYMBOL || fact->kind == FACT_NEEDED)
        return inventory_find(inventory, &file) != NULL;
    return fact->kind == FACT_PACKAGE || inventory_find(inventory, &package);
}

/* Which news is too old to ship, and what a doc-base entry is called, changes with debhelper. */
static bool is_loss(const struct fact *fact)
{
    if (fact->kind == FACT_FILE)
        return fnmatch("/usr/share/doc/*/NEWS.Debian.gz", fact->name, FNM_PATHNAME) != 0 &&
               !has_prefix(fact->name, "/usr/share/doc-base/");
    return fact->kind == FACT_PACKAGE || fact->kind == FACT_SYMBOL;
}

static const char *describe_change(const struct fact *old, const struct fact *new)
{
    if (new->kind == FACT_RELATION)
        return format_string("has %s in place of %s", describe_fact(new), old->detail);
    return format_string("%s is %s in place of %s", describe_fact(new), new->detail, old->detail);
}

struct table compare_inventories(const struct inventory *expected, const struct inventory *found,
                                 struct table *differences)
{
    struct table losses = empty_inventory().facts;

    EACH (const struct fact, fact, &expected->facts) {
        const struct fact *same = inventory_find(found, fact);
        if (same && strcmp(same->detail, fact->detail) != 0)
            add_word(differences, describe_change(fact, same));
        if (same || !has_holder(found, fact))
            continue;
        if (is_loss(fact))
            add_record(&losses, fact);
        else
            add_formatted(differences, "drops %s", describe_fact(fact));
    }
    EACH (const struct fact, fact, &found->facts)
        if (!inventory_find(expected, fact) && has_holder(expected, fact))
            add_formatted(differences, "adds %s", describe_fact(fact));
    return losses;
}
