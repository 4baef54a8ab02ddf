/* One source package on its way through `arctally rebuild`. */
#ifndef ARCTALLY_TOOL_PACKAGE_JOB_H
#define ARCTALLY_TOOL_PACKAGE_JOB_H

#include "lib/base/table.h"
#include "lib/base/text.h"
#include "tool/build/instrumentation.h"

struct rebuild_options {
    const char *command; /* the path of arctally itself */
    const char *output;  /* absolute */
    const char *output_as_given;
    const char *suffix; /* NULL for the packager's own */
    const char *chroot; /* NULL for the one that sbuild chooses */
    struct instrumentation instrumentation;
    struct table accepted; /* const char *: patterns for what a package may lack */
    struct table untested; /* const char *: sources whose tests are skipped */
    uint64_t timeout_ms;   /* 0 for none */
    size_t parallel_sources;
    bool installs_dependencies, ignores_dependencies;
    bool skips_tests, profiles_tests, uses_lto, uses_sbuild;
    bool is_forced, keeps_work;
};

enum source_kind { ARCHIVE_PACKAGE, DEBIAN_FOLDER, DSC_FILE, SPEC_FOLDER, SOURCE_RPM };

enum result { NOT_STARTED, BUILT, BUILT_EARLIER, SKIPPED, FAILED, INTERRUPTED, RESULTS };

/* All that is reported of a source. Texts are NULL where they are not known. */
struct outcome {
    uint64_t result;    /* an enum result */
    const char *reason; /* why it failed or was skipped */
    const char *fault;  /* "arctally" or "elsewhere", if a plain build has shown which */
    const char *version;
    const char *compared_with; /* "archive" or "plain build" */
    uint64_t binaries, instrumented, cpu_ms;
    /* LISTs of const char *. */
    struct table packages;    /* names of files in the output folder */
    struct table losses;      /* each is "NAME (a KIND...)" */
    struct table differences; /* those that fail nothing */
    struct table remarks;
};

/* What is learnt of a Debian source on the way. */
struct debian_source {
    const char *dsc;
    const char *name, *version; /* without the suffix */
    const char *changelog_entry;
    const char *architecture;    /* the machine's */
    unsigned long binary_upload; /* the highest N of its packages that end in +bN, or 0 */
    struct table archive;        /* struct archive_package: what the archive has built from it */
};

struct rebuild {
    const struct rebuild_options *options;
    const struct packager *packager;
    const char *argument;
    const char *name; /* of its files in the output folder */
    enum source_kind kind;
    bool is_selected;   /* a list or a program led to it, and `source` is a source package's name */
    bool is_plain;      /* it is the build without arctally, which shows whose a fault is */
    const char *source; /* an absolute path, or what apt is asked for */
    const char *work;   /* absolute, and with no character that a build would trip over */
    const char *recipe; /* the copy: a Debian source tree, or a spec file */
    struct debian_source debian;
    uint64_t key; /* from resume_key */
    int log;
    bool has_timed_out, has_plain_log;
    struct outcome outcome;
    struct failure failure;
};

struct outcome empty_outcome(void);

/* The absolute path OUTPUT/NAME, followed by `suffix`. */
char *output_path(const struct rebuild *job, const char *suffix);
/* The same path for messages, with the output folder as the user wrote it. */
char *shown_path(const struct rebuild *job, const char *suffix);
const char *log_suffix(const struct rebuild *job);
char *work_path(const struct rebuild *job, const char *name);

bool is_rpm(const struct rebuild *job);
/* The archive has this source's architecture-independent packages already. They hold no code, and
   often need far more to build than all the rest. */
bool is_binary_only(const struct rebuild *job);
bool skips_tests(const struct rebuild *job);
bool profiles_tests(const struct rebuild *job);
bool is_accepted(const struct rebuild_options *options, const char *loss);
/* The first of the outcome's losses that the user has not accepted, or NULL. */
const char *first_refused_loss(const struct rebuild_options *options,
                               const struct outcome *outcome);

#endif
