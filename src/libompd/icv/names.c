#include "names.h"

#include <stddef.h>

const struct gompd_name gompd_boolean_names[] = {{"false", 0}, {"true", 1}, {NULL, 0}};

const struct gompd_name gompd_bind_names[] = {
    {"false", 0}, {"true", 1},   {"master", 2}, {"primary", 2},
    {"close", 3}, {"spread", 4}, {NULL, 0},
};

const struct gompd_name gompd_schedule_names[] = {
    {"static", 1}, {"dynamic", 2}, {"guided", 3}, {"auto", 4}, {NULL, 0},
};

const struct gompd_name gompd_wait_policy_names[] = {{"passive", 0}, {"active", 1}, {NULL, 0}};

const struct gompd_name gompd_offload_names[] = {
    {"default", 0},
    {"mandatory", 1},
    {"disabled", 2},
    {NULL, 0},
};

const struct gompd_name gompd_generator_names[] = {
    {"program", 0}, {"parallel", 1}, {"teams", 2}, {"target", 3}, {NULL, 0},
};

const struct gompd_name gompd_allocator_names[] = {
    {"omp_default_mem_alloc", 1},
    {"omp_large_cap_mem_alloc", 2},
    {"omp_const_mem_alloc", 3},
    {"omp_high_bw_mem_alloc", 4},
    {"omp_low_lat_mem_alloc", 5},
    {"omp_cgroup_mem_alloc", 6},
    {"omp_pteam_mem_alloc", 7},
    {"omp_thread_mem_alloc", 8},
    {"ompx_gnu_pinned_mem_alloc", 200},
    {"ompx_gnu_managed_mem_alloc", 201},
    {NULL, 0},
};

const char *gompd_name_of(const struct gompd_name *names, uint64_t value)
{
    while (names->name && names->value != value)
        names++;
    return names->name;
}
