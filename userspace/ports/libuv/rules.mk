# SPDX-License-Identifier: MIT

UV_PORT := userspace/ports/libuv
UV_BUILD := $(BUILD)/ports/libuv
UV_TREE := $(UV_BUILD)/source
UV_LIBRARY := $(UV_BUILD)/lib/libuv.so.1

# What libuv builds on Linux, less its timer.c.
UV_THEIRS := $(patsubst %,$(UV_BUILD)/obj/src/%.o,fs-poll idna inet random strscpy strtok \
	threadpool uv-common uv-data-getter-setters version $(addprefix unix/,async core dl epoll \
	fs getaddrinfo getnameinfo linux-core linux-inotify linux-syscalls loop loop-watcher pipe \
	poll process procfs-exepath proctitle random-devurandom random-getrandom \
	random-sysctl-linux signal stream tcp thread tty udp))
UV_OURS := $(call objects,$(addprefix $(UV_PORT)/,engine.c queue.c schedule.c timer.c))

UV_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -isystem $(UV_TREE)/include \
	-isystem $(UV_TREE)/src
# Hardened as Debian's is.
UV_CFLAGS := -fPIC -fvisibility=hidden -fno-strict-aliasing -fstack-protector-strong \
	-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2

$(UV_TREE)/.edited: $(UV_PORT)/edit
	$(call announce,SOURCE)
	$(Q)rm -rf $(UV_TREE) && from=$$(scripts/source libuv1) && cp -R "$$from" $(UV_TREE)
	$(Q)$(UV_PORT)/edit $(UV_TREE) && touch $@

$(UV_THEIRS): $(UV_BUILD)/obj/%.o: $(UV_TREE)/.edited $(UV_PORT)/hooks.h $(SETTINGS_STAMP)
	$(call announce,CC)
	$(Q)$(CC) -std=gnu11 -pthread -Werror=implicit-function-declaration -iquote $(UV_PORT) \
		$(UV_CPPFLAGS) $(UV_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(UV_TREE)/$*.c

$(UV_OURS): private LOCAL_CFLAGS += $(UV_CPPFLAGS) $(UV_CFLAGS)
$(UV_OURS): $(UV_TREE)/.edited

# libtwheel goes inside, unexported: the file stands alone, and a program may have its own.
$(UV_LIBRARY): private LOCAL_LDFLAGS += -shared -Wl,-soname,libuv.so.1,--exclude-libs,ALL \
	-Wl,-z,defs,-z,relro,-z,now
$(UV_LIBRARY): $(UV_THEIRS) $(UV_OURS) $(LIB_SHARED_OBJECTS) $(LIB_STATIC)
	$(link)

port-libuv: $(UV_LIBRARY) ## a drop-in libuv.so.1 with its timers on twheel

# Against the system's libuv, so that one program measures both.
$(call objects,$(UV_PORT)/cost.c): private LOCAL_CFLAGS += -Iuserspace/bench
$(UV_BUILD)/cost: private LOCAL_LIBS += -luv
$(UV_BUILD)/cost: $(call objects,$(UV_PORT)/cost.c userspace/bench/meter.c userspace/bench/failure.c)
	$(link)

.PHONY: port-libuv
