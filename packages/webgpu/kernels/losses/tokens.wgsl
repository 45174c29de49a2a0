// What token-labels.wgsl gives a position that has no class.
const IGNORED_TOKEN = -1;
const FAULTY_TOKEN = -2;
