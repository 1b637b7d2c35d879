#include "lost_files.h"

#include <string.h>

#include "report/origin.h"
#include "util/text.h"

enum { NAMED_LOSS_LIMIT = 8 };

static bool is_lost(const struct module *module)
{
    return !module->binary->elf && !module->lacks_evidence;
}

static char *describe_loss(const struct core *core, const struct module *module)
{
    const char *remedy =
        module == core->target.executable
            ? "Give the program that ran, as in: ompstack CORE EXECUTABLE."
            : "Copy the libraries from where the program ran, and name their directory with "
              "--sysroot.";
    if (!module->rejected)
        return text_format("%s, which the core needs, is missing. %s", module->path, remedy);
    if (strcmp(module->rejected, module->path) == 0)
        return text_format("%s on disk does not match the one in the core. %s", module->path,
                           remedy);
    return text_format("%s does not match the core's %s. %s", module->rejected, module->path,
                       remedy);
}

/* Of the system's libraries, libompd needs only those that lead it to the threads. */
static bool loss_matters(const struct core *core, const struct module *module)
{
    return module->was_needed || module == core->target.executable
           || module_is_libgomp(module->path) || module_is_c_library(module->path);
}

static void warn_of_loss(struct core *core, const struct module *module, bool partial)
{
    char *loss = describe_loss(core, module);
    target_warn(&core->target, partial, "%s", loss);
    free(loss);
}

static void warn_of_unchecked_files(struct core *core)
{
    struct target *target = &core->target;
    const struct module *example = NULL;
    size_t count = 0;
    FOR_EACH (placed, target->modules) {
        const struct module *module = placed->module;
        if (!module->lacks_evidence)
            continue;
        count++;
        if (!example || (!loss_matters(core, example) && loss_matters(core, module)))
            example = module;
    }
    if (example)
        target_warn(target, true,
                    "The core holds too little of %zu of the program's files, such as %s, to check "
                    "the copies on disk. %s",
                    count, path_base(example->path),
                    target->settings.trust_files
                        ? "Because of --force they are used where their layout fits: if one is of "
                          "another build, all that comes from it may be wrong."
                    : core->is_filtered
                        ? "So they are not used."
                        : "So stacks end where they reach one. If the files are still those that "
                          "ran, --force uses them.");
}

void lost_files_warn(struct core *core)
{
    struct target *target = &core->target;
    warn_of_unchecked_files(core);
    size_t named = 0;
    size_t unnamed = 0;
    FOR_EACH (placed, target->modules) {
        if (is_lost(placed->module) && loss_matters(core, placed->module)) {
            warn_of_loss(core, placed->module, true);
            named++;
        }
    }
    FOR_EACH (placed, target->modules) {
        if (!is_lost(placed->module) || loss_matters(core, placed->module))
            continue;
        if (named++ < NAMED_LOSS_LIMIT)
            warn_of_loss(core, placed->module, false);
        else
            unnamed++;
    }
    if (unnamed)
        target_warn(target, false, "%zu more files, which no stack needs, are missing or differ.",
                    unnamed);
    FOR_EACH (placed, target->modules) {
        const struct module *module = placed->module;
        if (module->is_later_copy && !module->is_proven)
            target_warn(
                target, false,
                "%s is newer than the core and no build id proves it. Its layout matches, but if "
                "it was rebuilt, names and lines from it may be wrong.",
                module->file);
    }
}

void lost_files_explain(const struct core *core, struct failure *failure)
{
    const struct target *target = &core->target;
    const struct module *lost = NULL;
    bool has_runtime = failure->kind != FAILURE_NO_RUNTIME;
    FOR_EACH (placed, target->modules) {
        const struct module *module = placed->module;
        if (is_lost(module)
            && (module_is_libgomp(module->path)
                || (!lost && has_runtime && module_is_c_library(module->path))))
            lost = module;
    }
    /* It may be linked statically, or be the only way to the libraries. */
    if (!lost && !has_runtime && target->executable && is_lost(target->executable))
        lost = target->executable;

    if (lost) {
        char *loss = describe_loss(core, lost);
        failure_set(failure, FAILURE_OTHER, "%s", loss);
        free(loss);
    }
}
