/* A process that can't reach the profile gets its arena's file from the keeper, which takes one end
   of a pair of sockets out of the process and sends the file through it. */
#ifndef ARCTALLY_RUNTIME_GIVEN_FILE_H
#define ARCTALLY_RUNTIME_GIVEN_FILE_H

/* Returns a descriptor, or an error. */
int ask_for_file(void);
/* Readers see the file only once the keeper has named it after the arena in it. */
void await_name_of_file(void);

#endif
