warpsmith_tests(warpsmith::warpsmith warpsmith_fake_cuda)
