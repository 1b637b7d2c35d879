/* What the tests of libompd's interface share.  Every test starts with the library initialized,
   and fails if it ends with memory allocated. */
#ifndef API_SUITE_H
#define API_SUITE_H

#include <check.h>

#include "../mock/scene.h"
#include "icv/icv.h"

/* Each makes one group of tests. */
TCase *library_tests(void);
TCase *handle_tests(void);
TCase *icv_tests(void);
TCase *extension_tests(void);
TCase *stack_tests(void);
TCase *agent_tests(void);
TCase *damage_tests(void);
TCase *random_damage_tests(void);
TCase *fault_tests(void);

/* Machines, releases and sources of a layout, for loop tests. */
enum { VARIANTS = 9 };
extern const struct mock_options variants[VARIANTS];

/* Set by open_scene, and released after the test. */
extern struct scene scene;
extern mock_t *mock;
extern ompd_address_space_handle_t *space;

/* For a scene that a test changes before it is opened. */
void build_scene(struct mock_options options);
void open_built_scene(void);
void open_scene(struct mock_options options);

#define EXPECT(code, call) ck_assert_int_eq(call, ompd_rc_##code)
#define OK(call) EXPECT(ok, call)

/* Each must succeed.  What it returns is released after the test. */
ompd_thread_handle_t *thread_of(enum scene_thread thread);
ompd_parallel_handle_t *region_of(enum scene_thread thread);
ompd_task_handle_t *task_of(enum scene_thread thread);
ompd_thread_handle_t *keep_thread(ompd_thread_handle_t *thread);
ompd_parallel_handle_t *keep_region(ompd_parallel_handle_t *region);
ompd_task_handle_t *keep_task(ompd_task_handle_t *task);
const char *keep_string(const char *string);
ompd_word_t icv_number(void *handle, enum gompd_icv_id id);
const char *icv_text(void *handle, enum gompd_icv_id id);

ompd_rc_t find_thread(gompd_lwp_t lwp, ompd_thread_handle_t **thread);
gompd_lwp_t lwp_of(ompd_thread_handle_t *thread);
gompd_region_info_t region_info(ompd_parallel_handle_t *region);
gompd_task_info_t task_info(ompd_task_handle_t *task);

/* The ids that an iterator has visited.  It is stopped after `limit` of them, unless that is 0. */
struct ids {
    size_t limit;
    size_t count;
    gompd_id_t items[MOCK_MAX_THREADS];
};

int add_id(struct ids *ids, gompd_id_t id);
int add_thread(ompd_thread_handle_t *thread, void *ids);
int add_region(ompd_parallel_handle_t *region, void *ids);
int add_task(ompd_task_handle_t *task, void *ids);
/* Its position, or -1. */
int find_id(const struct ids *ids, gompd_id_t id);

#endif
