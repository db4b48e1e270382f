// The kernel includes this header, and with static allocation uses nothing from it.
#pragma once
