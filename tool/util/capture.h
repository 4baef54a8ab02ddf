/* The whole text of a small file, or of what a command prints. */
#ifndef ARCTALLY_TOOL_UTIL_CAPTURE_H
#define ARCTALLY_TOOL_UTIL_CAPTURE_H

/* Returns the text up to the first zero byte, or NULL with errno set if the file can't be read. */
char *file_text(const char *path);

/* Returns the output without its last line end, or NULL if the command fails. What it prints to
   standard error is dropped. */
char *command_output(const char *const *command);

#endif
