// Keeps the test's failed assertions until the test itself catches them, since the answer could catch them too.
"use strict";
const assert = require("assert");
const { Error, Object, Promise, Reflect } = globalThis;

let failures = [];
const isInAnswer = () => /\b(answer|test)\.js:/.exec(new Error().stack)?.[1] === "answer";

exports.first = () => failures[0];
exports.caught = (error) => {
    failures = failures.filter((other) => other !== error);
};

function rethrow(error) {
    exports.caught(error);
    throw error;
}

// These two catch what the code that they are given throws.
const catchers = {
    throws: (code) => () => {
        try {
            code();
        } catch (error) {
            rethrow(error);
        }
    },
    rejects: (code) => () => {
        const result = typeof code === "function" ? code() : code;
        return result instanceof Promise ? result.catch(rethrow) : result;
    },
};

exports.watch = (text) => {
    // An AssertionError's constructor sets this.
    Object.defineProperty(assert.AssertionError.prototype, "operator", {
        set(value) {
            Object.defineProperty(this, "operator", { value, enumerable: true, writable: true, configurable: true });
            if (!isInAnswer()) failures[failures.length] = this;
        },
    });
    for (const [name, watched] of Object.entries(catchers)) {
        const plain = assert[name];
        assert[name] = assert.strict[name] = (code, ...rest) =>
            plain((typeof code === "function" || code instanceof Promise) && !isInAnswer() ? watched(code) : code, ...rest);
    }
    if (!/\.(then|catch|allSettled|any)\(/.test(text)) return;
    const plain = Promise.prototype.then;
    Promise.prototype.then = function then(onKept, onBroken) {
        const isOwn = typeof onBroken === "function" && !isInAnswer();
        return Reflect.apply(plain, this, [onKept, isOwn ? (error) => (exports.caught(error), onBroken(error)) : onBroken]);
    };
};
