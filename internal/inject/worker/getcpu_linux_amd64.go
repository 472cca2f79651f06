package worker

// getcpuCall is missing from package syscall on amd64 alone.
const getcpuCall = 309
