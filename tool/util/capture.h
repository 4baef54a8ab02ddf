/* The whole text of a small file, or of what a command prints. */
#ifndef ARCTALLY_TOOL_UTIL_CAPTURE_H
#define ARCTALLY_TOOL_UTIL_CAPTURE_H

/* Up to its first zero byte. NULL, with errno set, if it can't be read. */
char *file_text(const char *path);

/* Without its last line end. NULL if the command fails; its messages are dropped. */
char *command_output(const char *const *command);

#endif
