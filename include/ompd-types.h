/* The kinds of thread id, segment and device that OMPD calls take.
   SPDX-License-Identifier: MIT */
#ifndef GOMPD_OMPD_TYPES_H
#define GOMPD_OMPD_TYPES_H

#include "omp-tools.h"

/* Another project's header of this name may have come first. */
#ifndef OMPD_TYPES_VERSION
#define OMPD_TYPES_VERSION 20180906

#define OMPD_THREAD_ID_PTHREAD ((ompd_thread_id_t)0)
#define OMPD_THREAD_ID_LWP ((ompd_thread_id_t)1)
#define OMPD_THREAD_ID_WINTHREAD ((ompd_thread_id_t)2)
#define OMPD_THREAD_ID_CUDALOGICAL ((ompd_thread_id_t)3)
#define OMPD_THREAD_ID_LO ((ompd_thread_id_t)1000000)
#define OMPD_THREAD_ID_HI ((ompd_thread_id_t)1100000)

#define OMPD_SEGMENT_UNSPECIFIED ((ompd_seg_t)0)

#define OMPD_DEVICE_KIND_HOST ((ompd_device_t)1)
#define OMPD_DEVICE_KIND_CUDA ((ompd_device_t)2)
#define OMPD_DEVICE_IMPL_LO ((ompd_device_t)1000000)
#define OMPD_DEVICE_IMPL_HI ((ompd_device_t)1100000)
#endif

#endif
