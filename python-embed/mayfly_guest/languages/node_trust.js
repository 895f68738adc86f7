// Node reads NODE_EXTRA_CA_CERTS only as it starts, but a sandbox may be given header rules later.
"use strict";

const fs = require("fs");

// From now on, each connection that trusts Node's usual authorities also trusts those in the file.
module.exports = function trust(path) {
    if (!fs.existsSync(path)) return;
    const tls = require("tls");
    const create = tls.createSecureContext;
    // Parsing a whole list would slow every connection, so Node's own authorities are left to Node.
    const bare = (certificate) => certificate.replace(/\s/g, "");
    const known = new Set(tls.rootCertificates.map(bare));
    const all = fs.readFileSync(path, "latin1").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    const extra = (all ?? []).filter((certificate) => !known.has(bare(certificate)));
    tls.createSecureContext = function createSecureContext(options) {
        const made = create(options);
        if (!options?.ca) extra.forEach((certificate) => made.context.addCACert(certificate));
        return made;
    };
};
