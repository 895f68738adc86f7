// Runs JavaScript and TypeScript cells. V8 evaluates them as a browser's console does: a cell may await at
// its top level, and may declare a name again. Timers and servers go on between cells.
"use strict";

const fs = require("fs");
const inspector = require("inspector");
const util = require("util");
const vm = require("vm");
const channel = require("./node_channel.js");
const reseed = require("./node_reseed.js");
const source = require("./node_source.js");

// A cell may declare a name of Node's for itself, as in `function process(data)`.
const { Buffer, process, setImmediate } = globalThis;

const JSON_DEPTH_MAX = 100;
const session = new inspector.Session();
const bridge = {}; // cells reach it as source.BRIDGE
let interrupt = () => {};
let needsSeed = false;
let trustedFile = process.env.NODE_EXTRA_CA_CERTS;

function interruption() {
    const error = new Error("the cell was interrupted");
    return Object.assign(error, { name: "KeyboardInterrupt", stack: `KeyboardInterrupt: ${error.message}` });
}

// Returns the value that the inspector describes. The box keeps it from being taken for a promise.
function boxed(remote) {
    const { objectId, unserializableValue, value } = remote;
    const argument = objectId ? { objectId } : unserializableValue ? { unserializableValue } : { value };
    session.post("Runtime.evaluate", { expression: source.BRIDGE, objectGroup: "cell" }, (_, { result }) => {
        session.post("Runtime.callFunctionOn", {
            objectId: result.objectId,
            functionDeclaration: "function (value) { this.box = { value }; }",
            arguments: [argument],
        });
    });
    return bridge.box;
}

function evaluate(expression) {
    return new Promise((resolve, reject) => {
        const options = { expression, replMode: true, awaitPromise: true, objectGroup: "cell" };
        const answered = (failure, answer) => {
            if (/terminated/.test(failure?.message)) reject(interruption());
            else if (failure) reject(new Error(failure.message));
            else if (answer.exceptionDetails) reject(boxed(answer.exceptionDetails.exception).value);
            else resolve(boxed(answer.result));
        };
        interrupt = () => reject(interruption());
        bridge.start = () => session.post("Runtime.evaluate", options, answered);
        try {
            vm.runInThisContext(`${source.BRIDGE}.start()`, { breakOnSigint: true });
        } catch {
            interrupt();
        }
    });
}

// A promise that is the cell's last value is awaited, so that `main()` runs to its end.
function settle(box) {
    if (!util.types.isPromise(box.value)) return box;
    return new Promise((resolve, reject) => {
        interrupt = () => reject(interruption());
        box.value.then((value) => resolve({ value }), reject);
    });
}

function isPlain(value) {
    return Array.isArray(value) || (value !== null && Object.getPrototypeOf(value) === Object.prototype);
}

// Throws for what JSON.stringify would turn into {} or null without a word. NaN is a missing value.
function strictJson(whole) {
    const depths = new Map();
    return JSON.stringify(whole, function (key, value) {
        const isObject = typeof value === "object" && value !== null;
        const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
        const isFit = isObject
            ? kind === "Object" || kind === "Array"
            : !["function", "symbol"].includes(typeof value) && value !== Infinity && value !== -Infinity;
        const depth = (depths.get(this) ?? 0) + 1;
        if (!isFit || depth > JSON_DEPTH_MAX) throw new TypeError();
        if (isObject) depths.set(value, depth);
        return value;
    });
}

function sendResult(value, extraBytes) {
    const text = util.inspect(value, { depth: 4, maxArrayLength: null, maxStringLength: null });
    let json = "";
    try {
        json = extraBytes && isPlain(value) ? strictJson(value) : "";
    } catch {
        // It has only its text.
    }
    const extra = json && Buffer.byteLength(json) <= extraBytes ? `,"application/json":${json}` : "";
    channel.send("result", `{"text/plain":${JSON.stringify(text)}${extra}}`, "main");
}

function describe(thrown) {
    if (!util.types.isNativeError(thrown) && !(thrown instanceof Error)) {
        const text = typeof thrown === "string" ? thrown : util.inspect(thrown);
        return ["Error", text, `Uncaught ${text}\n`];
    }
    // The frames after the last that is in a cell are this file's and Node's.
    const lines = String(thrown.stack ?? thrown).split("\n");
    while (/^\s+at /.test(lines[lines.length - 1]) && !/cell-\d+:/.test(lines[lines.length - 1])) lines.pop();
    return [String(thrown.name), String(thrown.message), `${lines.join("\n")}\n`];
}

function setVariables(values) {
    for (const [name, value] of Object.entries(values)) {
        if (value === undefined) delete process.env[name];
        else process.env[name] = value;
    }
}

async function runCell([, code, optionsText, language], number) {
    const options = JSON.parse(optionsText || "{}");
    if (options.reseed) needsSeed = true;
    setVariables(options.lasting_env ?? {});
    const authorities = options.lasting_env?.NODE_EXTRA_CA_CERTS ?? trustedFile;
    if (authorities !== trustedFile) require("./node_trust.js")((trustedFile = authorities));
    const own = options.env ?? {};
    const previous = Object.fromEntries(Object.keys(own).map((name) => [name, process.env[name]]));
    setVariables(own);
    try {
        if (needsSeed) reseed();
        needsSeed = false;
        const script = source.toScript(code, language);
        const { value } = await settle(await evaluate(`${script}\n//# sourceURL=cell-${number}`));
        if (value !== undefined) sendResult(value, options.extra_bytes);
    } catch (thrown) {
        channel.send("exception", ...describe(thrown));
    }
    interrupt = () => {};
    bridge.box = undefined;
    session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
    setVariables(previous);
    await new Promise(setImmediate); // for what the cell's last callbacks print
    channel.send("done");
}

module.exports = async function serve(importModule, firstMessageDescriptor) {
    let message = JSON.parse(fs.readFileSync(firstMessageDescriptor, "utf8"));
    fs.closeSync(firstMessageDescriptor);
    process.argv.length = 1;
    process.execArgv.length = 0;
    // A script's `require.main === module` holds. Node changes `module` once this function has been called.
    Object.defineProperty(globalThis.require, "main", { get: () => globalThis.module });
    bridge.import = importModule;
    bridge.importNames = source.importNames(importModule);
    Object.defineProperty(globalThis, source.BRIDGE, { value: bridge });
    session.connect();
    setInterval(() => {}, 2 ** 30); // Node would exit while a cell awaits something that never comes
    process.on("SIGINT", () => interrupt());
    process.on("uncaughtException", (thrown) => process.stderr.write(describe(thrown)[2]));
    for (let number = 1; ; message = await channel.receive()) {
        await runCell(message, number);
        if (message[1] || number > 1) number++; // the host opens a context with an empty cell
    }
};
