# SPDX-License-Identifier: GPL-2.0-only

subdir-ccflags-y := -I$(src)/uapi -I$(src)/module
ccflags-y := -DTW_TRACEPOINTS

# $(call tw_probe,HEADER,TEXT,NAME) defines TW_HAVE_NAME, for module/compat.h, if the
# header has the text. A version number would not do, as distributions backport.
tw_probe = $(shell grep -qsw '$(2)' $(srctree)/include/$(1) && echo -DTW_HAVE_$(3))
tw_features := $(call tw_probe,linux/mm.h,void vm_flags_set,VM_FLAGS_SET)
tw_features += $(call tw_probe,linux/hrtimer.h,void hrtimer_setup,HRTIMER_SETUP)
tw_features += $(call tw_probe,linux/shrinker.h,shrinker_alloc,SHRINKER_ALLOC)
tw_features += $(call tw_probe,linux/list_lru.h,bool list_lru_add_obj,LIST_LRU_ADD_OBJ)
ccflags-y += $(tw_features)

# The core, which libtwheel compiles too.
twheel-y := $(addprefix module/core/,wheel.o precascade.o setup.o table.o request.o sweep.o)
twheel-y += $(addprefix module/core/,cascade.o due.o pass.o delivery.o wall.o)
twheel-$(CONFIG_MEMCG) += module/balloon.o
twheel-y += $(addprefix module/,headroom.o quota.o area.o memory.o ref.o clock.o alarm.o)
twheel-y += $(addprefix module/,instance.o journal.o read.o ioctl.o mmap.o fdinfo.o netlink.o main.o)

obj-m := twheel.o

# TWHEEL_KUNIT=m adds kunit/twheel_kunit.ko. An installed source tree lacks it.
ifdef CONFIG_KUNIT
obj-$(TWHEEL_KUNIT) += kunit/
endif
