/*
 * A module that keeps state: the records after the last run's, up to the number in the file `reading`.
 * Its state is that number, with -DPADDED=N in N bytes. With -DFORGETFUL a seek loses it.
 * Each source adds the state that it was given to the file `given`. -DNAME renames it.
 */
#include <longshore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef NAME
#define NAME meter
#endif
#define QUOTED(word) #word
#define TEXT(word) QUOTED(word)
#define JOINED(name) longshore_module_##name
#define ENTRY(name) JOINED(name)

typedef struct {
    int done, last, highest, has_begun;
    char text[LONGSHORE_STATE_LIMIT + 1];
} Meter;

static LongshoreStatus describe(LongshoreDescription *about, LongshoreFailure *failure) {
    (void)failure;
    about->name = about->version = about->summary = TEXT(NAME);
    about->restart = LONGSHORE_RESTART_SEEK;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus traits(const char *options, uint64_t *traits, LongshoreFailure *failure) {
    (void)options, (void)failure;
    *traits = LONGSHORE_TRAIT_KEEPS_STATE;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus open_source(const LongshoreRequest *request, void **source,
                                   LongshoreFailure *failure) {
    if (strcmp(request->options, "{}") != 0) {
        snprintf(failure->message, failure->capacity, "it has no options");
        return LONGSHORE_STATUS_INVALID_OPTIONS;
    }
    Meter *meter = *source = calloc(1, sizeof *meter);
    if (request->state_len) memcpy(meter->text, request->state, request->state_len);
    meter->done = atoi(meter->text);
    FILE *reading = fopen("reading", "r"), *given = fopen("given", "a");
    if (fscanf(reading, "%d", &meter->last) != 1) abort();
    fprintf(given, "%d ", meter->done);
    fclose(reading), fclose(given);
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus read_block(void *source, uint32_t timeout_ms, LongshoreBlock *block,
                                  LongshoreFailure *failure) {
    (void)timeout_ms, (void)failure;
    Meter *meter = source;
    block->kind = LONGSHORE_BLOCK_BYTES;
    block->data = (const uint8_t *)meter->text;
    if (!meter->has_begun) {
        meter->has_begun = 1;
        block->data_len = sprintf(meter->text, "id,note\n");
    } else if (meter->done < meter->last) {
        meter->highest = ++meter->done;
        block->data_len = sprintf(meter->text, "%d,note %d\n", meter->done, meter->done);
    } else {
        block->kind = LONGSHORE_BLOCK_END;
    }
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus position(void *source, const uint8_t **bytes, size_t *len,
                                LongshoreFailure *failure) {
    (void)failure;
    Meter *meter = source;
    *bytes = (const uint8_t *)&meter->done;
    *len = sizeof meter->done;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus seek(void *source, const uint8_t *bytes, size_t len,
                            LongshoreFailure *failure) {
    Meter *meter = source;
    if (len != sizeof meter->done) {
        snprintf(failure->message, failure->capacity, "not a position");
        return LONGSHORE_STATUS_FATAL;
    }
    memcpy(&meter->done, bytes, len);
    meter->has_begun = 1;
#ifndef FORGETFUL
    meter->highest = meter->done;
#endif
    return LONGSHORE_STATUS_OK;
}

/* It does nothing, but has the host open a source for it after a crash. */
static LongshoreStatus commit(void *source, const uint8_t *bytes, size_t len, uint8_t applied,
                              LongshoreFailure *failure) {
    (void)source, (void)bytes, (void)len, (void)applied, (void)failure;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus state(void *source, const uint8_t **bytes, size_t *len,
                             LongshoreFailure *failure) {
    (void)failure;
    Meter *meter = source;
    *bytes = (const uint8_t *)meter->text;
    *len = meter->highest ? sprintf(meter->text, "%d", meter->highest) : 0;
#ifdef PADDED
    *len = PADDED;
#endif
    return LONGSHORE_STATUS_OK;
}

const LongshoreTable *ENTRY(NAME)(uint32_t host_abi_version) {
    static const LongshoreTable table = {
        .size = sizeof table, .abi_version = LONGSHORE_ABI_VERSION, .describe = describe,
        .open = open_source, .read = read_block, .close = free, .position = position, .seek = seek,
        .commit = commit, .traits = traits, .state = state,
    };
    return host_abi_version == LONGSHORE_ABI_VERSION ? &table : NULL;
}
