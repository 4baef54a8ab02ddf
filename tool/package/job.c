#include "job.h"

#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <fnmatch.h>

struct outcome empty_outcome(void)
{
    return (struct outcome){.packages = word_list(),
                            .losses = word_list(),
                            .differences = word_list(),
                            .remarks = word_list()};
}

char *output_path(const struct rebuild *job, const char *suffix)
{
    return format_string("%s/%s%s", job->options->output, job->name, suffix);
}

char *shown_path(const struct rebuild *job, const char *suffix)
{
    return format_string("%s/%s%s", job->options->output_as_given, job->name, suffix);
}

const char *log_suffix(const struct rebuild *job)
{
    return job->is_plain ? ".plain.log" : ".log";
}

char *work_path(const struct rebuild *job, const char *name)
{
    return format_string("%s/%s", job->work, name);
}

bool is_rpm(const struct rebuild *job)
{
    return job->kind == SPEC_FOLDER || job->kind == SOURCE_RPM;
}

bool is_binary_only(const struct rebuild *job)
{
    return job->kind == ARCHIVE_PACKAGE;
}

bool skips_tests(const struct rebuild *job)
{
    return job->options->skips_tests || has_word(&job->options->untested, job->name);
}

bool profiles_tests(const struct rebuild *job)
{
    return job->options->profiles_tests && !job->is_plain && !skips_tests(job);
}

bool is_accepted(const struct rebuild_options *options, const char *loss)
{
    EACH (const char *, pattern, &options->accepted)
        if (fnmatch(format_string("%s (a *)", *pattern), loss, 0) == 0)
            return true;
    return false;
}

const char *first_refused_loss(const struct rebuild_options *options, const struct outcome *outcome)
{
    EACH (const char *, loss, &outcome->losses)
        if (!is_accepted(options, *loss))
            return *loss;
    return NULL;
}
