#include "companions.h"

#include "archive.h"
#include "step.h"
#include "tool/distro/stanza.h"
#include "tool/util/memory.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One package as it is being changed. */
struct fitting {
    struct rebuild *job;
    const struct table *built; /* const char *: the names of all that were rebuilt */
    const struct archive_package *original;
    bool has_changed;
};

static const char *const needs[] = {"Pre-Depends", "Depends", "Recommends", NULL};

static const char *qualified_name(const struct archive_package *package)
{
    return format_string("%s:%s", package->name, package->architecture);
}

/* A line of `apt-cache showpkg` such as "  PACKAGE,TARGET VERSION" does not say how they compare.
 */
static struct table packages_naming(const struct fitting *fitting)
{
    const struct archive_package *original = fitting->original;
    struct table lines =
        split_text(archive_query(fitting->job, "showpkg", WORDS(qualified_name(original))), "\n");
    struct table names = word_list();

    EACH (const char *, line, &lines) {
        const char *name = text_before(*line, ",");
        if (!strchr(name, ' ') && has_suffix(*line, format_string(" %s", original->version)) &&
            !has_word(fitting->built, read_relation(name).name))
            add_word(&names, name);
    }
    return names;
}

static void find_strict_need(struct relation *relation, void *context)
{
    struct fitting *fitting = context;

    fitting->has_changed |=
        strcmp(relation->name, fitting->original->name) == 0 &&
        strcmp(relation->version, fitting->original->version) == 0 &&
        (strcmp(relation->comparison, "=") == 0 || strcmp(relation->comparison, "<=") == 0);
}

/* Whether a package that was not rebuilt accepts no later version than the archive's. */
static bool is_needed_at_old_version(struct fitting search)
{
    struct table names = packages_naming(&search);
    struct table stanzas =
        split_stanzas(names.count ? archive_query(search.job, "show", all_words(&names)) : NULL);

    search.has_changed = false;
    EACH (const char *, stanza, &stanzas)
        for (const char *const *field = needs; *field; field++)
            changed_relations(stanza_field(*stanza, *field), find_strict_need, &search);
    return search.has_changed;
}

/* A package that provides its own old version satisfies those that ask for that one. */
static const char *providing_old_version(struct fitting *fitting, const char *control)
{
    const char *others = stanza_field(control, "Provides");

    if (!is_needed_at_old_version(*fitting))
        return control;
    fitting->has_changed = true;
    return with_field(control, "Provides",
                      format_string("%s%s%s (= %s)", others, others[0] ? ", " : "",
                                    fitting->original->name, fitting->original->version));
}

/* Some packages ask for their own version of a companion, which only the archive's version has. */
static void ask_for_archive_version(struct relation *relation, void *context)
{
    struct fitting *fitting = context;
    const struct rebuild *job = fitting->job;
    const struct archive_package *companion = archive_find(job, relation->name, "all");

    if (!companion)
        companion = archive_find(job, relation->name, job->debian.architecture);
    if (companion && !has_word(fitting->built, relation->name) &&
        strcmp(relation->version, job->outcome.version) == 0 && strchr(relation->comparison, '=')) {
        relation->version = companion->version;
        fitting->has_changed = true;
    }
}

/* A twin's siblings get the new version if they are twins too, or serve all architectures. */
static void ask_for_new_version(struct relation *relation, void *context)
{
    struct fitting *fitting = context;
    const struct archive_package *sibling =
        archive_find(fitting->job, relation->name, fitting->original->architecture);

    if (sibling && has_word(fitting->built, sibling->name) &&
        strcmp(relation->version, sibling->version) == 0 &&
        strcmp(relation->comparison, "=") == 0 &&
        (strcmp(sibling->multi_arch, "same") == 0 || strcmp(sibling->multi_arch, "foreign") == 0 ||
         relation->qualifier[0]))
        relation->version = fitting->job->outcome.version;
}

static const char *with_needs_changed(struct fitting *fitting, const char *control,
                                      void (*change)(struct relation *, void *))
{
    for (const char *const *field = needs; *field; field++)
        if (stanza_field(control, *field)[0])
            control = with_field(control, *field,
                                 changed_relations(stanza_field(control, *field), change, fitting));
    return control;
}

/* Without root, only fakeroot keeps the files' owners between unpacking and packing. */
static bool run_dpkg_deb(struct rebuild *job, const char *action, const char *from, const char *to)
{
    const char *owners = work_path(job, "fitting/owners");
    struct table words = word_list();

    if (geteuid() != 0)
        add_words(&words, WORDS("fakeroot", "-i", owners, "-s", owners, "--"));
    add_words(&words, WORDS("dpkg-deb", action, from, to));
    return RUN(job, all_words(&words), .title = "dpkg-deb");
}

