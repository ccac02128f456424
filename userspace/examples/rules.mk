# SPDX-License-Identifier: MIT

$(BUILD)/examples/%: $(BUILD)/obj/userspace/examples/%.o $(LIB_STATIC)
	$(link)

PROGRAMS += $(addprefix $(BUILD)/examples/,hello idle-server idle-clients)

demo: ## watch a server time out its idle clients in a guest, then compare with timerfd
	$(Q)scripts/demo

.PHONY: demo
