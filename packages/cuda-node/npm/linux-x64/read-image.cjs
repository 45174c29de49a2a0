// It lies beside the kernels so that a tool that traces a server's files finds them.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');

module.exports = (name) => readFileSync(join(__dirname, `${name}.fatbin`));
