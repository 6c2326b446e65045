package otf2

// Compile serves the tests that load as the command does, which cannot be in this package.
var Compile = compile
