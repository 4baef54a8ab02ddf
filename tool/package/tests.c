#include "tests.h"

#include "lib/base/permissions.h"
#include "lib/base/system.h"
#include "lib/layout/format.h"
#include "step.h"
#include "tool/util/memory.h"
#include "tool/util/words.h"

#include <stdlib.h>

/* Through MAKEFILES, every make reads this first. It takes its own name out of MAKEFILE_LIST, since
 * makefiles use that list to find their own folder. */
static const char makefile[] =
    "MAKEFILE_LIST := $(filter-out $(lastword $(MAKEFILE_LIST)),$(MAKEFILE_LIST))\n"
    "ifneq (,$(filter check test tests override_dh_auto_test% execute_before_dh_auto_test% "
    "execute_after_dh_auto_test%,$(MAKECMDGOALS)))\n"
    "export ARCTALLY_DIR := $(" TESTS_VARIABLE ")\n"
    "endif\n";

static const char wrapper[] =
    "#!/bin/sh\n" BEGIN_TESTS_IN_SHELL "exec \"$ARCTALLY_DH_AUTO_TEST\" \"$@\"\n";

static bool mark_debian_tests(struct rebuild *job, struct table *environment)
{
    const char *folder = work_path(job, "hooks");
    const char *hook = format_string("%s/tests.mk", folder);
    const char *dh_auto_test = program_on_path("dh_auto_test");
    const char *others = getenv("MAKEFILES");

    add_formatted(environment, "MAKEFILES=%s %s", hook, others ? others : "");
    if (!make_folder(job, folder) || !write_text(job, hook, makefile))
        return false;
    if (!dh_auto_test)
        return true;
    add_formatted(environment, "ARCTALLY_DH_AUTO_TEST=%s", dh_auto_test);
    add_formatted(environment, "PATH=%s:%s", folder, getenv("PATH"));
    return write_with_mode(job, format_string("%s/dh_auto_test", folder), wrapper, 0777);
}

/* A profile that will replace an earlier build's has that one's permissions from the start. */
static const char *profile_path(const struct rebuild *job, const char *name)
{
    const char *path = work_path(job, name);
    int earlier = open_at(AT_FDCWD, output_path(job, format_string(".%s", name)),
                          O_RDONLY | O_DIRECTORY | O_NOFOLLOW);

    if (earlier >= 0)
        close_file(create_directory_like(path, earlier, NULL));
    close_file(earlier);
    return path;
}

bool tests_prepare(struct rebuild *job, struct table *environment)
{
    add_formatted(environment, "ARCTALLY_DIR=%s", profile_path(job, "build.data"));
    add_formatted(environment, TESTS_VARIABLE "=%s", profile_path(job, "tests.data"));
    /* Each process would otherwise read the whole profile as it ends. */
    add_word(environment, "ARCTALLY_CLASSIC=off");
    /* A test may change to a user who can't write the profile, and compare what it prints. */
    add_word(environment, "ARCTALLY_MESSAGES=off");
    return is_rpm(job) || mark_debian_tests(job, environment);
}

static bool has_profile(const struct rebuild *job, const char *name)
{
    return files_matching(job->work, format_string("%s/*" MODULE_SUFFIX, name)).count > 0;
}

static bool keep(struct rebuild *job, const char *name, const char *remark)
{
    const char *suffix = format_string(".%s", name);

    add_formatted(&job->outcome.remarks, "%s %s", remark, shown_path(job, suffix));
    return RUN(job, WORDS("mv", "--no-target-directory", name, output_path(job, suffix)));
}

bool tests_keep_profile(struct rebuild *job)
{
    remove_tree(output_path(job, ".tests.data"));
    remove_tree(output_path(job, ".build.data"));
    if (has_profile(job, "tests.data"))
        return keep(job, "tests.data", "the profile of its tests is");
    if (has_profile(job, "build.data"))
        return keep(job, "build.data",
                    "no test step ran instrumented code; the profile of the whole build is");
    add_word(&job->outcome.remarks, "no profile, since its build ran no instrumented code");
    return true;
}
