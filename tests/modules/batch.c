/*
 * A module that yields one Arrow batch, built by hand, with a column of each type. The option
 * `fault` spoils it. It aborts if the batch is not released exactly once before the next call.
 *
 * Each array has four values. The batch and its columns are each a slice from index 1, so the two
 * rows are the last two values, and where there is a bitmap the last is NULL.
 */

#include <longshore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IS(name) (strstr(options, "\"" name "\"") != NULL)
#define FIXED(name, format, type, value) \
    add(name, format, 2, nulls, kept((type[]){1, 1, value, 1}, 4 * sizeof(type)), NULL)

enum { MOST = 40 };

static char options[200];
static int is_done, unreleased, count;
static struct ArrowSchema types[MOST], *type_list[MOST];
static struct ArrowArray arrays[MOST], *array_list[MOST];
static const void *buffers[MOST][3], *whole[1];
static const uint8_t nulls[] = {0x07};

static void release_child_schema(struct ArrowSchema *schema) { (void)schema, abort(); }
static void release_child_array(struct ArrowArray *array) { (void)array, abort(); }
static void release_schema(struct ArrowSchema *schema) { schema->release = NULL, unreleased--; }
static void release_array(struct ArrowArray *array) { array->release = NULL, unreleased--; }

/* Copies the values to an odd address, since the interface does not promise alignment. */
static const void *kept(const void *values, size_t size) {
    static _Alignas(16) char memory[MOST][80];
    return memcpy(memory[count] + 1, values, size);
}

static int add(const char *name, const char *format, int n_buffers, const void *first,
               const void *second, const void *third) {
    int i = count++;
    buffers[i][0] = first, buffers[i][1] = second, buffers[i][2] = third;
    types[i] = (struct ArrowSchema){.format = format, .name = name, .release = release_child_schema};
    arrays[i] = (struct ArrowArray){.length = 3, .offset = 1, .null_count = first == nulls ? -1 : 0,
                                    .n_buffers = n_buffers, .buffers = buffers[i],
                                    .release = release_child_array};
    type_list[i] = &types[i], array_list[i] = &arrays[i];
    return i;
}

static void add_union(const char *name, const char *format, const void *places, int first_member) {
    static const int8_t ids[] = {7, 7, 7, 3}, unknown[] = {7, 7, 7, 9};
    int i = add(name, format, places ? 2 : 1, IS("type id") ? unknown : ids, places, NULL);
    types[i].n_children = arrays[i].n_children = 2;
    types[i].children = &type_list[first_member], arrays[i].children = &array_list[first_member];
}

static void add_columns(void) {
    static const int32_t offsets[] = {0, 1, 2, 6, 6}, backwards[] = {0, 1, 5, 2, 6};
    static const int64_t large[] = {0, 1, 2, 6, 6};
    static const int32_t places[] = {0, 0, 1, 1}, beyond[] = {0, 0, 1, 3};
    FIXED("i8", "c", int8_t, INT8_MIN);
    add("text", "u", 3, NULL, IS("offsets") ? backwards : offsets, "xya\"\xC3\xA9");
    FIXED("i16", "s", int16_t, INT16_MIN);
    FIXED("i32", "i", int32_t, INT32_MIN);
    FIXED("i64", "l", int64_t, INT64_MIN);
    FIXED("u8", "C", uint8_t, UINT8_MAX);
    FIXED("u16", "S", uint16_t, UINT16_MAX);
    FIXED("u32", "I", uint32_t, UINT32_MAX);
    FIXED("u64", "L", uint64_t, UINT64_MAX);
    FIXED("f16", "e", uint16_t, 0xBE00);
    FIXED("f32", "f", float, 0.1f);
    FIXED("f64", "g", double, 0.1);
    FIXED("d32", "d:9,-2,32", int32_t, 12);
    FIXED("d64", "d:18,3,64", int64_t, -1500);
    FIXED("d128", "d:38,4", __int128, -((__int128)1 << 100));
    FIXED("date32", "tdD", int32_t, 20487);
    FIXED("date64", "tdm", int64_t, -86400000);
    FIXED("time_s", "tts", int32_t, 3661);
    FIXED("time_ms", "ttm", int32_t, 3661500);
    FIXED("time_us", "ttu", int64_t, 86399999999);
    FIXED("time_ns", "ttn", int64_t, 1600);
    FIXED("at_s", "tss:", int64_t, -62135596801);
    FIXED("at_ms", "tsm:Asia/Tokyo", int64_t, -1);
    FIXED("at_us", "tsu:", int64_t, 1770091506789012);
    FIXED("at_ns", "tsn:UTC", int64_t, 1770091506789012900);
    add("truth", "b", 2, nulls, "\x04", NULL);
    add("large_text", "U", 3, nulls, large, "xylong");
    add("bytes", "z", 3, NULL, offsets, "xy\0\1\2\xFF");
    add("large_bytes", "Z", 3, nulls, large, "xy\0\1\2\xFF");
    add("id", "w:16", 2, nulls, "................................0123456789abcdef................", NULL);
    add("nothing", "n", 0, NULL, NULL, NULL);
    add_union("dense", "+ud:7,3", IS("place") ? beyond : places, 0);
    /* A sparse union's offset counts in its members too, which have their own. */
    add_union("sparse", "+us:3,7", NULL, 1);
    arrays[count - 1].offset = 0, buffers[count - 1][0] = "\7\7\3";
}

