#include "versions.h"

#include "lib/base/text.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* dpkg puts letters before all signs but the tilde, so this is below whatever an archive adds:
   build1, ubuntu0.1, +b1, +deb12u1, +esm1, +nmu1 and .1. */
#define SUFFIX "arctally1"
/* Debian's updates all add a sign, and this is below them. It is what earlier releases of arctally
   gave every package, so a new rebuild replaces theirs. It is above +b1, and all that Ubuntu adds
   with a letter. */
#define STABLE_SUFFIX "+b+" SUFFIX
/* After a letter, the suffix would lengthen the word, and pass 1.0a1 and 1.0+dfsg1. */
#define SUFFIX_AFTER_LETTER "0" SUFFIX

const char *rebuilt_version(const char *source_version, unsigned long binary_upload,
                            bool is_debian_stable)
{
    if (binary_upload)
        return format_string("%s+b%lu" SUFFIX, source_version, binary_upload);
    if (!isdigit((unsigned char)source_version[strlen(source_version) - 1]))
        return format_string("%s" SUFFIX_AFTER_LETTER, source_version);
    return format_string("%s%s", source_version, is_debian_stable ? STABLE_SUFFIX : SUFFIX);
}

/* What stays of SUFFIX_AFTER_LETTER is a zero, and dpkg takes 1.0a0 and 1.0a for equal. */
const char *original_version(const char *version, const char *custom_suffix)
{
    for (const char *const *suffix = WORDS(STABLE_SUFFIX, SUFFIX, custom_suffix); *suffix; suffix++)
        if (has_suffix(version, *suffix))
            return format_string("%.*s", (int)(strlen(version) - strlen(*suffix)), version);
    return version;
}

bool is_rebuilt_version(const char *version, const char *custom_suffix)
{
    return original_version(version, custom_suffix) != version;
}

unsigned long binary_upload_of(const char *version)
{
    const char *last = strrchr(version, '+');
    char *end = NULL;

    if (!last || last[1] != 'b' || !isdigit((unsigned char)last[2]))
        return 0;
    unsigned long number = strtoul(last + 2, &end, 10);
    return *end ? 0 : number;
}

bool is_later_version(const char *version, const char *other)
{
    return command_output(WORDS("dpkg", "--compare-versions", "--", version, "gt", other)) != NULL;
}
