// SPDX-License-Identifier: MIT
/* What twheelctl reads in a program, whose library may be of another release. */
#include "../../lib/debug-format.h"
#include "pin.h"

VALUE(TW_SIGN_VERSION, 1);

SIZE(tw_sign, 80);
OFFSET(tw_sign, magic, 0);
OFFSET(tw_sign, self, 16);
OFFSET(tw_sign, version, 24);
OFFSET(tw_sign, fd, 28);
OFFSET(tw_sign, wheel, 32);
OFFSET(tw_sign, owners_at, 40);
OFFSET(tw_sign, owner_count_at, 48);
OFFSET(tw_sign, labels_at, 56);
OFFSET(tw_sign, label_count_at, 64);
OFFSET(tw_sign, pointer_size, 72);
OFFSET(tw_sign, wheel_offset, 73);
OFFSET(tw_sign, callback_offset, 74);
OFFSET(tw_sign, index_offset, 75);
OFFSET(tw_sign, marks_offset, 76);
OFFSET(tw_sign, labelled_mark, 77);
OFFSET(tw_sign, unused, 78);

VALUE(TW_LABEL_TEXT, 0);
VALUE(TW_LABEL_FUNCTION, 1);

SIZE(tw_label, 16);
OFFSET(tw_label, address, 0);
OFFSET(tw_label, kind, 8);
OFFSET(tw_label, tag, 12);
