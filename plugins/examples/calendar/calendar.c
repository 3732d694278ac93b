/*
 * An example access module that yields typed rows: `count` days from 2026-01-01, each with its number.
 *
 *     cc -shared -fPIC -I plugin-api/include -o liblongshore_calendar.so calendar.c
 *
 *     [source]
 *     module = "calendar"
 *     count = 3650
 */
#include <longshore.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS_IN_A_BLOCK = 1000, COLUMNS = 2, MOST = 1000000, DAYS_FROM_1970_TO_2026 = 20454 };

/* The host releases a batch before its next call, so each batch can use the same memory. */
typedef struct {
    int count, done;
    int64_t numbers[ROWS_IN_A_BLOCK];
    int32_t days[ROWS_IN_A_BLOCK];
    const void *buffers[COLUMNS][2], *no_nulls[1];
    struct ArrowSchema types[COLUMNS], *type_list[COLUMNS];
    struct ArrowArray arrays[COLUMNS], *array_list[COLUMNS];
} Calendar;

/* With nothing to free, releasing only marks a struct and its children as released. */
static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) release_schema(schema->children[i]);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) release_array(array->children[i]);
    array->release = NULL;
}

/* A column of a fixed width has two buffers: a bitmap of its NULLs, if it has any, and its values. */
static void set_column(Calendar *c, int i, const char *name, const char *format, const void *values,
                       int rows) {
    c->buffers[i][1] = values;
    c->types[i] = (struct ArrowSchema){.format = format, .name = name, .release = release_schema};
    c->arrays[i] = (struct ArrowArray){
        .length = rows, .n_buffers = 2, .buffers = c->buffers[i], .release = release_array};
    c->type_list[i] = &c->types[i];
    c->array_list[i] = &c->arrays[i];
}

static LongshoreStatus read_block(void *source, uint32_t timeout_ms, LongshoreBlock *block,
                                  LongshoreFailure *failure) {
    (void)timeout_ms;
    if (block->size <= offsetof(LongshoreBlock, array)) {
        snprintf(failure->message, failure->capacity, "this Longshore takes no Arrow batches");
        return LONGSHORE_STATUS_FATAL;
    }
    Calendar *c = source;
    int rows = 0;
    for (; rows < ROWS_IN_A_BLOCK && c->done < c->count; rows++) {
        c->days[rows] = DAYS_FROM_1970_TO_2026 + c->done;
        c->numbers[rows] = ++c->done;
    }
    block->kind = rows ? LONGSHORE_BLOCK_ARROW : LONGSHORE_BLOCK_END;
    if (!rows) return LONGSHORE_STATUS_OK;

    set_column(c, 0, "n", "l", c->numbers, rows);   /* 64-bit integers */
    set_column(c, 1, "day", "tdD", c->days, rows);  /* days since 1970 */
    *block->schema = (struct ArrowSchema){
        .format = "+s", .n_children = COLUMNS, .children = c->type_list, .release = release_schema};
    *block->array = (struct ArrowArray){
        .length = rows, .n_buffers = 1, .buffers = c->no_nulls,
        .n_children = COLUMNS, .children = c->array_list, .release = release_array};
    return LONGSHORE_STATUS_OK;
}

/* It yields the same rows each time, so the host can skip to a checkpoint by itself. */
static LongshoreStatus describe(LongshoreDescription *description, LongshoreFailure *failure) {
    (void)failure;
    description->name = "calendar";
    description->version = "1.0.0";
    description->summary = "numbered days";
    description->restart = LONGSHORE_RESTART_REPLAY;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus open_source(const LongshoreRequest *request, void **source,
                                   LongshoreFailure *failure) {
    int count = 0, end = 0;
    sscanf(request->options, " { \"count\" : %8d }%n", &count, &end);
    if (end == 0 || count < 1 || count > MOST) {
        snprintf(failure->message, failure->capacity,
                 "`count` is the only option, and is from 1 to %d", MOST);
        return LONGSHORE_STATUS_INVALID_OPTIONS;
    }
    Calendar *c = *source = calloc(1, sizeof *c);
    if (!c) {
        snprintf(failure->message, failure->capacity, "out of memory");
        return LONGSHORE_STATUS_TRANSIENT;
    }
    c->count = count;
    return LONGSHORE_STATUS_OK;
}

const LongshoreTable *longshore_module_calendar(uint32_t host_abi_version) {
    static const LongshoreTable table = {
        .size = sizeof table, .abi_version = LONGSHORE_ABI_VERSION,
        .describe = describe, .open = open_source, .read = read_block, .close = free,
    };
    return host_abi_version == LONGSHORE_ABI_VERSION ? &table : NULL;
}
