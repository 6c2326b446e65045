// The pages in a real browser, which starts once for all tests. browser_test.go writes them into PAGES, and says what they hold.
"use strict";

for (const part of ["report", "timeline", "tables", "calls", "comparison", "random"]) require(`./${part}.test`);
