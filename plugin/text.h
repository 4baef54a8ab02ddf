// What std::string lacks in the C++ that GCC's headers need.
#ifndef ARCTALLY_PLUGIN_TEXT_H
#define ARCTALLY_PLUGIN_TEXT_H

#include "gcc.h"

inline bool starts_with(const std::string &text, const char *prefix)
{
    return text.rfind(prefix, 0) == 0;
}

#endif
