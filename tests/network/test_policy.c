/* The allowlist's decisions. These are pure functions: nothing here opens a socket or resolves a name. */
#include "vmm/library/network/dns.h"
#include "vmm/library/network/policy.h"
#include "vmm/library/network/stand_in.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PUBLIC_4 "11.22.33.44"
#define PUBLIC_6 "2a00:1::1"

static struct mayfly_error error;

static struct ip ip(const char *text)
{
    struct ip_range range;
    assert_true(ip_range_parse(text, &range));
    return range.first;
}

static bool by_address(const struct mayfly_network *network, const char *address, uint16_t port)
{
    struct destination destination = destination_from_ip(ip(address), port);
    return !policy_decide(network, &destination);
}

/* `address` is what the name resolved to, or NULL before that. */
static bool by_name(const struct mayfly_network *network, const char *name, const char *address,
                    uint16_t port)
{
    struct destination destination = {.has_ip = address, .port = port};
    assert_true(host_name_normalize(name, strlen(name), destination.name));
    if (address)
        destination.ip = ip(address);
    return !policy_decide(network, &destination);
}

static struct mayfly_network *create(const char *const *allow, const char *const *allow_private)
{
    struct mayfly_network *network = mayfly_network_create(allow, allow_private, &error);
    assert_non_null(network);
    return network;
}

static struct mayfly_network *narrow(struct mayfly_network *parent, const char *const *allow,
                                     const char *const *deny, bool allow_others)
{
    struct mayfly_network_request request = {.allow = allow, .deny = deny, .allow_others = allow_others};
    return mayfly_network_narrow(parent, &request, &error);
}

static void names_match_whole_labels(void **state)
{
    (void)state;
    struct mayfly_network *network = create(LIST("A.Test.:443", "*.b.test", "c.test:80-90"), NULL);
    assert_true(by_name(network, "a.TEST", NULL, 0));
    assert_true(by_name(network, "a.test.", PUBLIC_4, 443));
    assert_false(by_name(network, "a.test", PUBLIC_4, 444));
    assert_true(by_name(network, "x.y.b.test", PUBLIC_6, 1));
    assert_true(by_name(network, "c.test", PUBLIC_4, 80) && by_name(network, "c.test", PUBLIC_4, 90));
    assert_false(by_name(network, "c.test", PUBLIC_4, 79) || by_name(network, "c.test", PUBLIC_4, 91));
    for (const char *const *name = LIST("x.a.test", "xa.test", "b.test", "xb.test", "x.b.test.x"); *name;
         name++)
        assert_false(by_name(network, *name, NULL, 0));
    assert_false(by_address(network, PUBLIC_4, 443));
    mayfly_network_free(network);
}

static void ranges_grant_addresses_and_no_names(void **state)
{
    (void)state;
    struct mayfly_network *network =
        create(LIST("11.22.32.0/23:80", "[2a00:1::/32]:443", "10.1.0.0/16"), NULL);
    assert_true(by_address(network, PUBLIC_4, 80) && by_address(network, "::ffff:" PUBLIC_4, 80));
    assert_false(by_address(network, "11.22.34.0", 80) || by_address(network, "11.22.31.255", 80));
    assert_true(by_address(network, PUBLIC_6, 443));
    assert_false(by_address(network, PUBLIC_6, 80));
    assert_true(by_address(network, "10.1.2.3", 5));
    assert_false(by_name(network, "a.test", NULL, 0) || by_name(network, "a.test", PUBLIC_4, 80));
    mayfly_network_free(network);

    network = create(LIST("::/0"), NULL);
    assert_true(by_address(network, PUBLIC_6, 1));
    assert_false(by_address(network, PUBLIC_4, 1));
    mayfly_network_free(network);
}

