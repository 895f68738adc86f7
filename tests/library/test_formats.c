/* The stored formats: manifests, the trailers of snapshots, and the state that a trailer holds. */
#include "mock_monitor.h"
#include "support.h"
#include "vmm/library/list.h"
#include "vmm/library/store/manifest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "00112233445566778899aabbccddeeff"
#define HEAD "mayfly-image 1\nlayer " DIGITS " a b.erofs\n"
#define HEAD_2 "mayfly-image 2\nlayer " DIGITS " a b.erofs\n"
#define HEAD_3 "mayfly-image 3\nlayer " DIGITS " a b.erofs\n"

/* As `printf abc | xxhsum -H2` prints it. */
static void hashes_read_as_xxhsum_prints_them(void **state)
{
    (void)state;
    assert_string_equal(hash_format(hash_bytes("abc", 3)).digits, "06b05ab6733a618578af5f94892f3950");
}

static bool parse(struct manifest *manifest, const char *source)
{
    char copy[4096];
    return manifest_parse(manifest, memcpy(copy, source, strlen(source) + 1), strlen(source), &test_error);
}

static void a_version_1_manifest_is_parsed(void **state)
{
    (void)state;
    struct manifest manifest;
    must(parse(&manifest, HEAD "\n# a comment\npreload numpy\nenv HOME=/x\nenv A=b = c\npreload a.b"));
    assert_int_equal(manifest.layer_count, 1);
    assert_string_equal(hash_format(manifest.layer_hashes[0]).digits, DIGITS);
    assert_string_equal(buffer_data(&manifest.layer_paths), "a b.erofs");
    assert_memory_equal(buffer_data(&manifest.preloads), "numpy\0a.b", 10);
    const char environment[] = "USER=user\0LANG=C.UTF-8\0PYTHONHASHSEED=0\0HOME=/x\0A=b = c";
    struct mayfly_bytes list = buffer_bytes(&manifest.environment);
    assert_int_equal(list_count(list), 6);
    assert_memory_equal(list_next(list, list.data), environment, sizeof environment);
    assert_string_equal(buffer_data(&manifest.runner), "/usr/libexec/mayfly/runner");
    manifest_free(&manifest);
}

static void a_version_2_manifest_implies_nothing_of_python(void **state)
{
    (void)state;
    struct manifest manifest;
    must(parse(&manifest, HEAD_2));
    assert_int_equal(manifest.runner.size, 0);
    assert_null(memmem(manifest.environment.data, manifest.environment.size, "PYTHON", 6));
    manifest_free(&manifest);

    must(parse(&manifest, HEAD_2 "preload a\nrunner /bin/x  -y"));
    assert_int_equal(manifest.runner.size, sizeof "/bin/x\0-y");
    assert_memory_equal(manifest.runner.data, "/bin/x\0-y", manifest.runner.size);
    manifest_free(&manifest);
}

static void a_bad_manifest_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "does not start"},
        {"mayfly-image 0\n", "does not start"},
        {"mayfly-image 2x\n", "does not start"},
        {"mayfly-image 4\n", "needs a newer Mayfly"},
        {HEAD_2 "user root", "line 3: this version"},
        {HEAD_3 "user a\nuser b", "only once"},
        {HEAD_3 "workdir app", "absolute path"},
        {HEAD_3 "env A=b\\", "backslash"},
        {HEAD_3 "command \\t", "backslash"},
        {HEAD_3 "runner-layer ../x", "no such layer"},
        {HEAD "runner /x", "line 3: this version"},
        {HEAD_2 "runner x", "absolute path"},
        {HEAD_2 "runner /x\nrunner /y", "line 4: the image has a runner"},
        {HEAD_2 "preload a", "names no runner"},
        {"mayfly-image 1\n", "no layer"},
        {HEAD "layer 0011 x", "line 3: a layer"},
        {HEAD "layer " DIGITS, "line 3: a layer"},
        {HEAD "layer " DIGITS "0 x", "line 3: a layer"},
        {HEAD "env =x", "line 3: env"},
        {HEAD "env x", "line 3: env"},
        {HEAD "\npreload --plain", "line 4: preload"},
        {HEAD "preload", "needs a value"},
        {HEAD "colour red", "keyword"},
    };
    struct manifest manifest;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_false(parse(&manifest, cases[i][0]));
        assert_contains(test_error.message, cases[i][1]);
        manifest_free(&manifest);
    }
    char tall[4096] = HEAD, *end = tall + strlen(tall);
    for (int i = 0; i < MANIFEST_LAYERS_MAX; i++)
        end = stpcpy(end, "layer " DIGITS " x\n");
    assert_false(parse(&manifest, tall));
    assert_contains(test_error.message, "too many layers");
    manifest_free(&manifest);
}

