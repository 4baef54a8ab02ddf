/* The GCC drivers that a build is likely to call: those on PATH, those that CC, CXX and FC name,
   and the one that arctally was built for. */
#ifndef ARCTALLY_TOOL_BUILD_COMPILERS_H
#define ARCTALLY_TOOL_BUILD_COMPILERS_H

#include <stdbool.h>
#include <stddef.h>

/* One installation of GCC. Its drivers for C, C++ and Fortran share it. */
struct gcc {
    const char *driver;
    const char *target;  /* a triplet */
    const char *version; /* in full */
    const char *folder;  /* TRIPLET/VERSION, which it tries under each directory that it searches */
    const char *home;    /* the directory of its own files */
};

struct driver {
    const char *path;
    const char *file; /* with links followed */
    const struct gcc *gcc;
};

struct compilers {
    struct driver *drivers;
    size_t count;
};

extern const char *const compiler_variables[3];

/* The drivers of one installation point to one `struct gcc`. */
struct compilers find_compilers(void);

#endif
