/* SPDX-License-Identifier: MIT */
/* How the test tells the module of unlucky.h that a word's cache line is being hammered. */
#ifndef JAM_H
#define JAM_H

/*
 * An idle word that no timer leaves behind. While it is beside a word, at that
 * index ^ 1, each exchange of that word gives up, and adds JAM_STEP to it.
 */
#define JAM	 0x1ff8ULL
#define JAM_STEP 0x2000ULL

#endif /* JAM_H */
