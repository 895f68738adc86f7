// Compiles the answer as a script, whose names are global, and the test as a function with a scope of its own.
// So neither can swallow the other, and both may declare one name. Run by itself, this only checks their syntax.
"use strict";
const fs = require("fs");
const vm = require("vm");

function required(names, from) {
    const module = `require(${from})`;
    const parts = names.match(/\{[^}]*\}|[^,\s][^,]*/g).map((part) => part.trim());
    const declare = (part) => part.replace(/^\*\s*as\s+/, "").replace(/\s+as\s+/g, ": ");
    return parts.map((part) => `const ${declare(part)} = ${module};`).join(" ");
}

function parses(text) {
    try {
        return Boolean(vm.compileFunction(text));
    } catch {
        return false;
    }
}

const asAsync = (text) => `return (async () => {${text}\n})();`;
const atStatement = (pattern) => new RegExp(`(?<=^[ \\t]*|[;}][ \\t]*)${pattern.source}`, "gm");

// A script has no `import` or `export`, so their usual forms are written as CommonJS.
function withoutModules(text) {
    if (!/\b(import|export)\b/.test(text) || parses(asAsync(text))) return text;
    return text
        .replace(atStatement(/import\b\s*([\w$*{][^;'"]*?)\s*from\s*("[^"]+"|'[^']+');?/), (_, names, from) => required(names, from))
        .replace(atStatement(/import\s*("[^"]+"|'[^']+')/), "require($1)")
        .replace(atStatement(/export\s+(default\s+)?(?=(async|function|class|const|let|var)\b)/), "")
        .replace(atStatement(/export\s*(\{[^}]*\}|default\s+[\w$]+);?/), "");
}

// Makes each `catch` say what it caught. Only in a string or a comment can an @ stand before one.
function withCatchesTold(text) {
    return text.replace(/(?<![.\w$])catch\s*(?:\(\s*([\w$]+|[{[][^()]*)\s*\)\s*)?\{/g, (clause, name, at) => {
        if (parses(`${text.slice(0, at)}@${text.slice(at)}`)) return clause;
        if (/^[\w$]+$/.test(name ?? "")) return `${clause} mayflyCaught(${name});`;
        return `catch (mayflyError) { mayflyCaught(mayflyError); ${name ? `let ${name} = mayflyError;` : ""}`;
    });
}

function take(name) {
    const text = fs.readFileSync(`${__dirname}/${name}`, "utf8");
    if (require.main !== module) fs.unlinkSync(`${__dirname}/${name}`);
    return withoutModules(text.replace(/^#!/, "//"));
}

// The test finds a name in the last of `scopes` that has it, and only then among the answer's.
exports.compile = (scopes) => {
    const text = take("test.js");
    const body = /\bawait\b/.test(text) && parses(asAsync(text)) ? asAsync(text) : text;
    const importModuleDynamically = vm.constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER;
    const options = { filename: "test.js", contextExtensions: scopes, importModuleDynamically };
    return {
        text,
        answer: new vm.Script(take("answer.js"), { filename: "answer.js" }),
        test: vm.compileFunction(parses(body) ? withCatchesTold(body) : body, [], options),
    };
};

if (require.main === module) {
    try {
        exports.compile([]);
    } catch (error) {
        console.error(error.stack.replace(/\n +at [^]*/, ""));
        process.exitCode = 1;
    }
}