static bool unpack_with_control(struct rebuild *job, const char *package, const char *control)
{
    remove_tree(work_path(job, "fitting"));
    return make_folder(job, work_path(job, "fitting")) &&
           write_text(job, work_path(job, "fitting/owners"), "") &&
           run_dpkg_deb(job, "--raw-extract", package, work_path(job, "fitting/tree")) &&
           write_with_mode(job, work_path(job, "fitting/tree/DEBIAN/control"),
                           format_string("%s\n", control), 0644);
}

/* dpkg wants a file that two architectures share to be the same in both. No link is followed. */
static bool take_shared_files(struct rebuild *job, const char *native)
{
    char *from = work_path(job, "fitting/native");

    if (!run_dpkg_deb(job, "--extract", native, from))
        return false;
    struct table files = files_under(from, true);
    EACH (const char *, file, &files) {
        const char *path = format_string("%s/fitting/tree%s", job->work, *file);
        const char *folder = dirname(format_string("%s", path));
        const char *real_folder = realpath(folder, NULL);
        struct stat status;
        if (real_folder && strcmp(real_folder, folder) == 0 && lstat(path, &status) == 0)
            rename(format_string("%s%s", from, *file), path);
    }
    /* dpkg works the sums out itself if a package has none. */
    unlink(work_path(job, "fitting/tree/DEBIAN/md5sums"));
    return true;
}

/* dpkg installs two architectures of a package together only if their versions are equal. Returns
   the new package's path, or NULL. */
static const char *make_twin(struct fitting *fitting, const char *native)
{
    struct rebuild *job = fitting->job;
    const struct archive_package *twin = fitting->original;
    const char *version = job->outcome.version;
    const char *epoch_end = strchr(version, ':');
    const char *path =
        work_path(job, format_string("%s_%s_%s.deb", twin->name,
                                     epoch_end ? epoch_end + 1 : version, twin->architecture));

    remove_tree(work_path(job, "twin"));
    const char *plain = archive_download(job, twin, work_path(job, "twin"));
    const char *control = plain ? OUTPUT_OF(job, WORDS("dpkg-deb", "--field", plain)) : NULL;
    if (!control)
        return NULL;
    control = with_field(control, "Version", version);
    control = with_field(control, "Source",
                         format_string("%s (%s)", job->debian.name, job->debian.version));
    control =
        providing_old_version(fitting, with_needs_changed(fitting, control, ask_for_new_version));
    add_formatted(&job->outcome.remarks,
                  "%s is the archive's plain package, with the new version so that it "
                  "installs beside the rebuilt one",
                  qualified_name(twin));
    return unpack_with_control(job, plain, control) && take_shared_files(job, native) &&
                   run_dpkg_deb(job, "--build", work_path(job, "fitting/tree"), path)
               ? path
               : NULL;
}

static bool add_twins(struct fitting fitting, const char *native, struct table *packages)
{
    const struct archive_package *original = fitting.original;

    EACH (const struct archive_package, other, &fitting.job->debian.archive) {
        if (other == original || strcmp(other->name, original->name) != 0 ||
            strcmp(other->multi_arch, "same") != 0)
            continue;
        fitting.original = other;
        const char *twin = make_twin(&fitting, native);
        if (!twin)
            return false;
        add_word(packages, twin);
    }
    return true;
}

static bool fit_package(struct fitting fitting, const char *package)
{
    struct rebuild *job = fitting.job;
    const char *control = OUTPUT_OF(job, WORDS("dpkg-deb", "--field", package));

    if (!control)
        return false;
    control = providing_old_version(&fitting,
                                    with_needs_changed(&fitting, control, ask_for_archive_version));
    return !fitting.has_changed ||
           (unpack_with_control(job, package, control) &&
            run_dpkg_deb(job, "--build", work_path(job, "fitting/tree"), package));
}

static const char *name_of_package(const char *path)
{
    return text_before(base_name(path), "_");
}

bool fit_to_companions(struct rebuild *job, struct table *packages)
{
    const char *const *paths = all_words(packages);
    struct table built = word_list();

    for (const char *const *path = paths; *path; path++)
        add_word(&built, name_of_package(*path));
    for (const char *const *path = paths; job->debian.archive.count && *path; path++) {
        struct fitting fitting = {
            job, &built, archive_find(job, name_of_package(*path), job->debian.architecture),
            false};
        if (fitting.original && has_suffix(*path, ".deb") &&
            !(fit_package(fitting, *path) && add_twins(fitting, *path, packages)))
            return false;
    }
    return true;
}
