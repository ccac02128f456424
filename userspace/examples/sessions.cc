// SPDX-License-Identifier: MIT
/* twheel.hpp: each session has an idle timeout that ends it, and a heartbeat keeps one alive. */
#include <iostream>
#include <map>
#include <string>
#include <twheel.hpp>

using namespace std::chrono_literals;

static void serve()
{
	twheelpp::wheel wheel;
	std::map<std::string, twheelpp::timer> sessions;
	int beats = 0;
	twheelpp::timer heartbeat(wheel, [&] {
		if (auto busy = sessions.find("busy"); busy != sessions.end())
			busy->second.start_after(500ms);
		if (++beats == 3)
			heartbeat.stop();
	});

	heartbeat.start_every(100ms);
	for (const std::string name : { "busy", "silent" }) {
		twheelpp::timer idle(wheel, [&sessions, name] {
			/* This destroys the timer, but the captures last until the return. */
			sessions.erase(name);
			std::cout << name << " timed out\n";
		});

		idle.start_after(500ms);
		sessions[name] = std::move(idle);
	}
	/* A server polls wheel.fd() beside its sockets, and calls wheel.dispatch(). */
	while (!sessions.empty())
		wheel.wait();
}

int main()
{
	try {
		serve();
	} catch (const std::exception &error) {
		std::cerr << "sessions: " << error.what() << '\n';
		return 1;
	}
}
