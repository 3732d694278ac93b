/* The records 1 to 9, a block each, from a module that goes wrong as `-DFAULT='"name"'` says. */
#define _POSIX_C_SOURCE 200809L
#include <longshore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(name) (strcmp(FAULT, name) == 0)

typedef struct {
    uint8_t done;
    char line[64];
} Source;

static void segfault(void) { *(volatile int *)(uintptr_t)atoi("0") = 1; }

__attribute__((constructor)) static void on_load(void) {
    if (IS("segfault on load")) segfault();
}

static LongshoreStatus describe(LongshoreDescription *about, LongshoreFailure *failure) {
    (void)failure;
    about->name = about->version = about->summary = "faulty";
    about->restart = IS("other replay") ? LONGSHORE_RESTART_REPLAY : LONGSHORE_RESTART_SEEK;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus open_source(const LongshoreRequest *request, void **source,
                                   LongshoreFailure *failure) {
    if (IS("chatter")) puts("chatter"), fflush(stdout);
    if (strcmp(request->options, "{}") != 0 && !IS("any option")) {
        if (!IS("no message")) snprintf(failure->message, failure->capacity, "no options");
        return LONGSHORE_STATUS_INVALID_OPTIONS;
    }
    *source = calloc(1, sizeof(Source));
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus read_block(void *opaque, uint32_t timeout_ms, LongshoreBlock *block,
                                  LongshoreFailure *failure) {
    (void)timeout_ms, (void)failure;
    Source *source = opaque;
    int id = ++source->done;
    block->kind = id > 9 ? LONGSHORE_BLOCK_END : LONGSHORE_BLOCK_BYTES;
    block->data = (const uint8_t *)source->line;
    block->data_len = sprintf(source->line, "%s%d,note %d\n", id == 1 ? "id,note\n" : "", id,
                              IS("other replay") ? getpid() : id);
    if (id != 6) return LONGSHORE_STATUS_OK;
    if (IS("segfault")) segfault();
    if (IS("abort")) abort();
    if (IS("exit")) exit(0);
    if (IS("late")) sleep(3);
    while (IS("hang")) pause();
    if (IS("null block")) block->data = NULL;
    if (IS("wild block")) block->data = (const uint8_t *)8;
    if (IS("no columns")) block->kind = LONGSHORE_BLOCK_ROWS;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus position(void *opaque, const uint8_t **bytes, size_t *len,
                                LongshoreFailure *failure) {
    (void)failure;
    *bytes = &((Source *)opaque)->done;
    *len = 1;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus seek(void *opaque, const uint8_t *bytes, size_t len,
                            LongshoreFailure *failure) {
    if (len != 1 && !IS("any position")) {
        snprintf(failure->message, failure->capacity, "not a position");
        return LONGSHORE_STATUS_FATAL;
    }
    ((Source *)opaque)->done = *bytes + (IS("skips one") && *bytes == 4) + (IS("skips the last") && *bytes == 8);
    return LONGSHORE_STATUS_OK;
}

const LongshoreTable *longshore_module_faulty(uint32_t host_abi_version) {
    static LongshoreTable table = {
        .size = sizeof table, .describe = describe, .open = open_source, .read = read_block,
        .close = free, .position = position,
    };
    table.abi_version = IS("other version") ? 99 : host_abi_version;
    table.seek = IS("no seek") ? NULL : seek;
    return &table;
}
