/* SPDX-License-Identifier: MIT */
/* Timers that are destroyed while their callbacks run in other threads. */
#include <atomic>
#include <thread>

static void await_count(const std::atomic<int> &count, int least)
{
	while (count < least)
		std::this_thread::sleep_for(1ms);
}

TEST(a_destructor_waits_for_the_callback)
{
	const auto token = std::make_shared<int>();
	std::atomic<int> entered = 0;
	wheel w(options);
	timer t(w, [&entered, token] {
		entered++;
		std::this_thread::sleep_for(50ms);
		*token = 1;
	});

	t.start(past);
	std::thread reader([&] { deliver(w, 1); });
	await_count(entered, 1);
	t = timer();
	assert(*token == 1 && token.use_count() == 1);
	reader.join();
}

TEST(two_callbacks_may_destroy_each_others_timers)
{
	const auto token = std::make_shared<int>();
	std::atomic<int> entered = 0;
	wheel w(options);
	std::thread readers[2];
	timer timers[2];

	for (int i = 0; i < 2; i++) {
		timers[i] = timer(w, [&, i, token] {
			entered++;
			await_count(entered, 3);
			timers[!i] = timer();
			assert(*token == 0);
		});
		timers[i].start(past);
		readers[i] = std::thread([&] { deliver(w, 1); });
		await_count(entered, i + 1);
	}
	entered++;
	for (std::thread &reader : readers)
		reader.join();
	assert(token.use_count() == 1);
}
