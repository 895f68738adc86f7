// A server for serve.sh, which runs tsc's own code and keeps the declarations of its libraries parsed. The
// arguments are the path of tsc, the folder of the pipes, and the folder of the helpers.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const REHEARSALS = 4;
const LAST_STATEMENT = "ts.executeCommandLine(ts.sys, ts.noop, ts.sys.args);";
const [launcher, folder, helpers] = process.argv.slice(2);

// Only up to TypeScript 4 does tsc end in this way, and call its functions through an object that can be changed.
const file = path.join(launcher, "../../lib/tsc.js");
const code = fs.readFileSync(file, "utf8").trimEnd();
if (!code.endsWith(LAST_STATEMENT)) process.exit(1);
const names = ["require", "__filename", "__dirname"];
const ts = vm.compileFunction(`${code.slice(0, -LAST_STATEMENT.length)} return ts;`, names)(require, file, path.dirname(file));

const parsed = new Map();
const parse = ts.createSourceFile;
let flags;
ts.createSourceFile = (name, text, ...rest) => {
    const key = `${flags} ${name}`;
    if (parsed.get(key)?.text === text) return parsed.get(key);
    const source = parse(name, text, ...rest);
    if (name.endsWith(".d.ts")) parsed.set(key, source);
    return source;
};

function compile(words) {
    let status = "failed";
    flags = JSON.stringify(words.filter((word, i) => !word.endsWith(".ts") && !/^--(root|out)Dir$/.test(words[i - 1])));
    ts.sys.exit = (given) => (status = given);
    ts.executeCommandLine(ts.sys, ts.noop, words);
    return status;
}

// These are the flags of the row's `compile`, and those of test.sh.
function rehearse() {
    const source = `${folder}/rehearsal/main.ts`;
    const first = ["--module", "commonjs", "--moduleResolution", "node"];
    const last = ["--esModuleInterop", "--lib", "esnext", "--skipLibCheck", "--rootDir", folder, "--outDir", folder, source];
    fs.copyFileSync(`${helpers}/rehearsal.ts`, source);
    let status = 0;
    for (let i = 0; i < REHEARSALS; i++) {
        status ||= compile(["--target", "esnext", ...first, ...last]);
        status ||= compile(["--target", "es2022", ...first, "--moduleDetection", "force", ...last]);
    }
    gc();
    return status;
}

for (let status = rehearse(); ; ) {
    fs.writeFileSync(`${folder}/status`, `${status}\n`);
    status = compile(fs.readFileSync(`${folder}/words`, "utf8").split("\0").slice(0, -1));
}
