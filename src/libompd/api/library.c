/* Entry points that concern the library as a whole. */
#include "handles.h"

/* OpenMP 5.0, 5.1, 5.2 and 6.0, between which no ABI changed. */
static const ompd_word_t API_VERSIONS[] = {201811, 202011, 202111, 202411};

static bool is_known_version(ompd_word_t version)
{
    for (size_t i = 0; i < COUNT_OF(API_VERSIONS); i++)
        if (version == API_VERSIONS[i])
            return true;
    return false;
}

ompd_rc_t ompd_initialize(ompd_word_t api_version, const ompd_callbacks_t *callbacks)
{
    if (!callbacks)
        return ompd_rc_bad_input;
    if (!is_known_version(api_version))
        return ompd_rc_unsupported;
    if (!callbacks->alloc_memory || !callbacks->free_memory || !callbacks->sizeof_type
        || !callbacks->symbol_addr_lookup || !callbacks->read_memory || !callbacks->device_to_host)
        return ompd_rc_bad_input;
    gompd_tool = (struct gompd_tool){
        .initialized = true, .api_version = api_version, .standard = *callbacks};
    return ompd_rc_ok;
}

ompd_rc_t ompd_finalize(void)
{
    if (!gompd_tool.initialized)
        return ompd_rc_unsupported;
    gompd_tool.initialized = false;
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_api_version(ompd_word_t *version)
{
    if (!version)
        return ompd_rc_bad_input;
    *version = API_VERSIONS[COUNT_OF(API_VERSIONS) - 1];
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_version_string(const char **string)
{
    if (!string)
        return ompd_rc_bad_input;
    *string = "gompd " PACKAGE_VERSION ": OMPD 5.0 to 6.0 for GCC's libgomp";
    return ompd_rc_ok;
}

ompd_rc_t gompd_set_tool_callbacks(const gompd_tool_callbacks_t *callbacks)
{
    if (callbacks && (!HAS_ROOM(callbacks) || callbacks->size % sizeof(void *)))
        return ompd_rc_bad_input;
    if (!gompd_tool.initialized)
        return ompd_rc_callback_error;
    gompd_tool.extension = (gompd_tool_callbacks_t){.size = sizeof gompd_tool.extension};
    if (callbacks)
        gompd_fill(&gompd_tool.extension, callbacks);
    return ompd_rc_ok;
}

/* Without OMPT there is no tool data. */
ompd_rc_t ompd_get_tool_data(void *handle, ompd_scope_t scope, ompd_word_t *value,
                             ompd_address_t *ptr)
{
    (void)scope;
    if (!handle)
        return ompd_rc_stale_handle;
    return value && ptr ? ompd_rc_unsupported : ompd_rc_bad_input;
}
