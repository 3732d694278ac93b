/*
 * A module with an option of each role, which checks none of them. It yields one record, whose note
 * is its options as it got them. With the option `tail` it says that it never ends, and with `alone`
 * that it must be isolated.
 */
#include <longshore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t len;
    char text[4096];
} Courier;

static LongshoreStatus describe(LongshoreDescription *about, LongshoreFailure *failure) {
    (void)failure;
    about->name = about->version = about->summary = "courier";
    about->restart = LONGSHORE_RESTART_REPLAY;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus declare(size_t index, LongshoreDeclaration *option,
                               LongshoreFailure *failure) {
    (void)failure;
    static const LongshoreDeclaration all[] = {
        {.name = "inbox", .content = LONGSHORE_CONTENT_PATH, .role = LONGSHORE_ROLE_LOCATION},
        {.name = "extras", .content = LONGSHORE_CONTENT_PATH},
        {.name = "broker", .content = LONGSHORE_CONTENT_PLAIN, .role = LONGSHORE_ROLE_HOST},
        {.name = "endpoint", .content = LONGSHORE_CONTENT_URL},
        {.name = "store", .content = LONGSHORE_CONTENT_URL, .role = LONGSHORE_ROLE_DATABASE},
        {.name = "select", .content = LONGSHORE_CONTENT_CODE, .role = LONGSHORE_ROLE_QUERY},
        {.name = "filter", .content = LONGSHORE_CONTENT_CODE, .role = LONGSHORE_ROLE_COMMAND},
    };
    if (index >= sizeof all / sizeof *all) return LONGSHORE_STATUS_OK;
    option->name = all[index].name;
    option->content = all[index].content;
    option->role = all[index].role;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus traits(const char *options, uint64_t *traits, LongshoreFailure *failure) {
    (void)failure;
    if (strstr(options, "\"tail\":true")) *traits |= LONGSHORE_TRAIT_ENDLESS;
    if (strstr(options, "\"alone\":true")) *traits |= LONGSHORE_TRAIT_ISOLATED;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus open_source(const LongshoreRequest *request, void **source,
                                   LongshoreFailure *failure) {
    (void)failure;
    Courier *courier = *source = calloc(1, sizeof *courier);
    courier->len = sprintf(courier->text, "{\"id\":1,\"note\":%.4000s}\n", request->options);
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus read_block(void *source, uint32_t timeout_ms, LongshoreBlock *block,
                                  LongshoreFailure *failure) {
    (void)timeout_ms, (void)failure;
    Courier *courier = source;
    block->kind = courier->len ? LONGSHORE_BLOCK_BYTES : LONGSHORE_BLOCK_END;
    block->data = (const uint8_t *)courier->text;
    block->data_len = courier->len;
    courier->len = 0;
    return LONGSHORE_STATUS_OK;
}

const LongshoreTable *longshore_module_courier(uint32_t host_abi_version) {
    static const LongshoreTable table = {
        .size = sizeof table, .abi_version = LONGSHORE_ABI_VERSION, .describe = describe,
        .open = open_source, .read = read_block, .close = free, .declare = declare, .traits = traits,
    };
    return host_abi_version == LONGSHORE_ABI_VERSION ? &table : NULL;
}
