/* Entry points for address spaces. */
#include "../runtime/code.h"
#include "handles.h"

/* libgomp's _OPENMP, and the first GCC with the later one. */
enum { OPENMP_4_5 = 201511, OPENMP_5_2 = 202111, GCC_WITH_OPENMP_5_2 = 16 };

static ompd_rc_t open_space(ompd_address_space_context_t *context, const char *module,
                            char why[GOMPD_SENTENCE_SIZE], ompd_address_space_handle_t **handle)
{
    if (!gompd_tool.initialized)
        return ompd_rc_callback_error;
    ompd_address_space_handle_t *owner;
    TRY(gompd_alloc(1, sizeof *owner, &owner));
    ompd_rc_t rc = gompd_space_open(&owner->space, context, module, why);
    if (rc != ompd_rc_ok) {
        gompd_free(owner);
        return rc;
    }
    owner->references = 1;
    *handle = owner;
    return ompd_rc_ok;
}

ompd_rc_t ompd_process_initialize(ompd_address_space_context_t *context,
                                  ompd_address_space_handle_t **handle)
{
    char why[GOMPD_SENTENCE_SIZE];
    return context && handle ? open_space(context, NULL, why, handle) : ompd_rc_bad_input;
}

ompd_rc_t gompd_process_initialize_module(ompd_address_space_context_t *context, const char *module,
                                          ompd_address_space_handle_t **handle)
{
    char why[GOMPD_SENTENCE_SIZE];
    return context && module && handle ? open_space(context, module, why, handle)
                                       : ompd_rc_bad_input;
}

ompd_rc_t gompd_explain_incompatible(ompd_address_space_context_t *context, const char *module,
                                     const char **sentence)
{
    if (!context || !sentence)
        return ompd_rc_bad_input;
    char why[GOMPD_SENTENCE_SIZE] = "";
    ompd_address_space_handle_t *handle;
    ompd_rc_t rc = open_space(context, module, why, &handle);
    if (rc != ompd_rc_ok)
        return rc == ompd_rc_incompatible ? gompd_copy_string(why, sentence) : rc;
    gompd_unref(handle);
    return ompd_rc_unavailable;
}

/* An offload device's memory is out of reach. */
ompd_rc_t ompd_device_initialize(ompd_address_space_handle_t *process_handle,
                                 ompd_address_space_context_t *device_context, ompd_device_t kind,
                                 ompd_size_t sizeof_id, void *id,
                                 ompd_address_space_handle_t **device_handle)
{
    (void)kind;
    (void)sizeof_id;
    (void)id;
    TRY(gompd_admit(process_handle, device_context && device_handle));
    return ompd_rc_unsupported;
}

ompd_rc_t ompd_rel_address_space_handle(ompd_address_space_handle_t *handle)
{
    if (!handle || handle->released)
        return ompd_rc_stale_handle;
    for (; handle->freezes; handle->freezes--)
        gompd_space_release(&handle->space, true);
    handle->released = true;
    gompd_unref(handle);
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_omp_version(ompd_address_space_handle_t *handle, ompd_word_t *omp_version)
{
    TRY(gompd_admit(handle, omp_version));
    *omp_version = gompd_facts(handle->space.target)->gcc_at_least >= GCC_WITH_OPENMP_5_2
                       ? OPENMP_5_2
                       : OPENMP_4_5;
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_omp_version_string(ompd_address_space_handle_t *handle, const char **string)
{
    TRY(gompd_admit(handle, string));
    ompd_word_t version;
    TRY(ompd_get_omp_version(handle, &version));
    return gompd_copy_string(version == OPENMP_5_2 ? "OpenMP 5.2 (202111), GCC libgomp"
                                                   : "OpenMP 4.5 (201511), GCC libgomp",
                             string);
}

ompd_rc_t gompd_get_runtime_info(ompd_address_space_handle_t *handle, gompd_runtime_info_t *info)
{
    TRY(gompd_admit(handle, HAS_ROOM(info)));
    const struct gompd_facts *facts = gompd_facts(handle->space.target);
    gompd_runtime_info_t full = {
        .size = sizeof full,
        .gcc_major = facts->gcc_major,
        .layout_source = facts->layout_source,
        .has_agent = handle->space.agent != NULL,
        .address = facts->code,
        .architecture = facts->architecture,
        .warning = facts->warning,
    };
    gompd_fill(info, &full);
    return ompd_rc_ok;
}

ompd_rc_t gompd_is_runtime_code(ompd_address_space_handle_t *handle, ompd_addr_t pc,
                                int *is_runtime)
{
    ENTER_SPACE(handle, is_runtime);
    enum gompd_code code;
    TRY(gompd_code_at(space, pc, &code));
    *is_runtime = code != GOMPD_CODE_PROGRAM;
    return ompd_rc_ok;
}

ompd_rc_t gompd_freeze(ompd_address_space_handle_t *handle)
{
    TRY(gompd_admit(handle, true));
    handle->freezes++;
    gompd_space_hold(&handle->space, true);
    return ompd_rc_ok;
}

ompd_rc_t gompd_thaw(ompd_address_space_handle_t *handle)
{
    TRY(gompd_admit(handle, handle && handle->freezes));
    handle->freezes--;
    gompd_space_release(&handle->space, true);
    return ompd_rc_ok;
}
