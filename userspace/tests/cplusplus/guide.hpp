/* SPDX-License-Identifier: MIT */
/* The fragments of C++ in docs/guide.md. A manual clock passes their seconds. */
#include <map>

#include "cxx-connection.inc"

TEST(the_guides_connection_times_out)
{
	wheel w(options_for("manual"));

	on_accept(w, 5);
	w.advance(20s);
	on_request(5, w.now());
	assert(w.wait() == 1 && w.now() == past + 50s && connections.empty());
}

#if __cplusplus >= 202002L
static int attempts;

static bool try_to_connect()
{
	return ++attempts == 3;
}

#include "cxx-sleep.inc"

TEST(the_guides_coroutine_retries)
{
	wheel w(options_for("manual"));
	const task connecting = reconnect(w);

	deliver(w, 2);
	assert(connecting.coroutine.done() && w.now() == past + 500ms);
}
#endif
