/* How GCC names its copies of a function. */
#ifndef ARCTALLY_LIB_LAYOUT_NAMES_H
#define ARCTALLY_LIB_LAYOUT_NAMES_H

#include <stddef.h>
#include <string.h>

/* The length of `symbol` without clone suffixes: 1 for "f.isra.0", all of "f._omp_fn.0". */
static inline size_t arctally_source_name_length(const char *symbol)
{
    static const char suffixes[][12] = {"isra",     "part",  "cold",      "constprop",
                                        "lto_priv", "clone", "localalias"};

    for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; dot != symbol && i < sizeof suffixes / sizeof suffixes[0]; i++) {
            size_t length = strlen(suffixes[i]);
            if (strncmp(dot + 1, suffixes[i], length) == 0 &&
                (dot[1 + length] == '.' || dot[1 + length] == '\0'))
                return (size_t)(dot - symbol);
        }
    return strlen(symbol);
}

/* The length of `name` without the number that GCC gives a nested function, as in "inner.0". */
static inline size_t arctally_unnumbered_length(const char *name)
{
    const char *dot = strchr(name, '.');
    if (!dot || dot == name || !dot[1])
        return strlen(name);
    for (const char *digit = dot + 1; *digit; digit++)
        if (*digit < '0' || *digit > '9')
            return strlen(name);
    return (size_t)(dot - name);
}

#endif
