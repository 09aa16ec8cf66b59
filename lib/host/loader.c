#include "host/loader.h"

#include "base/memory.h"
#include "base/status.h"
#include "lua/script.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct loka_module {
    int file; /* Stays open: dlopen knows a library by its path, and the path is this number. */
    char path[32];
    void *handle;
    loka_script_t *script; /* In place of those three. */
    const loka_component_t *component;
};

static bool write_all(int file, loka_slice_t bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(file, (const char *)bytes.data + done, bytes.size - done);
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static loka_status_t open_code(loka_module_t *module, const char *name, loka_slice_t code,
                               loka_error_t *error)
{
    module->file = memfd_create("loka-component", MFD_CLOEXEC);
    if (module->file < 0 || !write_all(module->file, code))
        return loka_error_set(error, LOKA_FAILED, "cannot hold the code of component '%s': %s",
                              name, strerror(errno));
    (void)snprintf(module->path, sizeof module->path, "/proc/self/fd/%d", module->file);
    module->handle = dlopen(module->path, RTLD_NOW | RTLD_LOCAL);
    if (module->handle)
        return LOKA_OK;

    const char *cause = dlerror();
    size_t path_size = strlen(module->path);
    if (!strncmp(cause, module->path, path_size) && cause[path_size] == ':')
        cause += path_size + strlen(": ");
    return loka_error_set(error, LOKA_BAD_ARGUMENT, "cannot load component '%s': %s", name, cause);
}

static size_t symbol_size(const void *address)
{
    Dl_info info;
    const ElfW(Sym) *entry = NULL;
    return dladdr1(address, &info, (void **)&entry, RTLD_DL_SYMENT) && entry ? entry->st_size : 0;
}

static loka_status_t find_component(loka_module_t *module, const char *name, loka_error_t *error)
{
    char symbol[LOKA_NAME_MAX + sizeof "_component"];
    (void)snprintf(symbol, sizeof symbol, "%s_component", name);
    for (char *dash = symbol; (dash = strchr(dash, '-'));)
        *dash = '_';

    const loka_component_t *component = dlsym(module->handle, symbol);
    if (!component)
        return loka_error_set(error, LOKA_NOT_FOUND,
                              "the code of component '%s' does not define "
                              "`const loka_component_t %s`",
                              name, symbol);
    if (symbol_size(component) != sizeof *component)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "%s is not a loka_component_t of this version of Loka; compile "
                              "component '%s' again",
                              symbol, name);
    if (!component->name || strcmp(component->name, name) != 0)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "%s has the name '%s'; give it .name = \"%s\"", symbol,
                              component->name ? component->name : "", name);
    module->component = component;
    return LOKA_OK;
}

static loka_status_t load_object(loka_module_t *module, const char *name, loka_slice_t code,
                                 loka_error_t *error)
{
    LOKA_TRY(open_code(module, name, code, error));
    return find_component(module, name, error);
}

static loka_status_t load_script(loka_module_t *module, const char *name, loka_slice_t code,
                                 loka_error_t *error)
{
    LOKA_TRY(loka_script_load(name, code, &module->script, error));
    module->component = loka_script_component(module->script);
    return LOKA_OK;
}

loka_status_t loka_module_load(const char *name, loka_slice_t code, loka_module_t **out,
                               loka_error_t *error)
{
    loka_module_t *module = LOKA_NEW(loka_module_t);
    module->file = -1;
    bool is_object = code.size >= SELFMAG && !memcmp(code.data, ELFMAG, SELFMAG);
    loka_status_t status = (is_object ? load_object : load_script)(module, name, code, error);
    if (status != LOKA_OK)
        loka_module_unload(&module);
    *out = module;
    return status;
}

const loka_component_t *loka_module_component(const loka_module_t *module)
{
    return module->component;
}

/* dlclose may leave a library in place, such as one linked with -z nodelete. */
static bool is_resident(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (handle)
        dlclose(handle);
    return handle != NULL;
}

void loka_module_unload(loka_module_t **module)
{
    loka_module_t *old = *module;
    if (!old)
        return;
    loka_script_destroy(&old->script);
    if (old->handle)
        dlclose(old->handle);
    /* A resident library keeps its path for good, or the next one there would be taken for it. */
    if (old->file >= 0 && !(old->handle && is_resident(old->path)))
        close(old->file);
    free(old);
    *module = NULL;
}