static void private_addresses_need_naming(void **state)
{
    (void)state;
    struct mayfly_network *wide = create(LIST("*", "0.0.0.0/0", "::/0", "a.test", "localhost"), NULL);
    struct mayfly_network *open = create(LIST("*"), LIST("0.0.0.0/0", "::/0"));
    const char *const *addresses = LIST("10.0.0.1", "172.31.255.255", "192.168.0.1", "127.0.0.1", "127.9.9.9",
                                        "::1", "100.64.0.1", "fc00::1", "fec0::1", "::ffff:10.0.0.1");
    for (; *addresses; addresses++) {
        assert_false(by_address(wide, *addresses, 80) || by_name(wide, "a.test", *addresses, 80));
        assert_true(by_name(open, "a.test", *addresses, 80));
        assert_false(by_address(open, *addresses, 80));
    }
    assert_true(by_address(wide, "172.32.0.0", 80) && by_address(wide, "100.128.0.0", 80));
    mayfly_network_free(wide);
    mayfly_network_free(open);

    struct mayfly_network *network =
        create(LIST("a.test", "localhost:81", "10.2.0.0/16"), LIST("10.1.0.0/16", "127.0.0.0/8"));
    assert_true(by_name(network, "a.test", "10.1.0.1", 80));
    assert_false(by_name(network, "a.test", "10.2.0.1", 80) || by_address(network, "10.1.0.1", 80));
    assert_true(by_address(network, "127.0.0.1", 81));
    assert_false(by_address(network, "127.0.0.1", 80) || by_address(network, "127.0.0.2", 81));
    mayfly_network_free(network);
}

static void some_addresses_are_never_allowed(void **state)
{
    (void)state;
    const char *const *everything = LIST("0.0.0.0/0", "::/0", "100.64.0.0/10", "fc00::/7", "64:ff9b::/96");
    struct mayfly_network *networks[] = {create(everything, everything), create(LIST("*"), everything)};
    const char *const *addresses =
        LIST("169.254.169.254", "169.254.0.0", "fe80::1", "100.100.100.200", "168.63.129.16", "192.0.0.192",
             "fd00:ec2::254", "fd20:ce::254", "0.0.0.0", "::", "224.0.0.1", "255.255.255.255", "ff02::1",
             "::ffff:169.254.169.254", "::169.254.169.254", "::ffff:0:a9fe:a9fe", "64:ff9b::a9fe:a9fe",
             "64:ff9b::7f00:1", "64:ff9b:1::1", "2002:a9fe:a9fe::", "2001:0:1::1", "2a00:1::5efe:a9fe:a9fe");
    for (; *addresses; addresses++)
        for (int i = 0; i < 2; i++)
            if (by_address(networks[i], *addresses, 80) || by_name(networks[i], "a.test", *addresses, 80))
                fail_msg("%s was allowed", *addresses);
    assert_true(by_name(networks[1], "a.test", "64:ff9b::" PUBLIC_4, 80));
    mayfly_network_free(networks[0]);
    mayfly_network_free(networks[1]);
}

static void bad_entries_are_named(void **state)
{
    (void)state;
    const char *const *entries =
        LIST("", ".", "a..test", "https://a.test", "a.test/path", "a.test:", "a.test:0", "a.test:65536",
             "a.test:9-8", "a.test:+80", "*a.test", "a.*.test", "*.", "a b", "10.0.0.0/33", "10.0.0.0/",
             "10.0.0", "2130706433", "0x7f.0x1", "010.0.0.1", "[::1", "[::1]80", "[a.test]", "::/129",
             "fe80::1%lo", "169.254.169.254");
    for (; *entries; entries++) {
        char quoted[64];
        snprintf(quoted, sizeof quoted, "'%s'", *entries);
        if (mayfly_network_create(LIST("a.test", *entries), NULL, &error) || !strstr(error.message, quoted))
            fail_msg("%s: %s", quoted, error.message);
        assert_int_equal(error.kind, MAYFLY_ERROR_INVALID);
    }
    assert_null(mayfly_network_create(NULL, LIST("a.test"), &error));
    assert_null(mayfly_network_create(NULL, LIST("10.0.0.0/8:80"), &error));
}

static void requests_only_narrow(void **state)
{
    (void)state;
    struct mayfly_network *server = create(LIST("*.a.test:443", "11.22.0.0/16"), NULL);
    for (const char *const *entry = LIST("b.test", "a.test", "x.a.test:80", "11.23.0.0/16"); *entry;
         entry++) {
        assert_null(narrow(server, LIST(*entry), NULL, false));
        assert_non_null(strstr(error.message, *entry));
    }
    assert_null(narrow(NULL, LIST("a.test"), NULL, false));

    struct mayfly_network *one = narrow(server, LIST("x.a.test", "11.0.0.0/8:22"), NULL, false);
    mayfly_network_free(server);
    assert_true(by_name(one, "x.a.test", PUBLIC_4, 443) && by_address(one, PUBLIC_4, 22));
    assert_false(by_name(one, "x.a.test", PUBLIC_4, 80) || by_name(one, "y.a.test", NULL, 0));
    assert_false(by_address(one, "11.23.0.1", 22) || by_address(one, PUBLIC_4, 23));
    mayfly_network_free(one);
}

