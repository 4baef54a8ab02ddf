/* A private folder for files that don't outlast the command. */
#ifndef ARCTALLY_TOOL_UTIL_TEMPORARY_H
#define ARCTALLY_TOOL_UTIL_TEMPORARY_H

/* Makes it in $TMPDIR or /tmp, or ends the program. The caller removes it. */
char *make_temporary_folder(const char *purpose);

#endif
