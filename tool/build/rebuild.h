/* One source package on its way through `arctally rebuild`. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_H
#define ARCTALLY_TOOL_BUILD_REBUILD_H

#include "instrumentation.h"
#include "lib/base/table.h"
#include "lib/base/text.h"

struct rebuild_options {
    const char *output; /* absolute */
    const char *output_as_given;
    const char *suffix; /* NULL for the packager's own */
    struct instrumentation instrumentation;
    bool installs_dependencies, ignores_dependencies;
    bool skips_tests, profiles_tests, uses_lto;
    bool is_forced, keeps_work;
};

enum source_kind { ARCHIVE_PACKAGE, DEBIAN_FOLDER, DSC_FILE, SPEC_FOLDER, SOURCE_RPM };

/* What a later run needs in order to report a package without building it again. */
struct outcome {
    const char *version;
    uint64_t binaries, instrumented, cpu_ms;
    struct table packages; /* const char *: names of files in the output folder */
    struct table remarks;  /* const char * */
};

struct rebuild {
    const struct rebuild_options *options;
    const char *argument;
    const char *name; /* of its files in the output folder */
    enum source_kind kind;
    const char *source; /* an absolute path, or what apt is asked for */
    const char *work;   /* absolute, and with no character that a build would trip over */
    const char *recipe; /* the copy: a Debian source tree, or a spec file */
    int log;
    struct outcome outcome;
    bool is_done, was_done_earlier;
    struct failure failure;
};

/* The steps that differ between Debian and RPM. Each leaves its reason in the job's `failure`. */
struct packager {
    /* Sets `recipe`. */
    bool (*copy_source)(struct rebuild *);
    /* Sets the outcome's version. */
    bool (*add_suffix)(struct rebuild *);
    /* Sets `missing` to a list in words, or to NULL. */
    bool (*find_missing)(struct rebuild *, const char **missing);
    bool (*install_missing)(struct rebuild *);
    /* Adds to two LISTs of const char *: the command, and the changes to its environment. */
    bool (*plan_build)(struct rebuild *, struct table *words, struct table *environment);
    bool (*unpack)(struct rebuild *, const char *package, const char *folder);
    const char *built_packages; /* a pattern for glob, under `work` */
};

extern const struct packager debian_packager, rpm_packager;

/* Works out `kind`, `source` and `name` from the argument. `name` is set even on failure. */
bool rebuild_identify(struct rebuild *job);
/* Copies the source folder to `target`, but for the output folder. */
bool rebuild_copy_folder(struct rebuild *job, const char *target);

/* All the other steps. */
bool rebuild_package(struct rebuild *job);

/* OUTPUT/NAME followed by `suffix`; and the same as the user would write it. */
char *output_path(const struct rebuild *job, const char *suffix);
char *shown_path(const struct rebuild *job, const char *suffix);

#endif
