/* A sandbox's ports: how a request names one, who may use it, and what may pass in either direction. */
#ifndef E2B_PORTS_H
#define E2B_PORTS_H

#include "frontends/http/request.h"
#include "service/sandboxes/sandbox.h"

#define E2B_TRAFFIC_HEADER "E2B-Traffic-Access-Token"

/* ---- address.c ---- */

enum e2b_place {
    E2B_SERVER,      /* the server's own routes, and a sandbox's if E2b-Sandbox-Id names one */
    E2B_ROUTES_HOST, /* 49983-ID.DOMAIN or 49999-ID.DOMAIN: that sandbox's routes, and no others */
    E2B_PORT_HOST,   /* any other PORT-ID.DOMAIN */
    E2B_PORT_HEADERS,
};

struct e2b_address {
    enum e2b_place place;
    char id[64];   /* "" if none is named */
    uint16_t port; /* 0 if it is not a port's number */
};

/* A sandbox's host name wins over the two headers, so its pages can address nothing else. */
struct e2b_address e2b_read_address(const struct incoming *incoming);

/* Checks --domain, which may be NULL, once the server knows the URL that it listens at. */
bool e2b_set_domain(const char *given, const char *url, struct mayfly_error *error);
const char *e2b_domain(void); /* as clients are told it: NAME or NAME:PORT */

/* ---- port_rules.c ---- */

/* From and to the members of a sandbox's "network". */
bool e2b_read_port_rules(yyjson_val *network, struct port_rules *rules, struct mayfly_error *error);
void e2b_write_port_rules(struct buffer *text, const struct port_rules *rules);
bool e2b_refuse_port_rules(yyjson_val *network, struct mayfly_error *error); /* after its creation */

/* ---- port_headers.c ---- */

/* Takes the server's secrets out of a request, and gives it the Host that the sandbox's rules ask for. */
bool e2b_edit_port_request(struct request *request, uint16_t port);

/* Take from a guest's reply what would reach beyond its origin: a sandbox's own, or else the server's. */
void e2b_edit_reply_by_host(struct evkeyvalq *headers);
void e2b_edit_reply_by_headers(struct evkeyvalq *headers);

/* ---- ports.c ---- */

bool e2b_check_port_access(struct request *request); /* holds the sandbox in the request */
bool e2b_pass_to_port(struct request *request);

#endif
