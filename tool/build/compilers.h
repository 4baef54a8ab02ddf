/* The GCC drivers that a build is likely to call: those on PATH, those that CC, CXX and FC name,
   and the one that arctally was built for. */
#ifndef ARCTALLY_TOOL_BUILD_COMPILERS_H
#define ARCTALLY_TOOL_BUILD_COMPILERS_H

#include "lib/base/table.h"

#include <stdbool.h>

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
    bool is_first; /* of its installation */
};

extern const char *const compiler_variables[3];

/* A LIST of struct driver. Those of one installation point to one `struct gcc`. */
struct table find_compilers(void);
/* What the driver prints for one option, or NULL. */
char *ask_driver(const char *driver, const char *option);

#endif
