// SPDX-License-Identifier: MIT
/*
 * Code with cleanup handlers refers to two functions of the compiler's unwinder. They are
 * called only while that is unwinding a stack, and so has been loaded. Finding them then
 * keeps libc the only library that libtwheel.so needs.
 */
#include <dlfcn.h>
#include <unwind.h>

#define STAND_IN __attribute__((__visibility__("hidden"), __used__))

STAND_IN _Unwind_Reason_Code __gcc_personality_v0(int version, _Unwind_Action actions,
						  _Unwind_Exception_Class class,
						  struct _Unwind_Exception *exception,
						  struct _Unwind_Context *context);

/* A C++ program has its unwinder in view. For a C program, glibc loads one out of view. */
static void *in_unwinder(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	return function ?: dlsym(dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
}

_Unwind_Reason_Code __gcc_personality_v0(int version, _Unwind_Action actions,
					 _Unwind_Exception_Class class,
					 struct _Unwind_Exception *exception,
					 struct _Unwind_Context *context)
{
	typeof(__gcc_personality_v0) *personality = in_unwinder(__func__);

	return personality(version, actions, class, exception, context);
}

STAND_IN void tw_resume_unwinding(struct _Unwind_Exception *exception) __asm__("_Unwind_Resume");

void tw_resume_unwinding(struct _Unwind_Exception *exception)
{
	typeof(_Unwind_Resume) *resume = in_unwinder("_Unwind_Resume");

	resume(exception);
}
