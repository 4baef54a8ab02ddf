#include "verification.h"

#include "archive.h"
#include "builder.h"
#include "comparison.h"
#include "deb.h"
#include "files.h"
#include "packager.h"
#include "signals.h"
#include "tool/util/memory.h"

#include <string.h>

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
