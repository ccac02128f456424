// SPDX-License-Identifier: MIT
/* Loading the library, using a wheel and unloading it leaves the heap and the descriptors alone. */
#include <dlfcn.h>
#include <malloc.h>
#include <setjmp.h>
#include <unistd.h>

#include "program.h"

#define CALL(name, ...) (((typeof(name) *)dlsym(library, #name))(__VA_ARGS__))

static jmp_buf way_out;

static void jump(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	longjmp(way_out, 1);
}

static void use(const char *path, struct twheel_options options)
{
	static struct twheel_timer timer;
	static struct twheel *wheel;
	static void *library;

	library = dlopen(path, RTLD_NOW);
	assert(library && !CALL(twheel_open, &wheel, &options));
	assert(!CALL(twheel_wait, wheel, CALL(twheel_now, wheel) + 100000, NULL, NULL));
	assert(!CALL(twheel_timeout_begin, wheel, &timer, jump, 0));
	if (!setjmp(way_out))
		CALL(twheel_wait, wheel, TWHEEL_NEVER, NULL, NULL);
	CALL(twheel_close, wheel);
	dlclose(library);
	assert(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int argc, char **argv)
{
	const int fd = dup(STDIN_FILENO);
	size_t in_use = 0;

	close(fd);
	for (int round = 0; round < 40; round++) {
		/* By now the loader and malloc's caches have all that they will keep. */
		if (round == 20)
			in_use = mallinfo2().uordblks;
		use(argv[2], options_for(argv[1]));
	}
	assert(mallinfo2().uordblks <= in_use);
	return dup(STDIN_FILENO) != fd;
}
