# SPDX-License-Identifier: MIT

TORTURE := $(BUILD)/tests/torture

$(call objects,$(addprefix userspace/tests/torture/,blind.c main.c round.c trap.c)): \
	LOCAL_CFLAGS += -Iuserspace/lib

$(TORTURE): $(call objects,$(wildcard userspace/tests/torture/*.c)) $(LIB_STATIC)
	$(link)

# The guest's time limit allows for a slow boot, and for a thousand operations a second.
soak: SOAK_SECONDS = $(or $(SECONDS),$(if $(OPERATIONS),0,600))
soak: SOAK_GUEST = scripts/vm --kernel '$(or $(KERNEL),6.12)' --cpus 4 \
	--timeout $$(awk 'BEGIN { printf "%d", ARGV[1] + ARGV[2] / 1000 + 600 }' \
		'$(SOAK_SECONDS)' '$(OPERATIONS)')
soak: ## torture a wheel for SECONDS (600) or OPERATIONS; also SEED, KERNEL, FLAGS, ENGINE=process
	$(Q)scripts/deps build vm test
	$(Q)$(MAKE) $(TORTURE)
	$(Q)$(if $(filter process,$(ENGINE)),,$(SOAK_GUEST)) \
		$(TORTURE) --seconds '$(SOAK_SECONDS)' --operations '$(or $(OPERATIONS),0)' \
		--engine '$(or $(ENGINE),device)' --flags '$(or $(FLAGS),each)' --seed '$(or $(SEED),$(shell date +%s))'

.PHONY: soak
