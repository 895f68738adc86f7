// The message channel of messages.h, which the guest kernel serves at a number that no descriptor has.
"use strict";

const { Buffer, process } = globalThis; // a cell may declare these names for itself
const { read, writeSync } = require("fs");

const NUMBER = 0x7fff4d46; // PROTOCOL_MESSAGE_DESCRIPTOR

// The read waits on one of libuv's threads, so the event loop goes on.
async function readExactly(size) {
    const bytes = Buffer.alloc(size);
    for (let done = 0; done < size; ) {
        const count = await new Promise((resolve) => {
            read(NUMBER, bytes, done, size - done, null, (error, got) => resolve(error ? 0 : got));
        });
        if (!count) process.exit(0);
        done += count;
    }
    return bytes;
}

// Waits for the host's next message, and returns its fields as strings.
exports.receive = async function receive() {
    const sizes = await readExactly(4 * (await readExactly(4)).readUInt32LE());
    const fields = [];
    for (let at = 0; at < sizes.length; at += 4)
        fields.push(String(await readExactly(sizes.readUInt32LE(at))));
    return fields;
};

exports.send = function send(...texts) {
    const fields = texts.map((text) => Buffer.from(text));
    const header = Uint32Array.of(fields.length, ...fields.map((field) => field.length));
    const bytes = Buffer.concat([Buffer.from(header.buffer), ...fields]);
    for (let done = 0; done < bytes.length; ) done += writeSync(NUMBER, bytes, done);
};
