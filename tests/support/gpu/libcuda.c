/* A strict placeholder for libcuda.so.1 on host memory, for the real cuda-bindings to run over.
   Queued work runs only when it is waited for, so that a missing wait gives wrong results. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COPY, CALLBACK, KERNEL, MOST = 64 };
typedef struct { int kind; uint8_t *to, *from; size_t size; uint64_t delay; void (*call)(void); } Work;
typedef struct { int count; Work work[MOST]; } Graph;
typedef struct { Graph queued, captured; int capturing, invalid; } Stream;
typedef struct { Stream *stream; } Event;

static __thread int pushed;
static _Atomic long live, graph_launches;
static int spoilt, failure;
static char failing[64];

static int setting(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
static void *make(size_t size) { live++; return calloc(1, size); }
static int drop(void *thing) { live--; free(thing); return 0; }
static void add(Graph *list, Work work) { if (list->count == MOST) abort(); list->work[list->count++] = work; }
static int queue(Stream *s, Work work) { add(s->capturing ? &s->captured : &s->queued, work); return 0; }

static int finish(Stream *s) {
  if (s->capturing) { s->invalid = 1; return 900; }
  for (Work *w = s->queued.work; w < s->queued.work + s->queued.count; w++) {
    if (w->kind == COPY) memcpy(w->to, w->from, w->size);
    else if (w->kind == CALLBACK) w->call();
    else if (!w->to) spoilt = 700;
    else { usleep(w->delay / 1000); for (size_t i = 0; i < w->size; i++) w->to[i] = w->from[i] + 1; }
  }
  s->queued.count = 0;
  return spoilt;
}

/* For the tests. */
void placeholder_fail(const char *call, int status) { snprintf(failing, sizeof failing, "%s", call); failure = status; }
long placeholder_live(void) { return live; }
long placeholder_graph_launches(void) { return graph_launches; }
int placeholder_capturing(Stream *s) { return s->capturing; }
int placeholder_queue(Stream *s, void (*call)(void)) { return queue(s, (Work){CALLBACK, .call = call}); }

#define MAY_FAIL if (!strcmp(failing, __func__)) return failure
#define IN_CONTEXT MAY_FAIL; if (spoilt) return spoilt; if (!pushed) return 201

int cuDriverGetVersion(int *version) { *version = setting("PLACEHOLDER_CUDA", 13000); return 0; }
int cuInit(unsigned flags) { return setting("PLACEHOLDER_INIT", 0); }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return index ? 101 : 0; }
int cuDeviceGetName(char *name, int size, int device) {
  memset(name, ' ', size); snprintf(name, size, "Placeholder GPU"); return 0;
}
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  int capability = setting("PLACEHOLDER_CAPABILITY", 87);
  switch (attribute) {
    case 16: *value = 8; return 0;                /* multiprocessors */
    case 18: case 19: *value = 1; return 0;       /* integrated, can map host memory */
    case 75: *value = capability / 10; return 0;
    case 76: *value = capability % 10; return 0;
  }
  return 1;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { MAY_FAIL; *context = &spoilt; return 0; }
int cuCtxPushCurrent(void *context) { MAY_FAIL; pushed++; return 0; }
int cuCtxPopCurrent(void **context) { *context = &spoilt; return pushed-- > 0 ? 0 : 201; }
int cuCtxGetCurrent(void **context) { *context = pushed ? &spoilt : NULL; return 0; }
int cuMemGetInfo(size_t *unused, size_t *total) {
  IN_CONTEXT; *total = 1ul << 33; *unused = *total - (live << 21); return 0;
}
int cuMemAlloc(void **pointer, size_t size) { IN_CONTEXT; live++; return posix_memalign(pointer, 256, size); }
int cuMemHostAlloc(void **pointer, size_t size, unsigned flags) { IN_CONTEXT; live++; return posix_memalign(pointer, 256, size); }
int cuMemHostGetDevicePointer(void **pointer, void *host, unsigned flags) { IN_CONTEXT; *pointer = host; return 0; }
int cuMemFree(void *pointer) { IN_CONTEXT; return drop(pointer); }
int cuMemFreeHost(void *pointer) { IN_CONTEXT; return drop(pointer); }
int cuMemcpyHtoDAsync(void *to, void *from, size_t size, Stream *s) { IN_CONTEXT; return queue(s, (Work){COPY, to, from, size}); }
int cuMemcpyDtoHAsync(void *to, void *from, size_t size, Stream *s) { IN_CONTEXT; return queue(s, (Work){COPY, to, from, size}); }
int cuStreamCreate(Stream **s, unsigned flags) { IN_CONTEXT; if (flags != 1) return 1; *s = make(sizeof **s); return 0; }
int cuStreamDestroy(Stream *s) { IN_CONTEXT; return drop(s); }
int cuStreamSynchronize(Stream *s) { IN_CONTEXT; return finish(s); }
int cuEventCreate(Event **e, unsigned flags) { IN_CONTEXT; if (flags != 3) return 1; *e = make(sizeof **e); return 0; }
int cuEventDestroy(Event *e) { IN_CONTEXT; return drop(e); }
int cuEventRecord(Event *e, Stream *s) { IN_CONTEXT; e->stream = s; return 0; }
int cuEventSynchronize(Event *e) { IN_CONTEXT; return e->stream ? finish(e->stream) : 0; }
int cuStreamBeginCapture(Stream *s, int mode) {
  IN_CONTEXT; if (mode != 1) return 1; s->capturing = 1; s->invalid = s->captured.count = 0; return 0;
}
int cuStreamEndCapture(Stream *s, Graph **graph) {
  if (!s->capturing) return 401;
  s->capturing = 0; IN_CONTEXT; if (s->invalid) return 901;
  *graph = make(sizeof **graph); **graph = s->captured; return 0;
}
int cuGraphInstantiateWithFlags(Graph **ready, Graph *graph, unsigned long long flags) {
  IN_CONTEXT; *ready = make(sizeof **ready); **ready = *graph; return 0;
}
int cuGraphDestroy(Graph *graph) { IN_CONTEXT; return drop(graph); }
int cuGraphExecDestroy(Graph *graph) { IN_CONTEXT; return drop(graph); }
int cuGraphLaunch(Graph *graph, Stream *s) {
  IN_CONTEXT; graph_launches++;
  for (int i = 0; i < graph->count; i++) queue(s, graph->work[i]);
  return 0;
}

/* Every kernel is the one in add_one.ptx. */
int cuModuleLoadData(void **module, const void *image) { IN_CONTEXT; *module = &spoilt; return 0; }
int cuModuleGetFunction(void **function, void *module, const char *name) { IN_CONTEXT; *function = module; return 0; }
int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, Stream *s, uint64_t **given, void **extra) {
  IN_CONTEXT; return queue(s, (Work){KERNEL, (void *)*given[1], (void *)*given[0], gx * bx, *given[2]});
}

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
  *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
  if (status) *status = !*function;
  return 0;
}
