// The pages in a real browser, which starts once for all tests. browser_test.go writes them into PAGES, and says what they hold.
// Firefox is slower, so it takes only the parts that draw most, unless ALL is set.
"use strict";

const isWhole = process.env.ALL || !process.env.BROWSER.includes("firefox");
for (const part of ["report", "calls", ...isWhole ? ["timeline", "tables", "comparison", "random"] : []]) require(`./${part}.test`);
