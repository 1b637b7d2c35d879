/* What a node sends back through srun, which mixes the nodes' output and keeps only short lines
   whole.  Each line is LINE_MARK, the node's name, a space, a kind and its text.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_SLURM_LINES_H
#define OMPSTACK_SLURM_LINES_H

/* Set for the ompstack that srun starts. */
#define NODE_VARIABLE "OMPSTACK_SLURM_NODE"
#define LINE_MARK "ompstack-node "

enum { LINE_TEXT_SIZE = 700 };

enum line_kind {
    LINE_REPORT = 'r',    /* a piece of the JSON report, without its line breaks */
    LINE_COMPLAINT = 'c', /* a line of standard error, or the end of one */
    LINE_MORE = 'm',      /* a piece of such a line that goes on */
    LINE_STEP = 's',      /* a pid, and the step that has given that process its rank */
    LINE_END = 'e'        /* the number of processes that could not be read */
};

#endif
