/* SPDX-License-Identifier: MIT */
#include "findings.h"
void profile_find(struct profile *profile)
{
    (void)profile;
}
