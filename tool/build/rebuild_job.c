#include "rebuild_job.h"

#include "tool/util/memory.h"

char *output_path(const struct rebuild *job, const char *suffix)
{
    return format_string("%s/%s%s", job->options->output, job->name, suffix);
}

char *shown_path(const struct rebuild *job, const char *suffix)
{
    return format_string("%s/%s%s", job->options->output_as_given, job->name, suffix);
}
