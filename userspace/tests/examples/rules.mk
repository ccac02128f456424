# SPDX-License-Identifier: MIT

$(BUILD)/tests/stalled-clients: $(call objects,userspace/tests/examples/stalled-clients.c)
	$(link)
