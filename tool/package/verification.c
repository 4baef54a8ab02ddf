#include "verification.h"

#include "archive.h"
#include "builder.h"
#include "files.h"
#include "inventory.h"
#include "packager.h"
#include "signals.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <fnmatch.h>
#include <string.h>

/* The fact's name and then, in brackets, what it is: "inflate (a symbol of /lib/libz.so.1)". */
static const char *describe_fact(const struct fact *fact)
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

/* Returns the packages, files and symbols that only `expected` has, as a LIST of struct fact. Adds
   all other differences to `differences`, in words. What a missing package or file would have held
   is not named again. */
static struct table compare_inventories(const struct inventory *expected,
                                        const struct inventory *found, struct table *differences)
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

static bool take_stock(struct rebuild *job, const struct table *packages, bool are_rebuilt,
                       struct inventory *inventory)
{
    const char *folder = work_path(job, "unpacked");

    *inventory = empty_inventory();
    EACH (const char *, package, packages) {
        if (!make_folder(job, folder) || !job->packager->unpack(job, *package, folder) ||
            !inventory_add(job, inventory, *package, folder, are_rebuilt ? &job->outcome : NULL))
            return false;
        remove_tree(folder);
    }
    inventory_close(inventory);
    return true;
}

bool survey_archive(struct rebuild *job, struct inventory *expected)
{
    struct table packages = word_list();

    if (!is_rpm(job)) {
        struct table profiles = build_profiles(job);
        packages = archive_counterparts(job, &profiles, work_path(job, "archive"));
    }
    return take_stock(job, &packages, false, expected);
}

bool has_no_code(const struct rebuild *job, const struct inventory *expected)
{
    if (expected->facts.count)
        return !expected->has_code;
    EACH (const struct archive_package, package, &job->debian.archive)
        if (strcmp(package->architecture, "all") != 0)
            return false;
    return job->debian.archive.count > 0;
}

/* Returns false if there is no plain build to go by. */
static bool survey_plain_build(struct rebuild *job, struct inventory *plain)
{
    struct table packages;

    return build_plain(job, &packages) == PLAIN_PASSES && take_stock(job, &packages, false, plain);
}

static bool has_refused_loss(const struct rebuild *job, const struct table *losses)
{
    EACH (const struct fact, loss, losses)
        if (!is_accepted(job->options, describe_fact(loss)))
            return true;
    return false;
}

/* If the plain build lacks them too, these are no losses: another compiler release emits other weak
   symbols, Doxygen names its pages by the build's path, and the user may have changed a folder's
   source on purpose. */
static bool may_be_intended(const struct rebuild *job, const struct fact *loss)
{
    return loss->is_weak || has_prefix(loss->name, "/usr/share/doc/") || job->kind == DEBIAN_FOLDER;
}

/* `plain` is NULL if there is no plain build. The losses that are our fault are put first. */
static void judge_losses(struct rebuild *job, const struct table *losses,
                         const struct inventory *plain)
{
    struct outcome *outcome = &job->outcome;
    struct table others = word_list();

    EACH (const struct fact, loss, losses) {
        const char *text = describe_fact(loss);
        if (!plain || inventory_find(plain, loss))
            add_word(&outcome->losses, text);
        else if (may_be_intended(job, loss))
            add_formatted(&outcome->differences, "drops %s, as the plain build does", text);
        else
            add_word(&others, text);
    }
    bool is_ours = first_refused_loss(job->options, outcome) != NULL;
    add_words(&outcome->losses, all_words(&others));

    size_t count = 0;
    EACH (const char *, loss, &outcome->losses)
        count += !is_accepted(job->options, *loss);
    if (count == 0)
        return;
    fail(&job->failure, "it lacks %s%s", first_refused_loss(job->options, outcome),
         count > 1 ? format_string(" and %zu more", count - 1) : "");
    if (plain)
        assign_fault(job, is_ours, is_ours ? "has it" : "lacks it too");
}

bool verify_packages(struct rebuild *job, const struct table *packages,
                     const struct inventory *expected)
{
    struct outcome *outcome = &job->outcome;
    struct inventory found;
    struct inventory plain;
    bool has_plain = false;

    if (!take_stock(job, packages, true, &found))
        return false;
    if (outcome->binaries == 0)
        return fail(&job->failure, "its packages hold no compiled program or library");
    if (outcome->instrumented == 0)
        return fail(&job->failure, "nothing in it is instrumented; is it built with GCC?");

    if (expected->facts.count) {
        outcome->compared_with = "archive";
    } else if (job->kind == ARCHIVE_PACKAGE) {
        has_plain = survey_plain_build(job, &plain);
        if (!has_plain)
            return fail(&job->failure,
                        "neither the archive nor a plain build gave packages to compare it with");
        outcome->compared_with = "plain build";
        expected = &plain;
    } else {
        return true;
    }
    struct table losses = compare_inventories(expected, &found, &outcome->differences);
    if (!has_plain && has_refused_loss(job, &losses))
        has_plain = survey_plain_build(job, &plain);
    judge_losses(job, &losses, has_plain ? &plain : NULL);
    return !interruption();
}
