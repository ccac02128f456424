// SPDX-License-Identifier: MIT
/* For -fno-exceptions. Starting an empty timer fails, and so aborts. */
#include <twheel.hpp>

int main()
{
	twheelpp::timer().start_after(std::chrono::seconds(1));
}
