// Stands in for the CUDA driver and NVRTC on a machine with no GPU. Memory works, and kernels do nothing.
// FAKE_* variables choose its version and its faults.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OUT_OF_MEMORY = 2, COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76, MEMORY_POOLS = 115 };

static int setting(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

// Several callers pass more arguments than these read, which the C calling convention allows.
#define SUCCEEDS(name) int name(void) { return 0; }
#define GIVES(name, type, value) int name(type *out) { *out = (type)(value); return 0; }
#define GIVES_SECOND(name, type, value) int name(void *handle, type *out) { *out = (value); return 0; }
#define COPIES(name) int name(void *to, void *from, size_t len) { memcpy(to, from, len); return 0; }

SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventQuery)
SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuModuleUnload) SUCCEEDS(nvrtcDestroyProgram)
GIVES(cuDriverGetVersion, int, setting("FAKE_DRIVER", 13000)) GIVES(cuDeviceGetCount, int, 1) GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceGetName, char, 0) GIVES(cuDevicePrimaryCtxRetain, void *, 1) GIVES(cuStreamCreate, void *, 1)
GIVES(cuEventCreate, void *, 1) GIVES(cuModuleLoadData, void *, 1) GIVES(cuModuleGetFunction, void *, 1)
GIVES(cuMemGetInfo_v2, size_t, 1 << 30) GIVES(nvrtcCreateProgram, void *, 1) GIVES(nvrtcGetNumSupportedArchs, int, 1)
GIVES(nvrtcGetSupportedArchs, int, 10 * setting("FAKE_ARCHITECTURE", 9))
GIVES_SECOND(nvrtcGetCUBINSize, size_t, 1) GIVES_SECOND(nvrtcGetCUBIN, char, 0)
GIVES_SECOND(nvrtcGetProgramLogSize, size_t, 1) GIVES_SECOND(nvrtcGetProgramLog, char, 0)
GIVES_SECOND(cuGetErrorString, const char *, "a fake fault")
COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoHAsync_v2)

int cuInit(void) { return setting("FAKE_INIT", 0); }
int cuLaunchKernel(void) { return setting(syscall(SYS_gettid) == getpid() ? "FAKE_LAUNCH" : "FAKE_LAUNCH_ELSEWHERE", 0); }
int cuStreamQuery(void) { return setting("FAKE_QUERY", 0); }

int cuDeviceGetAttribute(int *value, int attribute) {
    int absent = attribute == COMPUTE_CAPABILITY_MINOR || attribute == MEMORY_POOLS;
    *value = attribute == COMPUTE_CAPABILITY_MAJOR ? setting("FAKE_ARCHITECTURE", 9) : !absent;
    return 0;
}

int cuMemAlloc_v2(void **address, size_t len) {
    return len > (size_t)setting("FAKE_LARGEST", 1 << 30) || posix_memalign(address, 256, len) ? OUT_OF_MEMORY : 0;
}

int cuMemHostAlloc(void **address, size_t len) { return posix_memalign(address, 4096, len) ? OUT_OF_MEMORY : 0; }
int cuMemFree_v2(void *address) { free(address); return 0; }
int cuMemsetD8Async(void *address, unsigned char byte, size_t len) { memset(address, byte, len); return 0; }

int nvrtcVersion(int *major, int *minor) { *major = 13, *minor = setting("FAKE_NVRTC_MINOR", 0); return 0; }
int nvrtcCompileProgram(void) { return getenv("FAKE_TELL") && fputs("compiled\n", stderr) < 0; }
