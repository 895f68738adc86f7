// Takes the token, runs the answer and then the test, and gives the token back once nothing is left to do.
"use strict";
const { readFileSync, unlinkSync, writeFileSync, writeSync } = require("fs");
const { Error, Object, Array, JSON, Set, process, console } = globalThis;
const { AssertionError } = require("assert");
const { format, inspect } = require("util");
const assertions = require("./assertions.js");
const leave = process.reallyExit.bind(process);

const token = readFileSync("/tmp/mayfly-test/token", "latin1");
unlinkSync("/tmp/mayfly-test/token");

function stop(text) {
    try {
        writeSync(2, `\n${text}\n`);
    } finally {
        leave(1);
    }
}

const fail = (why) => stop(`Assertion failed: ${why}`);
const lineOf = (frame) => text.split("\n")[/\btest\.js:(\d+)/.exec(frame)?.[1] - 1]?.trim();

// A task's own function may have such a name too, so the test must also call it as those runners' tests do.
function runnersWord(error) {
    const word = /^(describe|test|it|expect|(before|after)(Each|All)?) is not defined$/.exec(error?.message)?.[1];
    const call = /\b(describe|test|it)(\.\w+)?\(\s*(["'`]).*?\3\s*,\s*(async\b|function\b|\(?\w*\)?\s*=>)|^expect\(.*\)\.(to|not)/m;
    return call.test(text) && word;
}

function report(error) {
    if (runnersWord(error)) stop(`${inspect(error)}\nNot found: ${runnersWord(error)}, of Jest or Mocha`);
    const frame = /\n +at .*/.exec(error?.stack)?.[0];
    if (error instanceof AssertionError || !frame || /\bthrow\b/.test(lineOf(frame))) {
        fail(error instanceof AssertionError ? error.message : lineOf(frame) ?? inspect(error));
    }
    stop(inspect(error));
}

function end(status) {
    if (assertions.first()) fail(assertions.first().message);
    if (Number(status ?? 0) !== 0) fail("the test ended with a status other than 0");
    writeFileSync("/tmp/mayfly-test/passed", token);
    leave(0);
}

// What tests compare with cannot be replaced. An answer may still add to it.
function lock(object) {
    for (const key of Object.getOwnPropertyNames(object)) {
        if (typeof Object.getOwnPropertyDescriptor(object, key).value === "function" && key !== "constructor") {
            Object.defineProperty(object, key, { writable: false, configurable: false });
        }
    }
    return object;
}

const requireHere = require("module").createRequire(`${process.cwd()}/main.js`);
const loaded = new Map();
const ownModule = { exports: {} };
const { stringify, parse } = JSON;
const scope = {
    __proto__: null,
    Math, Object, Array, Number, String, Boolean, Error,
    JSON: {
        parse,
        stringify: (...values) => ("toJSON" in [] ? fail("every array has a toJSON") : stringify(...values)),
    },
    console: {
        ...console,
        assert(holds, ...words) {
            if (!holds) fail(format(...words) || lineOf(new Error().stack));
        },
    },
    process: new Proxy(process, {
        get: (_, key) => (key === "exit" ? (status) => end(status ?? process.exitCode) : process[key]),
    }),
    mayflyCaught: assertions.caught,
    module: ownModule,
    exports: ownModule.exports,
    require: Object.assign((name) => loaded.get(name) ?? requireHere(name), { main: ownModule }),
};
const exported = { __proto__: null };
const { answer, test, text } = require("./scripts.js").compile([exported, scope]);

assertions.watch(text);
[Math, Object, Array, Number, String, Array.prototype, String.prototype, Map.prototype].forEach(lock);
[require("assert"), require("assert").strict, require("util")].forEach(lock);
for (const [, name] of text.matchAll(/\brequire\(["']((?:node:)?assert(?:\/strict)?|lodash)["']\)/g)) {
    loaded.set(name, lock(requireHere(name)));
}

// A test that awaits a promise which is never kept also leaves nothing to do.
const awaited = new Set();
if (/\bawait\b|\.then\(/.test(text)) {
    require("v8").promiseHooks.createHook({
        init(promise, parent) {
            const frames = parent ? new Error().stack.split("\n").slice(2) : [];
            if (lineOf(frames.find((frame) => !/node:|<anonymous>\)$/.test(frame)))) awaited.add(promise);
        },
        settled: (promise) => awaited.delete(promise),
    });
}

Object.assign(globalThis, { module: { exports: {} }, __filename: `${process.cwd()}/main.js`, __dirname: process.cwd() });
Object.assign(globalThis, { require: requireHere, exports: globalThis.module.exports });
process.exit = (status) => leave(Number(status ?? 0));

// No listener comes before this, and none can be put in its place.
const emit = process.emit.bind(process);
Object.defineProperty(process, "emit", {
    get: () => (event, ...values) =>
        event === "unhandledRejection" || event === "uncaughtExceptionMonitor" ? report(values[0]) : emit(event, ...values),
    set() {},
});
Object.defineProperty(process, "_fatalException", { writable: false, configurable: false });

(async () => {
    try {
        answer.runInThisContext({ displayErrors: false });
        Object.assign(exported, globalThis.module.exports);
        awaited.add(test);
        await test();
        awaited.delete(test);
    } catch (error) {
        report(error);
    }
})();
process.prependListener("beforeExit", (status) => status && end(status));
process.prependListener("exit", (status) => (awaited.size ? stop("the test waits for ever") : end(status)));
