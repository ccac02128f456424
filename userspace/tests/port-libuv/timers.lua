-- SPDX-License-Identifier: MIT
-- Run a thousand timers through luv, and say what the kernel shows of the wheel.
local uv = require("luv")

-- The first value with this name in the fdinfo of any of our descriptors.
local function fdinfo(name)
	for fd = 3, 63 do
		local file <close> = io.open("/proc/self/fdinfo/" .. fd)
		local value = file and file:read("a"):match("\n" .. name .. ":%s*([^\n]*)")

		if value then
			return value
		end
	end
end

local fired = 0

-- The latest first, so that their order is not that of their starts.
for place = 1000, 1, -1 do
	local timer = uv.new_timer()

	timer:start(500 + place, 0, function()
		fired = fired + 1
		assert(fired == place)
		timer:close()
	end)
end

local armed, alarm = fdinfo("twheel%-armed"), fdinfo("it_value")

uv.run()
if armed then
	print(("device: %d armed, %d fired"):format(armed, fdinfo("twheel%-fired")))
elseif alarm then
	print(alarm == "(0, 0)" and "process: timerfd idle" or "process: timerfd set")
else
	print("no wheel")
end
print(("fired %d in order"):format(fired))
