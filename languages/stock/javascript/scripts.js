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

// A script has no `import` or `export`, so their usual forms are written as CommonJS.
function withoutModules(text) {
    return text
        .replace(/^import\s+([\w$*{][^;'"]*?)\s*from\s*("[^"]+"|'[^']+');?/gm, (_, names, from) => required(names, from))
        .replace(/^export\s+(default\s+)?(?=(async|function|class|const|let|var)\b)/gm, "")
        .replace(/^export\s*(\{[^}]*\}|default\s+[\w$]+);?/gm, "");
}

function take(name) {
    const text = fs.readFileSync(`${__dirname}/${name}`, "utf8");
    if (require.main !== module) fs.unlinkSync(`${__dirname}/${name}`);
    return withoutModules(text.replace(/^#!/, "//"));
}

// The test finds a name in the last of `scopes` that has it, and only then among the answer's.
exports.compile = (scopes) => {
    const text = take("test.js");
    return {
        text,
        answer: new vm.Script(take("answer.js"), { filename: "answer.js" }),
        test: vm.compileFunction(text, [], { filename: "test.js", contextExtensions: scopes }),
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