static LongshoreStatus read_block(void *source, uint32_t timeout_ms, LongshoreBlock *block,
                                  LongshoreFailure *failure) {
    (void)source, (void)timeout_ms;
    if (unreleased) abort();
    block->kind = is_done++ ? LONGSHORE_BLOCK_END : LONGSHORE_BLOCK_ARROW;
    if (block->kind == LONGSHORE_BLOCK_END || IS("nothing")) return LONGSHORE_STATUS_OK;
    add_columns();
    *block->schema = (struct ArrowSchema){
        .format = "+s", .n_children = count, .children = type_list, .release = release_schema};
    *block->array = (struct ArrowArray){
        .length = 2, .offset = 1, .n_buffers = 1, .buffers = whole,
        .n_children = count, .children = array_list, .release = release_array};
    unreleased = 2;

    if (IS("list")) types[2].format = "+l";
    if (IS("wide decimal")) types[2].format = "d:76,0,256";
    if (IS("dictionary")) types[2].dictionary = &types[1];
    if (IS("no struct")) block->schema->format = "l";
    if (IS("children")) block->array->n_children--;
    if (IS("null row")) whole[0] = "\x03", block->array->null_count = 1;
    if (IS("no name")) types[2].name = NULL;
    if (IS("no child")) array_list[2] = NULL;
    if (IS("short")) arrays[2].length = 2;
    if (IS("negative")) arrays[2].offset = -1;
    if (IS("buffers")) arrays[2].n_buffers = 1;
    if (IS("no values")) buffers[2][1] = NULL;
    if (IS("no bitmap")) arrays[1].null_count = 1;
    if (!IS("failure")) return LONGSHORE_STATUS_OK;
    snprintf(failure->message, failure->capacity, "it failed after the export");
    return LONGSHORE_STATUS_FATAL;
}

static LongshoreStatus describe(LongshoreDescription *description, LongshoreFailure *failure) {
    (void)failure;
    description->name = "batch";
    description->version = "1";
    description->summary = "one batch with a column of each type";
    description->restart = LONGSHORE_RESTART_REPLAY;
    return LONGSHORE_STATUS_OK;
}

static LongshoreStatus open_source(const LongshoreRequest *request, void **source,
                                   LongshoreFailure *failure) {
    (void)source, (void)failure;
    snprintf(options, sizeof options, "%s", request->options);
    is_done = count = 0;
    return LONGSHORE_STATUS_OK;
}

static void close_source(void *source) {
    (void)source;
    if (unreleased) abort();
}

const LongshoreTable *longshore_module_batch(uint32_t host_abi_version) {
    static const LongshoreTable table = {
        .size = sizeof table, .abi_version = LONGSHORE_ABI_VERSION,
        .describe = describe, .open = open_source, .read = read_block, .close = close_source,
    };
    return host_abi_version == LONGSHORE_ABI_VERSION ? &table : NULL;
}