static void a_request_allows_before_it_denies(void **state)
{
    (void)state;
    struct mayfly_network *server = create(LIST("*"), NULL);
    struct mayfly_network *some = narrow(server, LIST("a.test"), LIST("11.22.33.0/24", "c.test:25"), true);
    assert_true(by_name(some, "a.test", PUBLIC_4, 80) && by_name(some, "b.test", "11.0.0.1", 80));
    assert_false(by_name(some, "b.test", PUBLIC_4, 80) || by_address(some, "64:ff9b::" PUBLIC_4, 80));
    assert_true(by_name(some, "c.test", NULL, 0));
    assert_false(by_name(some, "c.test", NULL, 25));

    struct mayfly_network *only = narrow(server, LIST("a.test"), LIST("0.0.0.0/0"), true);
    assert_true(by_name(only, "a.test", PUBLIC_6, 80));
    assert_false(by_name(only, "b.test", NULL, 0) || by_address(only, PUBLIC_6, 80));
    mayfly_network_free(server);
    mayfly_network_free(some);
    mayfly_network_free(only);
}

static void queries_are_read_whole_or_not_at_all(void **state)
{
    (void)state;
    uint8_t message[] = "id\1\0\0\1\0\0\0\0\0\0\3WwW\4test\0\0\1\0\1", answer[DNS_SIZE_MAX];
    const uint8_t expected[] =
        "id\x81\x80\0\1\0\1\0\0\0\0\3WwW\4test\0\0\1\0\1\xc0\14\0\1\0\1\0\0\0\74\0\4\1\2\3\4";
    struct dns_query query;
    for (size_t size = 0; size < sizeof message - 1; size++)
        assert_false(dns_parse(message, size, &query));
    assert_true(dns_parse(message, sizeof message - 1, &query));
    assert_string_equal(query.name, "www.test");
    struct ip address = ip("1.2.3.4");
    assert_int_equal(dns_answer(message, &query, DNS_FOUND, &address, answer), sizeof expected - 1);
    assert_memory_equal(answer, expected, sizeof expected - 1);

    for (int i = 0; i < 3; i++) {
        message[14] = ".\n"[i];
        assert_true(dns_parse(message, sizeof message - 1, &query));
        assert_string_equal(query.name, "");
    }
    message[12] = 0xc0;
    assert_false(dns_parse(message, sizeof message - 1, &query));
}

static void each_name_has_its_own_stand_in(void **state)
{
    (void)state;
    static struct ip given[3 * STAND_IN_COUNT_MAX];
    struct stand_ins table = {0};
    char name[32];
    for (int i = 0; i < 3 * STAND_IN_COUNT_MAX; i++) {
        snprintf(name, sizeof name, "n%d.test", i * 7919);
        assert_true(stand_in_assign(&table, name, &given[i]) && stand_in_is(given[i]));
    }
    assert_int_equal(table.count, STAND_IN_COUNT_MAX);
    for (int i = 2 * STAND_IN_COUNT_MAX; i < 3 * STAND_IN_COUNT_MAX; i++) {
        snprintf(name, sizeof name, "n%d.test", i * 7919);
        assert_string_equal(stand_in_name(&table, given[i]), name);
    }
    stand_ins_clear(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_whole_labels),
        cmocka_unit_test(ranges_grant_addresses_and_no_names),
        cmocka_unit_test(private_addresses_need_naming),
        cmocka_unit_test(some_addresses_are_never_allowed),
        cmocka_unit_test(bad_entries_are_named),
        cmocka_unit_test(requests_only_narrow),
        cmocka_unit_test(a_request_allows_before_it_denies),
        cmocka_unit_test(queries_are_read_whole_or_not_at_all),
        cmocka_unit_test(each_name_has_its_own_stand_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
