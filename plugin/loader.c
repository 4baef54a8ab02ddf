/* The plugin that users name. It loads the real one for whichever GCC is running it, so that one
   flag serves every compiler. It links against nothing that differs between GCC releases: the real
   plugin, given to the wrong GCC, would fail to load before it could explain. */
#include "arctally-version.h"
#include "build_note.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The leading members of two structures in GCC's plugin.h, the same since GCC 4.5. */
struct plugin_name_args {
    char *base_name;
    const char *full_name;
};

struct plugin_gcc_version {
    const char *basever;
};

typedef int plugin_entry(struct plugin_name_args *, struct plugin_gcc_version *);

void gcc_error(const char *format, ...) __asm__("_Z5errorPKcz");
plugin_entry plugin_init;

int plugin_is_GPL_compatible;
/* Compiler caches hash this file alone, so it has to change when the real plugin does. */
__attribute__((used)) static const char build_stamp[] = ARCTALLY_VERSION " " PLUGIN_CHECKSUM;

static const char *compiler_target(void)
{
    if (dlsym(RTLD_DEFAULT, "ix86_tune"))
        return "x86_64";
    if (dlsym(RTLD_DEFAULT, "aarch64_tune"))
        return "aarch64";
    return "an unsupported target";
}

static void explain_mismatch(const char *directory, const char *version)
{
    char pattern[PATH_MAX + 16];
    char installed[512] = "";
    glob_t found;

    snprintf(pattern, sizeof pattern, "%s/*/gcc-*.so", directory);
    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *name = found.gl_pathv[i] + strlen(directory) + 1;
            size_t used = strlen(installed);
            snprintf(installed + used, sizeof installed - used, "%s%.*s", i ? ", " : "",
                     (int)(strlen(name) - strlen(".so")), name);
        }
        globfree(&found);
    }
    gcc_error("arctally is not built for this compiler, GCC %s for %s (installed: %s); "
              "rebuild it with %<./configure CC=... CXX=...%> naming this compiler, then "
              "%<make install%>",
              version, compiler_target(), installed[0] ? installed : "none");
}

int plugin_init(struct plugin_name_args *plugin, struct plugin_gcc_version *version)
{
    char directory[PATH_MAX];
    char path[PATH_MAX + 128];

    if (!realpath(plugin->full_name, directory)) {
        gcc_error("arctally cannot find its own folder from %qs: %m", plugin->full_name);
        return 1;
    }
    *strrchr(directory, '/') = '\0';
    snprintf(path, sizeof path, "%s/%s/gcc-%s.so", directory, compiler_target(), version->basever);
    if (access(path, F_OK) != 0) {
        snprintf(path, sizeof path, BUILD_NOTE_NO_PLUGIN, version->basever, compiler_target());
        if (leave_note(path))
            return 0;
        explain_mismatch(directory, version->basever);
        return 1;
    }

    void *handle = dlopen(path, RTLD_NOW);
    plugin_entry *init = handle ? (plugin_entry *)dlsym(handle, "arctally_plugin_init") : NULL;
    if (!init) {
        gcc_error("arctally cannot load its plugin (%s); rebuild it with this compiler", dlerror());
        return 1;
    }
    return init(plugin, version);
}
