// SPDX-License-Identifier: MIT
/* What twheelctl reads in a program, whose library may be of another release. */
#include "../../lib/debug-format.h"
#include "pin.h"

VALUE(TW_DEBUG_VERSION, 2);

SIZE(tw_debug_page, 56);
OFFSET(tw_debug_page, magic, 0);
OFFSET(tw_debug_page, self, 16);
OFFSET(tw_debug_page, version, 24);
OFFSET(tw_debug_page, fd, 28);
OFFSET(tw_debug_page, owners_at, 32);
OFFSET(tw_debug_page, labels_at, 40);
OFFSET(tw_debug_page, pointer_size, 48);

VALUE(TW_OBJECT, 3);

SIZE(tw_owner_head, 8);
OFFSET(tw_owner_head, generation, 0);
OFFSET(tw_owner_head, use, 4);

SIZE(tw_label, 16);
OFFSET(tw_label, address, 0);
OFFSET(tw_label, generation, 8);
OFFSET(tw_label, tag, 12);
OFFSET(tw_label, is_function, 13);
