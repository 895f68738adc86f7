// Gives a copy of a sandbox random numbers of its own.
"use strict";

const { process } = globalThis; // a cell may declare this name for itself
const fs = require("fs");

// More than Node draws ahead for these two functions.
const UUIDS_AHEAD = 256;
const INTEGERS_AHEAD = 4096;

// V8's generator cannot be seeded again, so the kernel's takes its place.
function replaceMathRandom() {
    const device = fs.openSync("/dev/urandom", "r");
    const words = new Uint32Array(1024);
    let used = words.length;
    Math.random = function random() {
        if (used === words.length) {
            fs.readSync(device, words, 0, words.byteLength, null);
            used = 0;
        }
        return ((words[used++] >>> 6) * 2 ** 27 + (words[used++] >>> 5)) / 2 ** 53;
    };
}

function reseedCrypto() {
    try {
        process.dlopen({ exports: {} }, `${__dirname}/node_reseed.node`);
    } catch (error) {
        throw new Error(`this copy of a sandbox cannot reseed Node, so restart its context: ${error.message}`);
    }
    const crypto = require("crypto");
    for (let count = 0; count < UUIDS_AHEAD; count++) crypto.randomUUID();
    for (let count = 0; count < INTEGERS_AHEAD; count++) crypto.randomInt(2);
}

module.exports = function reseed() {
    if (process.versions.openssl) reseedCrypto();
    replaceMathRandom();
};
