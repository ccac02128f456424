# SPDX-License-Identifier: MIT

example = $(addprefix $(BUILD)/examples/,$(1))

$(BUILD)/examples/%: $(BUILD)/obj/userspace/examples/%.o $(LIB_STATIC)
	$(link)

$(call example,sessions): userspace/examples/sessions.cc $(wildcard userspace/include/*) $(LIB_STATIC)
	$(call announce,CXX)
	$(Q)$(CXX) -std=c++17 -Iuapi -Iuserspace/include -pthread -Wall -Wextra $(if $(WERROR),-Werror) \
		$(CPPFLAGS) $(CXXFLAGS) $(LDFLAGS) -o $@ $< $(LIB_STATIC) $(LDLIBS)

$(call example,http-server): $(call objects,userspace/examples/http-worker.c)
$(call example,http-server): LOCAL_LIBS += -lhttp_parser
$(call example,loop-libuv): LOCAL_LIBS += -luv
$(call example,loop-libevent): LOCAL_LIBS += -levent_core
$(call example,loop-liburing): LOCAL_LIBS += -luring

PROGRAMS += $(call example,hello idle-server idle-clients retry raw-ioctl clock-step wake-from-suspend)
PROGRAMS += $(call example,prefork prefork-clients)
# These need other libraries or a C++ compiler, so plain make leaves them out.
LIBRARY_EXAMPLES := $(call example,http-server loop-libuv loop-libevent loop-liburing sessions)

examples: ## install what the examples need, and build them all
	$(Q)scripts/deps build examples
	$(Q)$(MAKE) example-programs

example-programs: $(filter $(call example,%),$(PROGRAMS)) $(LIBRARY_EXAMPLES)

demo: ## watch servers time out their clients in a guest, then compare with timerfd
	$(Q)scripts/demo

.PHONY: examples example-programs demo