/* Returns a file that holds a small snapshot with a hole in it. */
static int write_snapshot_with(uint32_t disk_mib)
{
    struct snapshot_writer writer = {.draft.fd = memfd_create("snapshot", 0), .hasher = hasher_create()};
    struct snapshot_trailer trailer = {
        .record = {.protocol_version = 1, .memory_mib = 64, .layer_count = 1, .template = hash_bytes("t", 1)},
        .layers = {hash_bytes("l", 1)},
        .environment = {"A=b", 4},
        .runner = {"/r", 3},
        .state = text("state"),
        .disk_mib = disk_mib};
    assert_true(snapshot_write(&writer, 0, text("head")) && snapshot_write(&writer, 50, text("tail")) &&
                snapshot_write_trailer(&writer, 64, &trailer));
    hasher_free(writer.hasher);
    return writer.draft.fd;
}

static int write_snapshot(void)
{
    return write_snapshot_with(0);
}

static bool loads(int fd)
{
    struct snapshot_trailer trailer;
    if (!snapshot_read_trailer(&trailer, fd, "file", &test_error))
        return false;
    bool sound = snapshot_verify(&trailer, fd, "file", &test_error);
    if (sound) {
        assert_true(trailer.record.memory_mib == 64 && hash_equal(trailer.layers[0], hash_bytes("l", 1)));
        assert_text(trailer.state, "state");
    }
    free(trailer.storage);
    return sound;
}

/* The layout of version 3, byte for byte: saved sandboxes depend on it. */
static void the_trailer_keeps_its_layout(void **state)
{
    (void)state;
    char bytes[256];
    int fd = write_snapshot();
    assert_int_equal(pread(fd, bytes, sizeof bytes, 0), 180);
    assert_memory_equal(bytes + 64, ((uint32_t[]){0, 1, 64, 1, 4, 5}), 24);
    assert_memory_equal(bytes + 88, hash_bytes("t", 1).bytes, 16);
    assert_memory_equal(bytes + 104, hash_bytes("l", 1).bytes, 16);
    assert_memory_equal(bytes + 120, "A=b\0state\1\0\0\0\3\0\0\0/r", 20);
    assert_memory_equal(bytes + 140, "\100\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0MAYFLYSN", 24);
    assert_memory_equal(bytes + 164, hash_bytes(bytes, 164).bytes, 16);
    close(fd);
}

static void the_trailer_keeps_the_quota_of_a_disk(void **state)
{
    (void)state;
    uint32_t section[3];
    struct snapshot_trailer trailer;
    int fd = write_snapshot_with(MAYFLY_DISK_MIB_MAX);
    assert_true(files_read_at(fd, section, sizeof section, 140));
    assert_memory_equal(section, ((uint32_t[]){2, 4, MAYFLY_DISK_MIB_MAX}), sizeof section);
    must(snapshot_read_trailer(&trailer, fd, "file", &test_error));
    assert_int_equal(trailer.disk_mib, MAYFLY_DISK_MIB_MAX);
    free(trailer.storage);
    close(fd);

    fd = write_snapshot_with(MAYFLY_DISK_MIB_MAX + 1);
    assert_false(loads(fd));
    close(fd);
}

/* Version 1 is the same without the section that names the runner. */
static void a_version_1_trailer_has_the_first_runner(void **state)
{
    (void)state;
    char bytes[256];
    int fd = write_snapshot();
    assert_true(files_read_at(fd, bytes, 129, 0));
    struct snapshot_footer footer = {.body_size = 64, .version = 1, .magic = "MAYFLYSN"};
    memcpy(bytes + 129, &footer, sizeof footer);
    memcpy(bytes + 153, hash_bytes(bytes, 153).bytes, 16);
    assert_true(ftruncate(fd, 0) == 0 && files_write_at(fd, bytes, 169, 0));
    must(loads(fd));
    struct snapshot_trailer trailer;
    must(snapshot_read_trailer(&trailer, fd, "file", &test_error));
    assert_string_equal(trailer.runner.data, "/usr/libexec/mayfly/runner");
    free(trailer.storage);
    close(fd);
}

