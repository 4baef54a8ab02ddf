#include "ownership.h"

#include "debian_packages.h"
#include "tool/util/capture.h"
#include "tool/util/word_list.h"

#include <stdlib.h>
#include <unistd.h>

/* Where rpm is not the package manager, a query would create a database in the user's home. */
static bool rpm_owns(const char *path)
{
    const char *database = command_output(WORDS("rpm", "--eval", "%{_dbpath}"));

    return database && access(database, F_OK) == 0 &&
           command_output(WORDS("rpm", "--query", "--file", path));
}

/* An answer takes a tenth of a second, and `top` and `snap` ask again at each reading. */
bool is_packaged(const char *path)
{
    static struct table packaged, others;
    char *real = realpath(path, NULL);

    if (!packaged.zone) {
        packaged = word_list();
        others = word_list();
    }
    if (!real)
        return false;
    bool is_owned = has_word(&packaged, real);
    if (is_owned || has_word(&others, real)) {
        free(real);
        return is_owned;
    }
    is_owned = source_package_of(real) || rpm_owns(real) ||
               command_output(WORDS("pacman", "--query", "--owns", real));
    add_word(is_owned ? &packaged : &others, real);
    return is_owned;
}
