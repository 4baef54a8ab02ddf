/* One source package on its way through `arctally rebuild`. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_JOB_H
#define ARCTALLY_TOOL_BUILD_REBUILD_JOB_H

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

/* The absolute path OUTPUT/NAME, followed by `suffix`. */
char *output_path(const struct rebuild *job, const char *suffix);
/* The same path for messages, with the output folder as the user wrote it. */
char *shown_path(const struct rebuild *job, const char *suffix);

#endif
