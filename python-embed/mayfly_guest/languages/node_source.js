// Makes a script of a cell, which may be TypeScript, and may have a module's imports and exports.
"use strict";

const BRIDGE = "$mayfly";
const requireForCell = globalThis.require;

function fail(name, message) {
    throw Object.assign(new Error(message), { name, stack: `${name}: ${message}` });
}

// Types are taken away, and not checked.
function withoutTypes(code) {
    let typescript;
    try {
        typescript = requireForCell("typescript");
    } catch {
        fail("LanguageMissing", "Node cannot find the package typescript, so it cannot run TypeScript");
    }
    // An import that this cell does not use may be for the next. TypeScript 5 renamed the option.
    const keepImports = parseInt(typescript.version) < 5 ? "preserveValueImports" : "verbatimModuleSyntax";
    const compilerOptions = { target: "ES2022", module: "ESNext", [keepImports]: true };
    const options = { compilerOptions, reportDiagnostics: true };
    const { outputText, diagnostics } = typescript.transpileModule(code, options);
    const fault = diagnostics.find((each) => each.file);
    if (fault) {
        const line = fault.file.getLineAndCharacterOfPosition(fault.start).line + 1;
        const message = typescript.flattenDiagnosticMessageText(fault.messageText, " ");
        fail("SyntaxError", `${message} (line ${line})`);
    }
    return outputText;
}

const nameOf = (node) => JSON.stringify(node.name ?? node.value);

// In TypeScript, a name that the module lacks may be a type's.
function importStatement(node, language) {
    const attributes = (node.attributes ?? []).map((each) => `${nameOf(each.key)}: ${each.value.raw}`);
    const named = node.specifiers.filter((each) => each.type !== "ImportNamespaceSpecifier");
    const whole = node.specifiers.find((each) => !named.includes(each));
    const keys = named.map((each) => (each.imported ? nameOf(each.imported) : '"default"'));
    const needed = language === "typescript" ? [] : keys;
    const request = `await ${BRIDGE}.importNames(${node.source.raw}, {${attributes}}, [${needed}])`;
    const pattern = `{${named.map((each, at) => `${keys[at]}: ${each.local.name}`)}}`;
    if (!whole) return `const ${pattern} = ${request};`;
    return `const ${whole.local.name} = ${request}, ${pattern} = ${whole.local.name};`;
}

// Returns [start, end, replacement] for each piece of a module's syntax.
function findEdits(code, language) {
    const acorn = require("internal/deps/acorn/acorn/dist/acorn"); // the parser that Node's own REPL uses
    const walk = require("internal/deps/acorn/acorn-walk/dist/walk");
    const edits = [];
    const imports = [];
    let tree;
    try {
        const liberties = { allowImportExportEverywhere: true, allowAwaitOutsideFunction: true };
        tree = acorn.parse(code, { ecmaVersion: "latest", ...liberties });
    } catch (error) {
        fail("SyntaxError", error.message);
    }
    walk.simple(tree, { ImportExpression: ({ start }) => edits.push([start, start, `${BRIDGE}.`]) });
    for (const node of tree.body) {
        const { type, start, end, declaration } = node;
        if (type === "ImportDeclaration") {
            imports.push(importStatement(node, language));
            edits.push([start, end, ";"]);
        } else if (type === "ExportDefaultDeclaration" && !declaration.id) {
            edits.push([start, start + /^export[^]*?default/.exec(code.slice(start))[0].length, ";0,"]);
            edits.push([end, end, ";"]);
        } else if (type.startsWith("Export")) {
            edits.push([start, declaration?.start ?? end, ";"]);
        }
    }
    // As in a module, imports come first wherever they stand. A "use strict" must stay before them.
    const top = tree.body.find((node) => !node.directive)?.start;
    if (imports.length) edits.push([top, top, `;${imports.join("")}`]);
    return edits;
}

exports.BRIDGE = BRIDGE;

// A line of JavaScript keeps its number.
exports.toScript = function toScript(cell, language) {
    let code = language === "typescript" ? withoutTypes(cell) : cell;
    const edits = /\b(import|export)\b/.test(code) ? findEdits(code, language) : [];
    for (const [start, end, text] of edits.sort((one, other) => other[0] - one[0] || other[1] - one[1]))
        code = code.slice(0, start) + text + code.slice(start, end).replace(/[^\n]/g, "") + code.slice(end);
    return code;
};

// Returns the function that an import statement calls. As in a module, a missing name is an error.
exports.importNames = (importModule) => async (specifier, attributes, names) => {
    const module = await importModule(specifier, { with: attributes });
    const missing = names.find((name) => !(name in module));
    if (missing) fail("SyntaxError", `the module '${specifier}' has no export named '${missing}'`);
    return module;
};
