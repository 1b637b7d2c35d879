/* Puts a diagnosis into words.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_VERDICT_H
#define DIAGNOSE_TEXT_VERDICT_H

#include "diagnose/rules/finding.h"

/* Sets the report's findings, and the summary and notes for its verdict. */
void word_diagnosis(struct report *report, const struct diagnosis *diagnosis);

#endif
