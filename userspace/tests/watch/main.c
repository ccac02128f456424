// SPDX-License-Identifier: MIT
/* Usage: watch TWHEELCTL. It unloads and loads the module, so run it in a guest. */
#include "rig.h"

int main(int argc, char **argv)
{
	int failed = 0;

	if (argc != 2) {
		fputs("Usage: watch TWHEELCTL\n", stderr);
		return 2;
	}
	twheelctl_path = argv[1];
	/* Children inherit no half-written line. */
	setlinebuf(stdout);
	cmocka_set_message_output(CM_OUTPUT_TAP);
	failed += run_netlink_tests();
	failed += run_access_tests();
	failed += run_files_tests();
	failed += run_formats_tests();
	failed += run_top_tests();
	failed += run_failures_tests();
	return !!failed;
}