static void every_flipped_bit_and_every_cut_is_noticed(void **state)
{
    (void)state;
    int fd = write_snapshot();
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t bit = 0; bit < size * 8; bit++) {
        must(loads(fd));
        uint8_t byte;
        assert_true(files_read_at(fd, &byte, 1, bit / 8));
        assert_true(files_write_at(fd, &(uint8_t){byte ^ 1 << bit % 8}, 1, bit / 8));
        assert_false(loads(fd));
        assert_int_equal(test_error.kind, MAYFLY_ERROR_DAMAGED);
        assert_true(files_write_at(fd, &byte, 1, bit / 8));
    }
    while (size--) {
        assert_int_equal(ftruncate(fd, size), 0);
        assert_false(loads(fd));
        assert_int_equal(test_error.kind, MAYFLY_ERROR_DAMAGED);
    }
    close(fd);
}

static void a_snapshot_on_tmpfs_has_no_holes(void **state)
{
    (void)state;
    struct snapshot_writer writer = {.draft.fd = memfd_create("snapshot", 0), .hasher = hasher_create()};
    assert_true(snapshot_write_trailer(&writer, 8 << 20, &(struct snapshot_trailer){0}));
    struct stat status;
    assert_true(fstat(writer.draft.fd, &status) == 0 && status.st_blocks * 512 >= status.st_size);
    snapshot_writer_free(&writer);
}

static void a_later_version_is_not_called_damaged(void **state)
{
    (void)state;
    struct snapshot_footer footer = {.version = SNAPSHOT_VERSION + 1, .magic = "MAYFLYSN"};
    footer.checksum = hash_bytes(&footer, offsetof(struct snapshot_footer, checksum));
    int fd = memfd_create("snapshot", 0);
    assert_true(files_write_at(fd, &footer, sizeof footer, 0));
    assert_false(loads(fd));
    assert_contains(test_error.message, "newer Mayfly");
    close(fd);
}

static void a_later_protocol_is_not_called_damaged(void **state)
{
    (void)state;
    struct {
        struct snapshot_record record;
        struct snapshot_footer footer;
    } file = {{.protocol_version = PROTOCOL_VERSION + 1, .memory_mib = 1},
              {.version = SNAPSHOT_VERSION, .magic = "MAYFLYSN"}};
    file.footer.checksum = hash_bytes(&file, sizeof file - sizeof file.footer.checksum);
    int fd = memfd_create("snapshot", 0);
    assert_true(files_write_at(fd, &file, sizeof file, 0));
    assert_false(loads(fd));
    assert_int_equal(test_error.kind, MAYFLY_ERROR_INVALID);
    close(fd);
}

static bool decodes(struct mayfly_bytes bytes, struct buffer *again)
{
    struct mock_monitor mock = mock_start((struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE);
    vm_forget_session(mock.vm);
    bool ok = state_decode(mock.vm, bytes, &test_error);
    if (ok)
        state_encode(mock.vm, again);
    mock_finish(&mock);
    return ok;
}

static void the_state_keeps_its_layout(void **state)
{
    (void)state;
    static const uint32_t words[] = {
        9,
        4,
        1,
        4,
        0xf0f0f0f0, /* counts, and part of a frame */
        7,
        1, /* a process */
        PROTOCOL_WINDOW,
        1,
        0,
        4,
        0xabcd, /* its stdin */
        20,
        0,
        0,
        0, /* its messages */
        4,
        2, /* part of a message from it */
    };
    struct buffer again = {0};
    must(decodes((struct mayfly_bytes){words, sizeof words}, &again));
    assert_int_equal(again.size, sizeof words);
    assert_memory_equal(buffer_data(&again), words, sizeof words);
    for (size_t size = 1; size < sizeof words; size++)
        assert_false(decodes((struct mayfly_bytes){words, size}, &again));
    buffer_free(&again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_read_as_xxhsum_prints_them),
        cmocka_unit_test(a_version_1_manifest_is_parsed),
        cmocka_unit_test(a_version_2_manifest_implies_nothing_of_python),
        cmocka_unit_test(a_bad_manifest_is_refused_with_its_cause),
        cmocka_unit_test(the_trailer_keeps_its_layout),
        cmocka_unit_test(the_trailer_keeps_the_quota_of_a_disk),
        cmocka_unit_test(a_version_1_trailer_has_the_first_runner),
        cmocka_unit_test(every_flipped_bit_and_every_cut_is_noticed),
        cmocka_unit_test(a_snapshot_on_tmpfs_has_no_holes),
        cmocka_unit_test(a_later_version_is_not_called_damaged),
        cmocka_unit_test(a_later_protocol_is_not_called_damaged),
        cmocka_unit_test(the_state_keeps_its_layout),
    };
    return cmocka_run_group_tests_name("library formats", tests, NULL, NULL);
}
